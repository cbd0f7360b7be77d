package standby

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// callSpares keeps up as many nodes without a job as each pool asks for. Any more run their idle timeouts.
func (r *round) callSpares() {
	for _, b := range r.benches {
		wanted := b.At(r.Now).SpareNodes
		for _, w := range r.windowsWithin(b, b.lead(lifecycle.Window)) {
			wanted = max(wanted, w.SpareNodes)
		}
		if wanted == 0 {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(b.seats), func(s *seat) bool {
			return s.state == busy || s.In.Shown.Has(slurm.Reserved, slurm.Maintenance)
		})
		slices.SortStableFunc(free, betterSpare)
		surelyLacks := wanted - b.perhapsIdle()
		for i, s := range free[:min(wanted, len(free))] {
			if s.state != asleep || i < surelyLacks {
				r.callSpare(s)
			}
		}
	}
}

// perhapsIdle counts the nodes that pass for busy only because their jobs couldn't be listed.
// While that lasts each new spare would too, until the whole pool was up.
func (b *bench) perhapsIdle() (count int) {
	for _, s := range b.seats {
		shown := s.In.Shown
		shown.Use = slurm.UseNotAsked
		if s.In.Shown.Use == slurm.UseUnread && !shown.Busy() {
			count++
		}
	}
	return count
}

// betterSpare puts a node that is up before one that boots, and that before one that sleeps. Among equals, one that
// is static or kept comes first, and then one that is a spare already. A node that is up for a need comes after that,
// because the spare that it displaced would go at once, though the same need may rely on it.
func betterSpare(a, b *seat) int {
	rank := func(s *seat) int {
		switch {
		case s.static, s.Kept:
			return 0
		case s.call.Purpose != "":
			return 2
		case s.Call().Purpose == lifecycle.Spare:
			return 1
		}
		return 3
	}
	return cmp.Or(cmp.Compare(b.state, a.state), rank(a)-rank(b), b.IdleAt.Compare(a.IdleAt))
}

// staysUpAnyway wants a node static by the gate too, because the two clocks may differ on when a window opens.
func (s *seat) staysUpAnyway() bool {
	return (s.static && s.In.Gating.Static) || s.Kept || s.call.Purpose != ""
}

// noteReleasedSpare puts the next spare off for a moment, since word of a policy that ends them may come after the release.
func (r *round) noteReleasedSpare(n *Node, b *bench) {
	if n.Standby.Purpose != lifecycle.Spare || n.In.Desire.State != events.Off {
		return
	}
	if r.spareReleasedAt == nil {
		r.spareReleasedAt = map[noderules.PoolID]time.Time{}
	}
	r.spareReleasedAt[b.id] = r.Now
}

func (r *round) callSpare(s *seat) {
	call := noderules.Call{Standby: lifecycle.Standby{Purpose: lifecycle.Spare}}
	switch {
	case s.state == asleep:
		if r.reached(r.spareReleasedAt[s.bench.id].Add(policiesFollowWithin)) {
			r.wake(s, call)
		}
	case s.staysUpAnyway():
	case s.Call().Purpose == lifecycle.Spare:
		s.call = s.Call()
	default:
		s.call = call
	}
}
