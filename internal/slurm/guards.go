package slurm

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// GuardPrefix starts the name of each reservation that nodewake makes. Any other is an admin's.
const GuardPrefix = "nodewake-block-"

// Guard is a reservation that keeps jobs off nodes from a moment on. Slurm then
// starts no job there whose time limit passes that moment.
type Guard struct {
	Name  string
	Nodes []lifecycle.NodeName
	// StartsIn counts from the call, so that no time zone comes into it.
	StartsIn time.Duration
}

// IsGuard says that the reservation is nodewake's own.
func (r Reservation) IsGuard() bool { return strings.HasPrefix(r.Name, GuardPrefix) }

// CreateGuard harms no running job. As maintenance, a guard may overlap an
// admin's reservations, and holds for the jobs in those too.
func (c Client) CreateGuard(ctx context.Context, g Guard) error {
	_, err := c.run(ctx, "scontrol", "create", "reservation", "ReservationName="+g.Name, "Nodes="+nodeList(g.Nodes),
		fmt.Sprintf("StartTime=now+%d", max(g.StartsIn/time.Second, 0)), "Duration=infinite", "Users=root", "Flags=MAINT,IGNORE_JOBS")
	return err
}

// DeleteReservation is refused while a job is in the reservation.
func (c Client) DeleteReservation(ctx context.Context, name string) error {
	_, err := c.run(ctx, "scontrol", "delete", "ReservationName="+name)
	return err
}
