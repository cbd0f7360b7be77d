package plan

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (r *round) bootFailed(n *record.Node) (string, bool) {
	reported := r.seen.Boots[n.Wake.InstanceID].Error
	return "boot failed: " + oneLine(reported), reported != ""
}

// neverConfirmed finds an instance that wasn't told its name in time, which is no fault of its image.
func (r *round) neverConfirmed(n *record.Node) (string, bool) {
	if !r.state.Instances.Get(n.Wake.InstanceID).Withheld || !r.bootTimedOut(n, bootStart(&n.Wake)) {
		return "", false
	}
	return fmt.Sprintf("the agent didn't confirm instance %s %s", n.Wake.InstanceID, r.pool(n).bootLimit()), true
}

func (r *round) neverRegistered(n *record.Node) (string, bool) {
	if n.Wake.InstanceID == "" || !r.bootTimedOut(n, bootStart(&n.Wake)) {
		return "", false
	}
	return fmt.Sprintf("instance %s didn't register %s", n.Wake.InstanceID, r.pool(n).bootLimit()), true
}

func (r *round) followBootingAgain(n *record.Node) {
	if n.Slurm.Power == events.PoweringUp && !n.Wake.RegisteredAt.IsZero() {
		n.Wake.BootingAgainAt = firstKnown(n.Wake.BootingAgainAt, r.now)
	} else {
		n.Wake.BootingAgainAt = time.Time{}
	}
}

// neverRegisteredAgain finds a node that was up, and for which Slurm waits once more: slurmctld has crashed
// and forgotten the registration, or the agent has missed a job's --reboot. Slurm would wait for 18 hours.
func (r *round) neverRegisteredAgain(n *record.Node) (string, bool) {
	since, pool := n.Wake.BootingAgainAt, r.pool(n)
	if since.IsZero() || !pool.known || !r.bootTimedOut(n, since) {
		return "", false
	}
	return fmt.Sprintf("instance %s didn't register again %s", n.Wake.InstanceID, pool.bootLimit()), true
}

// neverLaunched doesn't count a wait for the budget, with one exception. A
// multi-node job that already has some instances could wait for ever for budget
// that it is using itself.
func (r *round) neverLaunched(n *record.Node) (string, bool) {
	w := &n.Wake
	clockStopped := w.OverBudget && !n.Slurm.JobHasInstance
	if w.InstanceID != "" || clockStopped || !r.reached(bootStart(w).Add(r.pool(n).BootTimeout)) {
		return "", false
	}
	return "no instance " + r.pool(n).bootLimit() + r.launchError(": ", n), true
}

func bootStart(w *record.Wake) time.Time { return latest(w.ResumedAt, w.AdmittedAt) }

// bootTimedOut doesn't count an outage of the head node, in which no instance can get its
// name or be seen to register. So it leaves the timeout to a run that has read the heartbeat.
func (r *round) bootTimedOut(n *record.Node, since time.Time) bool {
	agent := &r.seen.Agent
	return r.reached(since.Add(r.pool(n).BootTimeout+agent.OutagesAfter(since))) && r.seen.Whole && !agent.Late(r.now)
}

// launchError is the latest reason why a wake has no instance, after a prefix. It is empty if there is none.
func (r *round) launchError(prefix string, n *record.Node) string {
	w := &n.Wake
	reason := cmp.Or(r.state.Attempts.Get(w.OpenAttempt).LastError, r.state.Instances.Get(w.WarmClaim).Warm.LastError)
	if r.overBudget[n.Name] {
		reason = budgetReached(r.budget(n.Slurm.Partition))
	} else if len(w.Attempts) > 0 {
		reason = cmp.Or(reason, w.Attempts[len(w.Attempts)-1].Error)
	}
	if reason == "" {
		return ""
	}
	return prefix + reason
}

// bootLog keeps a failed boot's output, which would otherwise go with its
// instance, until the node next comes up.
func (r *round) bootLog(n *record.Node) string {
	boot := r.seen.Boots[n.Wake.InstanceID]
	console, read := r.seen.Consoles[n.Wake.InstanceID]
	switch {
	case n.Wake.Outcome == lifecycle.Started:
		return ""
	case read:
		boot.Log = console
	case boot.Error == "" || !n.Wake.RegisteredAt.IsZero():
		return n.BootLog
	}
	const limit = 4000
	log := []rune(text.PrintableLines(boot.Log))
	return strings.TrimSpace(string(log[max(0, len(log)-limit):]))
}

func outcome(w *record.Wake) lifecycle.Outcome {
	switch {
	case !w.JobStartedAt.IsZero(), w.Outcome == lifecycle.Started && !w.RegisteredAt.IsZero():
		return lifecycle.Started
	case w.Failure.Has(record.Fault):
		return lifecycle.Failed
	case !w.RegisteredAt.IsZero() && (w.Job == "" || !w.IdleAt.IsZero()):
		return lifecycle.Started // The node started, though its job may have been cancelled.
	}
	return lifecycle.Unfinished
}
