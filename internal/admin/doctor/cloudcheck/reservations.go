package cloudcheck

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// readReservations reads, by id, those that the pools name. A group's members can't be read.
func (x *exam) readReservations(ctx context.Context) (map[string]record.Reservation, error) {
	pools, err := x.pools()
	all := map[string]record.Reservation{}
	for _, p := range pools {
		id := p.Launch.CapacityReservation
		if _, read := all[id]; read || id == "" || p.Launch.ReservesGroup() {
			continue
		}
		found, readErr := x.Fleet.Reservation(ctx, id)
		if readErr == nil {
			all[id] = found
		}
		err = errors.Join(err, readErr)
	}
	return all, err
}

// lessInactiveReservation keeps a dry run from failing for what the check of reservations reports.
func (x *exam) lessInactiveReservation(req record.LaunchRequest) record.LaunchRequest {
	all, _ := x.reservations() // That check reports the error too.
	found, read := all[req.Template.CapacityReservation]
	if req.Template.CapacityReservation == "" || (read && found.WhyInactive() != "") {
		req.Template.CapacityReservation = ""
		if req.Market == lifecycle.CapacityBlock {
			req.Market = lifecycle.OnDemand
		}
	}
	return req
}

func (x *exam) checkReservations(_ context.Context, f *doctor.Findings, pools []pool) error {
	all, err := x.reservations()
	for _, p := range pools {
		if found, read := all[p.Launch.CapacityReservation]; read {
			x.judgeReservation(f, p, found)
		} else if p.Prepaid() && p.Launch.CapacityReservation == "" {
			f.Warn(fmt.Sprintf("pool %s is closed, because it names no Capacity Block", p), "give it the block's id as capacity_reservation")
		}
	}
	if len(all) == 0 {
		f.Pass("no pool names a reservation by its id")
	} else {
		f.Pass("the pools can use " + text.Count(len(all), "reservation"))
	}
	return err
}

func (x *exam) judgeReservation(f *doctor.Findings, p pool, r record.Reservation) {
	subject := fmt.Sprintf("reservation %s of pool %s ", r.ID, p)
	subnets, err := x.subnets()
	outOfReach := err == nil && r.Zone != "" && len(subnetsIn(p, subnets, []string{r.Zone})) == 0
	switch {
	case r.Ended():
		f.Warn(subject+r.WhyInactive(), fixForEnded(p))
	case r.Block && !p.Prepaid():
		f.Fail(subject+"is a Capacity Block", "set the pool's purchase to capacity-block")
	case !r.Block && p.Prepaid():
		f.Fail(subject+"is no Capacity Block", "set the pool's purchase to on-demand")
	case r.InstanceType != "" && r.InstanceType != p.Type.Name:
		f.Warn(subject+"is for "+r.InstanceType, "make that the pool's instance_type, or the reservation goes unused")
	case outOfReach:
		f.Warn(subject+"is in "+r.Zone+", where the pool has no subnet", "add one to its subnets, or the reservation goes unused")
	case r.State != record.ReservationActive && r.State != record.ReservationScheduled:
		f.Warn(subject+r.WhyInactive(), "see it in EC2's console; nodewake uses it once it is active")
	case r.Block && r.Count > p.MaxNodes:
		f.Warn(fmt.Sprintf("%shas %d instances, and the pool's max_nodes is %d", subject, r.Count, p.MaxNodes), "raise max_nodes, unless others use the rest")
	}
}

func fixForEnded(p pool) string {
	switch {
	case p.Prepaid():
		return "give the pool a new block's id, or remove the pool"
	case p.ReservationUse == policy.ReservationFirst:
		return "replace or remove its capacity_reservation; meanwhile the pool launches outside it"
	}
	return "replace or remove its capacity_reservation, or set reservation_use to first; meanwhile " + p.Type.Name + " isn't launched on-demand"
}
