package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// quickPoll bounds how late a registration is noticed while a node boots.
	quickPoll = 100 * time.Millisecond
	slowPoll  = time.Second
	// longestPath is the most steps in a row that a node needs. More mean that
	// Slurm isn't following, and then there is no hurry to read back.
	longestPath = 5
	// largeCluster is the size from which reading every node once a second is dear.
	largeCluster = 500
	// remindAfter is a little over the planner's shortest back-off.
	remindAfter = 2500 * time.Millisecond
	// fullSnapshotEvery is how often a snapshot also lists the sleeping nodes.
	fullSnapshotEvery = 10
)

func (a *agent) loop(ctx context.Context, inbox <-chan delivery) {
	for ctx.Err() == nil {
		pause := a.turn(ctx)
		select {
		case <-ctx.Done():
		case <-a.waiting.news:
		case <-time.After(pause):
		case d := <-inbox:
			a.take(d)
		}
		for more := true; more; {
			select {
			case d := <-inbox:
				a.take(d)
			default:
				more = false
			}
		}
	}
}

// turn looks at Slurm once and takes one step per node. It returns how long
// the next turn can wait.
func (a *agent) turn(ctx context.Context) time.Duration {
	reopenErr := a.config.FinishReopening(ctx)
	if !a.config.HasPolicies() {
		a.complain(reopenErr)
		return slowPoll // Without the policies no node is known to be ours.
	}
	a.stepConfig(ctx)
	a.remind()
	began := a.host.Now()
	nodes, err := a.watch(ctx)
	// On a large cluster a reading is slow, and must leave slurmctld its rest.
	rest := min(2*a.since(began), 10*time.Second)
	moved, err := false, errors.Join(reopenErr, err)
	if nodes != nil {
		err = errors.Join(err, a.hearAgain(ctx, nodes))
		var moveErr error
		moved, moveErr = a.move(ctx, nodes)
		err = errors.Join(err, moveErr)
	}
	a.snapshot(nodes)
	if ctx.Err() == nil {
		a.complain(err)
	}
	if a.movingFor++; !moved {
		a.movingFor = 0
	}
	switch {
	case err != nil:
		return slowPoll
	case moved && a.movingFor <= longestPath:
		return 0
	case a.inFlux():
		return max(quickPoll, rest)
	case len(a.Nodes) > largeCluster:
		// A wake or a desire ends this pause, so only the news of a job's start or end can be late.
		return max(slowPoll, min(50*time.Since(began), 15*time.Second))
	}
	return max(slowPoll, rest)
}

func (a *agent) inFlux() bool {
	for _, t := range a.Nodes {
		if t.Power == events.PoweringUp || t.Waker.Key != "" {
			return true
		}
	}
	return false
}

// remind repeats the wakes that still have no instance. Nothing runs in the
// cloud between events, so a launch that backed off would wait for a sweep.
func (a *agent) remind() {
	var waiting []lifecycle.NodeName
	youngest := time.Hour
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

// complain logs a trouble once, and its end.
func (a *agent) complain(err error) {
	complaint := ""
	if err != nil {
		complaint = err.Error()
	}
	switch {
	case complaint == a.complaint:
	case err != nil:
		a.Log.Error("will try again", "error", err)
	default:
		a.Log.Info("working again")
	}
	a.complaint = complaint
}

// take acts on what came from the cloud.
func (a *agent) take(d delivery) {
	if d.version != "" {
		a.config.Want(d.partitions)
	}
	if d.Epoch > a.Epoch {
		a.Log.Warn("the cloud has seen a later epoch; moving past it", "epoch", d.Epoch)
		a.complain(a.beginEpoch(d.Epoch))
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
		held := a.desires[desire.Node]
		wake := a.Nodes[desire.Node].Wake
		if desire.Wake == wake && (held.Wake != wake || !desire.At.Before(held.At)) {
			a.desires[desire.Node] = desire
		}
		// The cloud repeats a desire when it has missed the report that meets it.
		repeated := held.Wake == desire.Wake && held.State == desire.State && held.InstanceGone == desire.InstanceGone
		if desire.Wake != wake || repeated {
			a.repeat[desire.Node] = true
		}
	}
}

// snapshot repeats the nodes' states, with their stamps, in case a report was lost.
func (a *agent) snapshot(shown map[lifecycle.NodeName]slurm.Node) {
	if a.since(a.snapshotAt) < a.SnapshotEvery {
		return
	}
	full := a.snapshots%fullSnapshotEvery == 0
	report := events.Report{Epoch: a.Epoch, Config: a.config.State(), Pong: a.ping, Gates: map[string]time.Time{}}
	if a.config.Applied() { // Otherwise some of our nodes may not be known as ours.
		report.Unused, a.suspects = unused(a.suspects, shown), nil
	}
	for name, gate := range a.followed {
		report.Gates[name] = gate.At
	}
	var listed []lifecycle.NodeName
	for name, t := range a.Nodes {
		if t.Stamp.Epoch == a.Epoch && (full || t.Wake != "" || t.Hold.By != "") {
			listed = append(listed, name)
		}
	}
	report.Nodes = a.states(listed)
	a.outbox.putSnapshot(report)
	a.snapshotAt = a.host.Now()
	a.snapshots++
}
