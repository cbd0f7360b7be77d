package cloudcheck_test

import (
	"testing"

	"github.com/nodewake/nodewake/internal/admin/doctor/doctortest"
	"github.com/nodewake/nodewake/internal/schema/record"
)

func TestReservations(t *testing.T) {
	const (
		reserved = `"pools": ["c7a.large"], "max_nodes": 2, "capacity_reservation": "cr-0abc"`
		inBlock  = reserved + `, "purchase": "capacity-block"`
	)
	type r = record.Reservation
	for _, c := range []struct {
		policy string
		change func(*r)
		want   string
	}{
		{reserved, func(*r) {}, "ok 1 reservation"},
		{reserved, func(r *r) { r.State = record.ReservationExpired }, "warning has expired"},
		{reserved, func(r *r) { r.State = record.ReservationNotFound }, "warning doesn't exist"},
		{reserved, func(r *r) { r.InstanceType = "m7a.large" }, "warning is for m7a.large"},
		{reserved, func(r *r) { r.Zone = "us-east-1b" }, "warning has no subnet"},
		{reserved, func(r *r) { r.Block = true }, "failed is a Capacity Block"},
		{inBlock, func(*r) {}, "failed is no Capacity Block"},
		{inBlock, func(r *r) { r.Block, r.State = true, record.ReservationScheduled }, "ok 1 reservation"},
		{inBlock, func(r *r) { r.Block, r.State = true, "payment-failed" }, "warning payment-failed"},
		{inBlock, func(r *r) { r.Block, r.Count = true, 8 }, "warning has 8 instances"},
		{`"pools": ["c7a.large"], "purchase": "capacity-block"`, func(*r) {}, "warning names no Capacity Block"},
	} {
		t.Run(c.want, func(t *testing.T) {
			reservation := r{ID: "cr-0abc", InstanceType: "c7a.large", Zone: "us-east-1a", Count: 2}
			c.change(&reservation)
			findings := examine(t, c.policy, func(w *world) { w.ec2.SetReservation(reservation) })
			doctortest.Want(t, findings, "reservations "+c.want, "permissions ok RunInstances", "quotas ok ")
		})
	}
}
