package standby

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// carryCalls lets a call for a need stand until its own end, unless the need has gone.
// So a guess that changes from one reading to the next doesn't release a node and wake another.
func (r *round) carryCalls() {
	for _, s := range r.seats {
		call := s.Call()
		ahead := call.Purpose != "" && call.Purpose != lifecycle.Spare
		if ahead && s.state != busy && s.bench.wakesFor(call.Purpose) && r.stillAhead(call.Standby) && !r.reached(call.Until) {
			s.call = call
		}
	}
}

func (r *round) stillAhead(s lifecycle.Standby) bool {
	switch s.Purpose {
	case lifecycle.Window:
		return true
	case lifecycle.Reservation:
		return r.bookings == nil || slices.ContainsFunc(r.bookings, func(b slurm.Booking) bool { return b.Name == s.For && b.ForJobs })
	default:
		return r.queue.pending == nil || r.queue.pending[lifecycle.JobID(s.For)]
	}
}

// worthKeeping says that a node which would be released at a moment should rather stay for a
// need, because another would have to boot before this one had stopped billing.
func (b *bench) worthKeeping(goesAt time.Time, need lifecycle.Standby) bool {
	return !need.NeededAt.Add(-b.lead(need.Purpose)).After(goesAt.Add(releaseTakes))
}

// mustKeep says that an idle node is about to be released, and that it is needed too soon for that.
// Calling it only then keeps a need that comes in time from using up its one guess.
func (r *round) mustKeep(s *seat, need lifecycle.Standby) bool {
	// A node ceases to be a spare as its reservation starts, and may as its window opens or when it gives way to spot.
	mayGiveWay := s.bench.Purchase == policy.SpotThenOnDemand && s.Market != lifecycle.Spot
	staysSpare := s.Standby.Purpose == lifecycle.Spare && need.Purpose != lifecycle.Reservation && need.Purpose != lifecycle.Window && !mayGiveWay
	deadline := s.IdleDeadline(s.bench.Pool, s.In.Gating, r.Now)
	if s.state != idle || s.call.Purpose != "" || staysSpare || deadline.IsZero() {
		return false
	}
	deadline = latest(deadline, r.Now) // A standby may have kept it past its timeout.
	worthItFrom := need.NeededAt.Add(-s.bench.lead(need.Purpose) - releaseTakes)
	worthIt := s.bench.worthKeeping(deadline, need) || r.reached(worthItFrom) // Time alone changes that for a node past its timeout.
	return deadline.Before(need.Until) && worthIt && r.reached(deadline.Add(-keepBefore))
}

// mustWake says that a sleeping node has to boot now to be up for a need.
func (r *round) mustWake(s *seat, need lifecycle.Standby) bool {
	return s.state == asleep && r.reached(need.NeededAt.Add(-s.bench.lead(need.Purpose)))
}

func (r *round) wake(s *seat, call noderules.Call) {
	s.call, s.state, s.readyAt = call, booting, r.Now.Add(s.bench.usual)
}

// collectCalls dates the cost of each call whose node is up.
func (r *round) collectCalls() {
	for name, s := range r.seats {
		if s.call.Purpose == "" {
			continue
		}
		if s.state == idle && s.call.From.IsZero() {
			r.startBilling(s)
		}
		r.plan.Calls[name] = s.call
	}
}

// startBilling also ends a guess one idle timeout after the boot that it caused, however quick that was.
func (r *round) startBilling(s *seat) {
	call := &s.call
	switch deadline := s.IdleDeadline(s.bench.Pool, s.In.Gating, r.Now); {
	case s.StandbyUse.Unused:
		call.From = r.Now
	case !deadline.IsZero():
		call.From = latest(r.Now, deadline)
	}
	wokenForCall := s.StandbyUse.Unused && s.Standby.For == call.For
	if call.Purpose.Guessed() && wokenForCall {
		call.Until = earliest(call.Until, s.RegisteredAt.Add(s.bench.guessLasts()))
		r.reached(call.Until)
	}
}
