package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
)

// Reservations lists the guards and the admin's own. The model's scheduler knows no time limits, and ignores guards.
func (s *Slurm) Reservations(context.Context) ([]slurm.Reservation, error) {
	all := slices.Clone(s.reservations)
	for _, b := range s.bookings {
		all = append(all, slurm.Reservation{Name: b.Name, Nodes: b.Nodes})
	}
	return answer(s, all)
}

// CreateGuard refuses a name that is taken, and a node that Slurm lacks.
func (s *Slurm) CreateGuard(_ context.Context, g slurm.Guard) error {
	if s.away {
		return ErrSlurmAway
	}
	if slices.ContainsFunc(s.reservations, func(r slurm.Reservation) bool { return r.Name == g.Name }) {
		return fmt.Errorf("duplicate reservation name %s", g.Name)
	}
	for _, name := range g.Nodes {
		if s.byName[name] == nil {
			return fmt.Errorf("invalid node name %s", name)
		}
	}
	s.reservations = append(s.reservations, slurm.Reservation{Name: g.Name, Nodes: g.Nodes})
	return nil
}

// DeleteReservation removes one by its name.
func (s *Slurm) DeleteReservation(_ context.Context, name string) error {
	if s.away {
		return ErrSlurmAway
	}
	s.reservations = slices.DeleteFunc(s.reservations, func(r slurm.Reservation) bool { return r.Name == name })
	if b := s.booking(name); b != nil {
		s.endBooking(b)
	}
	return nil
}
