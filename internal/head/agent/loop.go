package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// longestPath is the most steps in a row that a node needs. After more, Slurm
	// isn't doing as it is told, and reading it again at once wouldn't help.
	longestPath = 5
	// largeCluster is the size from which reading every node once a second is expensive.
	largeCluster = 500
)

// turn reads Slurm once and takes one step per node. It returns how long
// the next turn can wait.
func (a *agent) turn(ctx context.Context) time.Duration { return a.pauseUntilDue(a.work(ctx)) }

func (a *agent) work(ctx context.Context) time.Duration {
	reopenErr := a.config.FinishReopening(ctx)
	if !a.config.HasPolicies() {
		a.logTrouble(reopenErr)
		return slowPoll // Without the policies no node is known to be ours.
	}
	if changed := a.config.Step(ctx); changed {
		a.snapshotAt = time.Time{} // `policy push` waits for the next snapshot.
	}
	a.remind()
	began := a.host.Now()
	shown, err := a.watch(ctx)
	// On a large cluster a reading is slow, and slurmctld needs time for its other work.
	rest := min(2*a.since(began), longestRest)
	var updated bool
	var undrainErr, actErr error
	if shown != nil {
		undrainErr = a.undrainBusy(ctx, shown)
		guardErr := a.guardBlocks(ctx, shown)
		roomErr := a.decideRoom(ctx, shown)
		updated, actErr = a.act(ctx, shown)
		actErr = errors.Join(guardErr, roomErr, actErr, a.dropGuards(ctx), a.followRanking(ctx, shown), a.explainBlocks(ctx), a.followForecast(ctx, shown))
	}
	a.noteReading(shown, err)
	if shown != nil {
		a.keepNotes(ctx, shown)
	}
	a.countWaiting(ctx, shown)
	a.snapshot(shown)
	err = errors.Join(reopenErr, err, undrainErr, actErr)
	if ctx.Err() == nil {
		a.logTrouble(err)
	}
	a.updatesInARow++
	if !updated {
		a.updatesInARow = 0
	}
	switch {
	case err != nil:
		return retryPoll
	case updated && a.updatesInARow <= longestPath:
		return 0
	case a.jobsWait():
		return max(quickPoll, rest)
	case len(a.Reclaimed) > 0:
		return max(readReclaimedEvery, rest)
	case len(a.Nodes) > largeCluster:
		// A wake or a desire ends this pause, so only the news of a job's start or end can be late.
		return max(slowPoll, min(50*a.since(began), longestQuietPoll))
	}
	return max(slowPoll, rest)
}

func (a *agent) jobsWait() bool {
	for _, n := range a.Nodes {
		if n.WatchesQueue() && !n.Stalled() {
			return true
		}
	}
	return false
}

// remind repeats the wakes that still have no instance. Nothing runs in the
// cloud between events, so a launch that backed off would wait for a sweep.
func (a *agent) remind() {
	var waiting []lifecycle.NodeName
	youngest := slowestReminderAge
	for name, t := range a.Nodes {
		if age := a.since(t.ResumedAt); t.Power == events.PoweringUp && t.Instance == "" && age > remindAfter {
			waiting, youngest = append(waiting, name), min(youngest, age)
		}
	}
	if len(waiting) > 0 && a.since(a.remindedAt) > max(remindAfter, youngest/4) {
		for _, name := range waiting {
			a.repeat[name] = true
		}
		a.remindedAt = a.host.Now()
	}
}

// logTrouble logs an error once, and its end.
func (a *agent) logTrouble(err error) {
	trouble := ""
	if err != nil {
		trouble = err.Error()
	}
	switch {
	case trouble == a.trouble:
	case err != nil:
		a.Log.Error("will try again", "error", err)
	default:
		a.Log.Info("working again")
	}
	a.trouble = trouble
}

// take stores what came from the cloud, for the next turn to act on.
func (a *agent) take(d delivery) {
	if d.version != "" {
		a.config.Want(d.partitions)
		a.partitions = map[string]*record.Partition{}
		for i, p := range d.partitions {
			a.partitions[p.Name] = &d.partitions[i]
		}
		a.sizing.setPolicies(d.partitions)
		a.standingBy.setPolicies(d.partitions)
	}
	a.standingBy.hearOfPolicies(d.Config)
	if d.Epoch > a.Epoch {
		a.Log.Warn("the cloud has seen a later epoch; moving past it", "epoch", d.Epoch)
		a.logTrouble(a.beginEpoch(d.Epoch))
	}
	if d.Ping != "" {
		a.ping, a.snapshotAt = d.Ping, time.Time{}
	}
	if len(d.Suspects) > 0 {
		a.suspects = d.Suspects
	}
	for _, gate := range d.Gates {
		if gate.At.After(a.Gates[gate.Partition].At) {
			a.Gates[gate.Partition] = gate
		}
	}
	for _, desire := range d.Nodes {
		a.hearOfReclaim(&desire)
		n := a.Nodes[desire.Node]
		take, report := n.Receive(a.desires[desire.Node], desire)
		if take {
			a.desires[desire.Node] = desire
		}
		if report {
			a.repeat[desire.Node] = true
		}
	}
}
