package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// Reservation is what EC2 says of a capacity reservation or a Capacity Block.
type Reservation struct {
	ID           string           `json:"id"`
	State        ReservationState `json:"state"`
	InstanceType string           `json:"instance_type,omitempty"`
	Zone         string           `json:"zone,omitempty"`
	// Count is how many instances it holds in all.
	Count   int       `json:"count,omitempty"`
	StartAt time.Time `json:"start_at,omitzero"`
	EndAt   time.Time `json:"end_at,omitzero"`
	Block   bool      `json:"block,omitempty"`
	// UltraServer marks a block whose instances must end earlier than others.
	UltraServer bool `json:"ultra_server,omitempty"`
}

// ReservationState is EC2's word for a reservation's state.
type ReservationState string

// The states that nodewake tells apart.
const (
	ReservationActive    ReservationState = "active"
	ReservationScheduled ReservationState = "scheduled"
	ReservationExpired   ReservationState = "expired"
	ReservationCancelled ReservationState = "cancelled"
	// ReservationNotFound is our own word. EC2 forgets a reservation some time after its end.
	ReservationNotFound ReservationState = "not-found"
)

// Ended says that the reservation will never take an instance again.
func (r Reservation) Ended() bool {
	return r.State == ReservationExpired || r.State == ReservationCancelled || r.State == ReservationNotFound
}

// TerminatesAt is when EC2 begins to terminate a Capacity Block's instances.
func (r Reservation) TerminatesAt() time.Time {
	if r.UltraServer {
		return r.EndAt.Add(-time.Hour)
	}
	return r.EndAt.Add(-30 * time.Minute)
}

// WhyInactive completes "reservation cr-1 ...". It is empty for an active one.
func (r Reservation) WhyInactive() string {
	switch r.State {
	case ReservationActive:
		return ""
	case ReservationScheduled:
		return "starts at " + text.Moment(r.StartAt)
	case ReservationExpired:
		return "has expired"
	case ReservationCancelled:
		return "was cancelled"
	case ReservationNotFound:
		return "doesn't exist in this account and region"
	}
	return fmt.Sprintf("is in state %q", r.State)
}

// PrepaidPools lists the newest version of each pool, if that is in a Capacity Block. Former pools count too.
func (p *Partition) PrepaidPools() (pools []policy.Pool) {
	for _, listed := range [][]policy.Pool{p.Policy.Pools, p.Former} {
		for i := range listed {
			name := listed[i].Name
			if !listed[i].Prepaid() || slices.ContainsFunc(pools, func(other policy.Pool) bool { return other.Name == name }) {
				continue
			}
			if newest, _ := p.Pool(name, ""); newest.Prepaid() {
				pools = append(pools, newest)
			}
		}
	}
	return pools
}
