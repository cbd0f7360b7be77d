package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// booking is an admin's reservation. Once it has started, its nodes take only its own jobs.
// The scheduler knows no time limits, so an earlier job may run on into it.
type booking struct {
	slurm.Booking
	started bool
}

// Book makes an admin's reservation. It refuses a name that is taken, and a node that is unknown or in another.
func (s *Slurm) Book(wanted slurm.Booking) error {
	if s.away {
		return ErrSlurmAway
	}
	if s.booking(wanted.Name) != nil {
		return fmt.Errorf("duplicate reservation name %s", wanted.Name)
	}
	for _, name := range wanted.Nodes {
		overlaps := func(b *booking) bool {
			return slices.Contains(b.Nodes, name) && !b.StartAt.After(wanted.EndAt) && !b.EndAt.Before(wanted.StartAt)
		}
		if s.byName[name] == nil || slices.ContainsFunc(s.bookings, overlaps) {
			return fmt.Errorf("node %s can't be reserved", name)
		}
	}
	b := &booking{Booking: wanted}
	s.bookings = append(s.bookings, b)
	s.later(b.StartAt.Sub(s.clock.Now()), func() { s.startBooking(b) })
	s.later(b.EndAt.Sub(s.clock.Now()), func() { s.endBooking(b) })
	notify(s.OnBooking, wanted)
	return nil
}

func (s *Slurm) booking(name string) *booking {
	for _, b := range s.bookings {
		if b.Name == name {
			return b
		}
	}
	return nil
}

func (s *Slurm) hasStarted(reservation string) bool {
	b := s.booking(reservation)
	return b != nil && b.started
}

func (s *Slurm) startBooking(b *booking) {
	if s.booking(b.Name) != b {
		return
	}
	b.started = true
	s.reserve(b.Nodes, b)
	for _, j := range s.unfinished() {
		if j.Reservation == b.Name {
			s.notice(j)
		}
	}
}

// endBooking cancels the jobs that still wait for the reservation, which Slurm would hold.
func (s *Slurm) endBooking(b *booking) {
	if s.booking(b.Name) != b {
		return
	}
	s.bookings = slices.DeleteFunc(s.bookings, func(other *booking) bool { return other == b })
	for _, j := range s.unfinished() {
		if j.Reservation == b.Name {
			s.Cancel(j)
		}
	}
	if b.started {
		s.reserve(b.Nodes, nil)
	}
	notify(s.OnBooking, b.Booking)
}

func (s *Slurm) reserve(names []lifecycle.NodeName, b *booking) {
	for _, name := range names {
		n := s.byName[name]
		if n == nil {
			continue
		}
		n.booking = b
		for _, q := range n.line.partition.waiting {
			q.blocked = false
		}
		s.changed(n)
	}
	s.scheduleSoon()
}

// Reservation names the one that has the node now, if any.
func (n *Node) Reservation() string {
	if n.booking == nil {
		return ""
	}
	return n.booking.Name
}

// Bookings lists the admin's present and future reservations.
func (s *Slurm) Bookings(context.Context) (all []slurm.Booking, _ error) {
	for _, b := range s.bookings {
		all = append(all, b.Booking)
	}
	return answer(s, all)
}
