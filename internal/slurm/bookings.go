package slurm

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Booking is a reservation's nodes, and its present or next stretch of time.
type Booking struct {
	Name           string
	Nodes          []lifecycle.NodeName
	StartAt, EndAt time.Time
	// ForJobs is false for one that is there to keep jobs off its nodes.
	ForJobs bool
}

// Bookings lists the present and future reservations.
func (c Client) Bookings(ctx context.Context) ([]Booking, error) {
	lines, err := c.show(ctx, "reservations", "ReservationName")
	all := make([]Booking, len(lines))
	for i, fields := range lines {
		nodes, errNodes := hostlist.Expand(fields["Nodes"])
		all[i] = Booking{fields["ReservationName"], nodes, seconds(fields["StartTime"]), seconds(fields["EndTime"]), isForJobs(fields)}
		err = cmp.Or(err, errNodes)
	}
	return all, err
}

// isForJobs leaves out maintenance, which admins also book as the whole cluster or partition for root
// alone, with no flag. A floating reservation never starts.
func isForJobs(fields map[string]string) bool {
	has := func(flag string) bool { return slices.Contains(strings.Split(fields["Flags"], ","), flag) }
	rootAlone := fields["Users"] == "root" && fields["Accounts"] == "" && fields["Groups"] == ""
	downtime := rootAlone && (has("ALL_NODES") || has("PART_NODES"))
	return !has("MAINT") && !has("TIME_FLOAT") && !downtime
}
