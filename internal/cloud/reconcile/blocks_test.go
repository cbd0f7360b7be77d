package reconcile_test

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// blocks are a story's Capacity Blocks. One with no state follows its dates.
type blocks struct {
	w    *world
	byID map[string]record.Reservation
}

const unreadable record.ReservationState = "unreadable"

func (b blocks) Reservation(_ context.Context, id string) (record.Reservation, error) {
	block, known := b.byID[id]
	switch {
	case !known:
		return record.Reservation{ID: id, State: record.ReservationNotFound}, nil
	case block.State == unreadable:
		return record.Reservation{}, errors.New("timeout")
	case block.State != "":
	case b.w.now.Before(block.StartAt):
		block.State = record.ReservationScheduled
	case b.w.now.Before(block.EndAt):
		block.State = record.ReservationActive
	default:
		block.State = record.ReservationExpired
	}
	return block, nil
}

// setBlock reads "ID TYPE COUNT FROM TO", with times of the story's first day, or "ID STATE".
func (s *stage) setBlock(args []string) error {
	all, has := s.control.Reservations.(blocks)
	if !has {
		all = blocks{s.world, map[string]record.Reservation{}}
		s.control.Reservations = all
	}
	id := args[0]
	if block := all.byID[id]; len(args) == 2 {
		block.State = record.ReservationState(args[1])
		all.byID[id] = block
		return nil
	}
	count, errCount := strconv.Atoi(args[2])
	from, errFrom := time.Parse(time.DateTime, "2026-01-01 "+args[3]+":00")
	to, errTo := time.Parse(time.DateTime, "2026-01-01 "+args[4]+":00")
	all.byID[id] = record.Reservation{ID: id, InstanceType: args[1], Count: count, StartAt: from, EndAt: to, Block: true}
	return errors.Join(errCount, errFrom, errTo)
}
