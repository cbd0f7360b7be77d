package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// turn reads Slurm once and takes one step per node. It returns how long
// the next turn can wait, unless there is news.
func (a *agent) turn(ctx context.Context) time.Duration {
	a.look() // The reading covers all news so far.
	a.news.urgency = noNews
	a.planPauses(a.work(ctx))
	return a.pacing.pauses[noNews]
}

func (a *agent) work(ctx context.Context) outcome {
	reopenErr := a.config.FinishReopening(ctx)
	if !a.config.HasPolicies() {
		a.logTrouble(reopenErr)
		return outcome{failed: true} // Without the policies no node is known to be ours.
	}
	if changed := a.config.Step(ctx); changed {
		a.snapshotAt = time.Time{} // `policy push` waits for the next snapshot.
	}
	a.remind()
	began := a.host.Now()
	shown, err := a.watch(ctx)
	took := a.since(began)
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
	_, remindAt := a.reminders()
	a.lookAgainAfter(remindAt)
	a.lookAgainAfter(a.snapshotAt.Add(a.SnapshotEvery))
	return outcome{shown: shown, updated: updated, failed: err != nil, took: took, tookInAll: a.since(began)}
}

// remind repeats the wakes that still have no instance. Nothing runs in the
// cloud between events, so a launch that backed off would wait for a sweep.
func (a *agent) remind() {
	waiting, at := a.reminders()
	if len(waiting) > 0 && a.since(at) >= 0 {
		for _, name := range waiting {
			a.repeat[name] = true
		}
		a.remindedAt = a.host.Now()
	}
}

// reminders gives the wakes that are old enough for a reminder, and when the next may be due.
func (a *agent) reminders() (waiting []lifecycle.NodeName, at time.Time) {
	youngest := slowestReminderAge
	for name, t := range a.Nodes {
		switch age := a.since(t.ResumedAt); {
		case t.Power != events.PoweringUp || t.Instance != "":
		case age >= remindAfter:
			waiting, youngest = append(waiting, name), min(youngest, age)
		default:
			at = earliest(at, t.ResumedAt.Add(remindAfter))
		}
	}
	if len(waiting) > 0 {
		at = earliest(at, a.remindedAt.Add(max(remindAfter, youngest/4)))
	}
	return waiting, at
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
	a.hear(urgent)
	a.noting.outdated = true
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
		a.suspects, a.suspectsAt = d.Suspects, a.host.Now()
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
