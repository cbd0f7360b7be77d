package policy

import (
	"fmt"
	"strings"
)

// ReservationUse says whether on-demand instances may launch outside a pool's capacity reservation.
type ReservationUse string

// The uses. The zero value means ReservationOnly.
const (
	ReservationOnly  ReservationUse = "only"
	ReservationFirst ReservationUse = "first"
)

// Prepaid says that the pool's instances come from a Capacity Block, and so add nothing to the bill.
func (p Pool) Prepaid() bool { return p.Purchase == CapacityBlock }

// ReservesGroup says that the capacity reservation is a group of them, which may hold several types.
func (l Launch) ReservesGroup() bool { return strings.HasPrefix(l.CapacityReservation, "arn:") }

// checkBlock reports the settings that a pool in a Capacity Block can't have.
func (r *reader) checkBlock(pool value, s spec) {
	if !s.Prepaid() {
		return
	}
	if s.Launch.ReservesGroup() {
		r.fail(pool.FieldAt("capacity_reservation"), `a group of reservations has no start or end to follow; give the Capacity Block's own id, as in "cr-0123456789abcdef0"`)
	}
	if s.alternatives != nil {
		r.fail(s.alternatives.At, `a Capacity Block holds one instance type; give the other types a pool of their own`)
	}
	if s.Launch.PlacementGroup != "" {
		r.fail(pool.FieldAt("placement_group"), `EC2 refuses a placement group in a Capacity Block, whose instances are close together already; keep "placement_group" to other pools`)
	}
	if s.MostWarmNodes() > 0 {
		r.fail(pool.FieldAt("warm_nodes"), `a Capacity Block is paid for whether its instances run or not; use "static_nodes" in place of "warm_nodes"`)
	}
	if s.ReservationUse == ReservationFirst {
		r.fail(pool.FieldAt("reservation_use"), `a pool in a Capacity Block never launches outside it; set its "reservation_use" to "only", and add an on-demand pool beside it`)
	}
}

func (p Partition) reservationNotes() (notes []string) {
	hasTimeLimit := p.Slurm["DefaultTime"] != "" || p.MaxTime() > 0
	for _, pool := range p.Pools {
		if !pool.Prepaid() {
			continue
		}
		if pool.Launch.CapacityReservation == "" {
			notes = append(notes, fmt.Sprintf("%s stays closed until its capacity_reservation has the Capacity Block's id", pool.Name))
		}
		if !hasTimeLimit {
			notes = append(notes, fmt.Sprintf(`a job without --time never starts in %s, because its Capacity Block ends; set DefaultTime under "slurm"`, pool.Name))
		}
	}
	return notes
}
