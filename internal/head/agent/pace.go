package agent

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
)

const (
	// longestPath is the most steps in a row that a node needs. After more, Slurm
	// isn't doing as it is told, and reading it again at once wouldn't help.
	longestPath = 5
	// largeCluster is the size from which reading every node once a second is expensive.
	largeCluster = 500
)

// pacing says when the next turn comes. News can bring it forward.
type pacing struct {
	// dueAt and wantedAt are the earliest moments that this turn has given to lookAgainAt and to lookAgainAfter.
	dueAt, wantedAt time.Time
	// The last turn ended at endedAt. The next comes after pauses[u], where u is the most urgent news since.
	endedAt       time.Time
	pauses        [urgent + 1]time.Duration
	updatesInARow int
}

// lookAgainAt has the next turn come by a moment at the latest. Each turn asks anew.
func (a *agent) lookAgainAt(at time.Time) { a.pacing.dueAt = earliest(a.pacing.dueAt, at) }

// lookAgainAfter is lookAgainAt for work that can be late. It leaves slurmctld its rest between turns.
func (a *agent) lookAgainAfter(at time.Time) { a.pacing.wantedAt = earliest(a.pacing.wantedAt, at) }

// lookAgainSoon is for a turn that leaves work to the next.
func (a *agent) lookAgainSoon() { a.lookAgainAfter(a.host.Now()) }

// reached says whether a moment has come. If it hasn't, it asks for a turn then.
func (a *agent) reached(at time.Time) bool {
	if a.host.Now().Before(at) {
		a.lookAgainAfter(at)
		return false
	}
	return true
}

// earliest passes over a zero time.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// untilTurn is how long the next turn can wait, given the news so far.
func (a *agent) untilTurn() time.Duration {
	if a.pacing.endedAt.IsZero() {
		return 0
	}
	return a.pacing.pauses[a.news.urgency] - a.since(a.pacing.endedAt)
}

// outcome is what a turn's work means for the pause that follows it.
type outcome struct {
	shown           shownNodes
	updated, failed bool
	// took is how long the reading took, and tookInAll the turn from then on.
	took, tookInAll time.Duration
}

// planPauses ends a turn.
func (a *agent) planPauses(o outcome) {
	p := &a.pacing
	p.endedAt = a.host.Now()
	p.updatesInARow++
	if !o.updated {
		p.updatesInARow = 0
	}
	// On a large cluster a reading is slow, and slurmctld needs time for its other work.
	rest := max(shortestRest, min(2*o.took, longestRest))
	routineRest := max(slowPoll, rest)
	if len(a.Nodes) > largeCluster && !a.Nodes.anyBooting() {
		routineRest = max(routineRest, min(50*o.tookInAll, longestQuietPoll))
	}
	pause := a.pollAfter(o, rest, routineRest)
	if !p.wantedAt.IsZero() {
		pause = min(pause, max(routineRest, p.wantedAt.Sub(p.endedAt)))
	}
	if p.dueAt.After(p.endedAt) {
		pause = min(pause, p.dueAt.Sub(p.endedAt))
	} else if !p.dueAt.IsZero() {
		pause = min(pause, quickPoll) // A moment that stays in the past mustn't make the loop spin.
	}
	if listedUse := !a.useReadAt.Before(a.nodesAskedAt); listedUse {
		routineRest = max(routineRest, doubtRest)
	}
	p.dueAt, p.wantedAt = time.Time{}, time.Time{}
	p.pauses = [...]time.Duration{noNews: pause, routine: min(pause, routineRest), registration: min(pause, rest), urgent: min(pause, shortestRest)}
}

// pollAfter is the pause for the changes that bring no news, or whose news may be lost.
func (a *agent) pollAfter(o outcome, rest, routineRest time.Duration) time.Duration {
	switch {
	case o.failed:
		return retryPoll
	case o.updated && a.pacing.updatesInARow <= longestPath:
		return 0
	}
	poll := repairPoll
	if o.updated || !a.hearsOfChanges() || a.hasWorkUnderWay() {
		poll = slowPoll
	}
	if len(a.Reclaimed) > 0 {
		poll = readReclaimedEvery
	}
	for name, shown := range o.shown {
		n := a.Nodes[name]
		poll = min(poll, a.pollFor(&n, &shown))
	}
	if poll < slowPoll {
		return max(poll, rest)
	}
	return max(poll, routineRest)
}

// hasWorkUnderWay finds the work whose next step waits for something that brings no news.
func (a *agent) hasWorkUnderWay() bool {
	makesRoom := false
	for _, d := range a.budgets.decisions {
		makesRoom = makesRoom || d.Acts()
	}
	followsJobs := len(a.Evicted)+len(a.HeldDependants)+len(a.steering.Ready) > 0
	actedOnOldReading := a.since(a.nodesAskedAt) > readingFreshFor
	return makesRoom || followsJobs || actedOnOldReading || a.config.Changing()
}

// pollFor is how long one node can go unread.
func (a *agent) pollFor(n *noderules.Node, shown *slurm.Node) time.Duration {
	switch n.Phase() {
	case noderules.Asleep, noderules.LeftFenced:
		if shown.Busy() || shown.Has(slurm.PowerUp, slurm.PowerDown) {
			return launchPoll // The resume hook will call, though a ResumeRate can put that off.
		}
	case noderules.PoweringUp:
		return a.pollWhileBooting(n)
	case noderules.Up, noderules.PowerDownPending:
		return a.pollWhileUp(n, shown)
	case noderules.FenceUnsaved: // Its step asks for the turn that it needs.
	case noderules.Allocated, noderules.Fenced, noderules.PoweredDown:
		return slowPoll
	}
	return repairPoll
}

func (a *agent) pollWhileBooting(n *noderules.Node) time.Duration {
	switch {
	case n.Hold.By != "", n.Leaving, a.wakerMovesOn(n, a.Nodes):
		return slowPoll
	case n.Instance == "":
		return launchPoll
	case !a.hearsOfRegistrations():
		return slowPoll
	}
	return bootPoll
}

func (a *agent) pollWhileUp(n *noderules.Node, shown *slurm.Node) time.Duration {
	jobStarts, suspendIsDue := a.wakerMovesOn(n, a.Nodes), n.Leaving && !n.Busy
	switch {
	case jobStarts && a.since(n.RegisteredAt) < slowPoll:
		return quickPoll
	case jobStarts, suspendIsDue, shown.Has(slurm.Completing):
		return slowPoll
	case shown.RebootAwaited:
		return bootPoll
	}
	return repairPoll
}

func (m nodeMap) anyBooting() bool {
	for _, n := range m {
		if n.Power == events.PoweringUp {
			return true
		}
	}
	return false
}
