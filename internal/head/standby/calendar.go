package standby

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// The needs in this file name their nodes: a schedule's static nodes, and a reservation's.

// SetBookings takes a listing of the reservations.
func (d *Decider) SetBookings(bookings []slurm.Booking) {
	d.bookings = append([]slurm.Booking{}, bookings...) // Only nil means that there has been no listing.
}

// BookingIsNear says that a node may be woken for a reservation before the next listing of jobs, whose details it then needs.
func (d *Decider) BookingIsNear(now time.Time) bool {
	return slices.ContainsFunc(d.bookings, func(b slurm.Booking) bool {
		wait := b.StartAt.Sub(now)
		return b.ForJobs && len(b.Nodes) > 0 && wait > -grace && wait < d.longestBoot+detailsBefore
	})
}

// window is a pool's settings from a moment on.
type window struct {
	policy.Pool
	at time.Time
}

// windowsWithin lists the changes of a pool's schedules that are due within a time.
func (r *round) windowsWithin(b *bench, within time.Duration) (windows []window) {
	if len(b.Schedules) == 0 {
		return nil
	}
	at := b.NextChange(r.Now)
	r.reached(at)
	for ; b.wakesFor(lifecycle.Window) && !at.IsZero() && r.reached(at.Add(-within)); at = b.NextChange(at) {
		windows = append(windows, window{b.At(at), at})
	}
	return windows
}

func (r *round) callForWindows() {
	for _, b := range r.benches {
		for _, w := range r.windowsWithin(b, b.lead(lifecycle.Window)+releaseTakes+keepBefore) {
			need := lifecycle.Standby{Purpose: lifecycle.Window, NeededAt: w.at, Until: w.at.Add(grace)}
			for _, s := range b.seats {
				if !s.In.Gating.Static && s.Name().Index() <= w.StaticNodes {
					r.callNamed(s, need)
				}
			}
		}
	}
}

// callForReservations counts a node's idle timeout from the reservation's start. It doesn't keep
// the node up for the whole reservation, which may last for weeks and have no job.
func (r *round) callForReservations() {
	for _, booking := range r.bookings {
		if !booking.ForJobs {
			continue
		}
		for _, name := range booking.Nodes {
			s := r.seats[name]
			if s == nil || !s.bench.wakesFor(lifecycle.Reservation) || r.queue.partitions[s.Partition].Stopped {
				continue
			}
			until := earliest(booking.EndAt, booking.StartAt.Add(max(s.bench.idleTimeout, grace)))
			tooLate := s.state == asleep && !r.Now.Before(booking.StartAt.Add(grace))
			if r.Now.Before(until) && !tooLate {
				r.callNamed(s, lifecycle.Standby{Purpose: lifecycle.Reservation, For: booking.Name, NeededAt: booking.StartAt, Until: until})
			}
		}
	}
}

func (r *round) callNamed(s *seat, need lifecycle.Standby) {
	if r.mustWake(s, need) {
		r.wake(s, noderules.Call{Standby: need})
	} else if r.mustKeep(s, need) {
		s.call = noderules.Call{Standby: need}
	}
}
