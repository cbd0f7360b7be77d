package faultsim

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// These hold in the runs that have nodes stand by.
const (
	idleNodesGo    Invariant = "an idle node goes on time, unless a policy or a need keeps it"
	sparesAreThere Invariant = "a pool wakes the spare nodes that it lacks"
)

// idleSpell is a node's time without a job.
type idleSpell struct {
	lastBusyAt time.Time
	since      calmTime
	// keptUntil is the last moment for which it has had a right to stay, and spare says that it is one of its pool's spare nodes.
	keptUntil calmTime
	spare     bool
	// guesses has the jobs that it may have been kept for, each once. wokenForOne says that it was woken for one of them instead.
	guesses     []*model.Job
	wokenForOne bool
}

// guessedFor is how much longer than its idle timeout the node may stay. Each job gives it a boot or an idle timeout.
func (w *world) guessedFor(idle *idleSpell) time.Duration {
	guesses := 0
	for _, j := range idle.guesses {
		guesses += w.guessesOf(j)
	}
	if idle.wokenForOne {
		guesses--
	}
	return time.Duration(max(0, guesses)) * max(longestLead, w.admin.idleTimeout)
}

func isIdle(n *model.Node) bool {
	return n.Up() && n.Flags == 0 && len(n.Jobs) == 0 && !n.Slurmd.Silent
}

// checkIdleNodes gives each of a pool's idle nodes the time that it has a right to, and half a minute to be powered down.
func (w *world) checkIdleNodes(pool []*model.Node, untilNext time.Duration) {
	for _, n := range pool {
		if !isIdle(n) {
			delete(w.checker.idleSpells, n)
		} else if idle := w.checker.idleSpells[n]; idle == nil || !idle.lastBusyAt.Equal(n.LastBusyAt) {
			guessed := !n.ResumedAt.IsZero() && w.checker.guessedAt[n].Equal(n.ResumedAt) && !w.checker.used[n.Slurmd.Instance]
			w.checker.idleSpells[n] = &idleSpell{lastBusyAt: n.LastBusyAt, since: w.calmNow(), wokenForOne: guessed}
		}
	}
	w.pickSpares(pool)
	for _, n := range pool {
		if idle := w.checker.idleSpells[n]; idle != nil {
			w.checkIdleNode(n, idle, untilNext)
		}
	}
}

// pickSpares takes no more nodes for spare ones than the policy asks for. Only in which ones does it follow nodewake.
func (w *world) pickSpares(pool []*model.Node) {
	rank := func(n *model.Node) int {
		switch {
		case w.static(n):
			return 0
		case w.store.NodeTable[n.Name].Slurm.Standby.Purpose == lifecycle.Spare:
			return 1
		case w.checker.idleSpells[n].spare:
			return 2
		}
		return 3
	}
	idlers := slices.DeleteFunc(slices.Clone(pool), func(n *model.Node) bool { return w.checker.idleSpells[n] == nil })
	slices.SortStableFunc(idlers, func(a, b *model.Node) int { return rank(a) - rank(b) })
	wanted := w.mostSpareNodes(pool[0].Pool)
	for _, n := range idlers {
		spare := wanted > 0 && free(n) && !w.orderedOff(n)
		w.checker.idleSpells[n].spare = spare
		if spare {
			wanted--
		}
	}
}

func (w *world) checkIdleNode(n *model.Node, idle *idleSpell, untilNext time.Duration) {
	for _, j := range w.guessesFor(n) {
		if !slices.Contains(idle.guesses, j) {
			idle.guesses = append(idle.guesses, j)
		}
	}
	now := w.calmNow()
	switch {
	case w.static(n), w.keptByAdmin(n), w.exempt(n): // A sweep finds that these have ended.
		idle.keptUntil = now + calmTime(untilNext+resources.SweepInterval)
		return
	case idle.spare, w.hasTimedNeed(n):
		idle.keptUntil = max(idle.keptUntil, now+calmTime(untilNext))
		return
	}
	w.stir()
	due := max(idle.keptUntil, idle.since+calmTime(w.admin.idleTimeout)) + calmTime(w.guessedFor(idle))
	slack := changeHeardWithin
	if w.head.skew != 0 || w.faults.policiesUnreadable || w.removed(n.Pool) { // The agent's reminder comes at the wrong time or never, so it takes a sweep.
		slack += w.head.skew.Abs() + resources.SweepInterval
	}
	if late := w.calmSince(due); late > slack {
		w.violate(idleNodesGo, string(n.Name), "%s has been idle for %s, and was due to go %s ago", n.Name, w.calmSince(idle.since), late)
	}
}

// standingBy says that the checks of this file find an idle node kept up now, or since the last sweep.
func (w *world) standingBy(n *model.Node) bool {
	idle := w.checker.idleSpells[n]
	return idle != nil && !w.static(n) && (idle.spare || w.hasTimedNeed(n) || (idle.keptUntil > idle.since && w.calmNow() < idle.keptUntil))
}

// checkSpareNodes finds a pool that lacks a spare node while one of its nodes is asleep and open.
func (w *world) checkSpareNodes(pool []*model.Node) {
	first := pool[0]
	lacks, canWake := w.spareNodesAt(first.Pool, w.clock.Now().Add(w.head.skew)), false
	for _, n := range pool {
		if free(n) && awake(n) {
			lacks--
		}
		canWake = canWake || (free(n) && n.Flags&^model.NotResponding == model.PoweredDown && !w.barred(n))
	}
	jobWaitsForRoom := w.admin.budget > 0 && slices.ContainsFunc(w.admin.jobs, func(j *model.Job) bool { return !j.Ended() && j.StartedAt.IsZero() })
	since, lacked := w.checker.sparesLackedAt[first.Pool]
	switch {
	case lacks <= 0 || !canWake || jobWaitsForRoom || w.faults.policiesUnreadable:
		delete(w.checker.sparesLackedAt, first.Pool)
	case !lacked:
		w.checker.sparesLackedAt[first.Pool] = w.calmNow()
	case w.calmSince(since) > changeHeardWithin:
		w.violate(sparesAreThere, string(first.Name), "pool %s has lacked a spare node for %s", first.Pool, w.calmSince(since))
	}
}
