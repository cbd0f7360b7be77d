package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	noPool       = "no stored policy has its pool; push the policy again"
	stackRemoved = "the stack is being removed"
)

// judge says why a node has to leave service, if it has to. A failure closes
// the node and no more: its instance stays until Slurm has let go of it.
func (r round) judge(n record.Node) record.Failure {
	w, slurm := n.Wake, n.Slurm
	if w.Failure.Reason != "" && !disproved(w.Failure, slurm) {
		return w.Failure
	}
	n.Wake.Failure = record.Failure{}
	switch trouble := r.state.Instances[w.InstanceID].Trouble; {
	case trouble != "" && !slurm.Power.Released():
		f := record.Failure{Reason: fmt.Sprintf("instance %s %s", w.InstanceID, trouble)}
		if w.RegisteredAt.IsZero() && w.InterruptedAt.IsZero() {
			f.BrokeAt = r.now // As when EC2 can't decrypt its disk.
		}
		return f
	case w.InstanceGone && !slurm.Power.Released():
		return record.Failure{Reason: fmt.Sprintf("instance %s is gone", w.InstanceID)}
	case slurm.Hold.By == events.HeldBySlurm:
		return record.Failure{Reason: "Slurm took it out of service: " + oneLine(slurm.Hold.Reason)}
	case slurm.Hold.By == events.HeldByNodewake:
		return record.Failure{Reason: oneLine(slurm.Hold.Reason), Planned: w.InstanceID == ""}
	case r.tearingDown(r.state.Partitions[slurm.Partition]) && !slurm.Power.Released():
		return record.Failure{Reason: stackRemoved, Planned: true, ReopenAt: r.now.Add(r.site.CoolDown)}
	case slurm.Power == events.PoweringUp && w.RegisteredAt.IsZero():
		return r.judgeBoot(n)
	case slurm.Power == events.PoweredUp:
		return r.judgeReplacement(n)
	}
	return record.Failure{}
}

// disproved says that Slurm has moved on in a way that the agent won't close the node in.
func disproved(f record.Failure, slurm events.NodeState) bool {
	if slurm.Hold.By == events.HeldByNodewake {
		return false
	}
	return f.OfBoot && slurm.Power == events.PoweredUp || f.IfRequeueable && slurm.Power == events.PoweringUp && !slurm.Requeueable
}

func (r round) judgeBoot(n record.Node) record.Failure {
	w := n.Wake
	pool, ok := r.pool(n)
	if !ok {
		return record.Failure{Reason: noPool, OfBoot: true, ReopenAt: r.now.Add(r.site.CoolDown)}
	}
	if cause := r.seen.Boots[w.InstanceID].Error; cause != "" {
		return record.Failure{Reason: "boot failed: " + oneLine(cause), ForSlurm: "boot failed; nodewake status has the cause", OfBoot: true, BrokeAt: r.now, ReopenAt: r.now.Add(r.site.CoolDown)}
	}
	// A job that holds other instances may be waiting for room that only they can give.
	if w.OverBudget && w.InstanceID == "" && !n.Slurm.Pins || r.now.Sub(latest(w.ResumedAt, w.AdmittedAt)) < pool.BootTimeout {
		return cmp.Or(r.judgeBudget(n), r.judgeSupply(n))
	}
	limit := fmt.Sprintf("within boot_timeout (%s)", text.Duration(pool.BootTimeout))
	if r.state.Instances[w.InstanceID].Withheld {
		return record.Failure{Reason: fmt.Sprintf("the agent didn't confirm instance %s %s", w.InstanceID, limit), OfBoot: true}
	}
	if w.InstanceID != "" {
		return record.Failure{Reason: fmt.Sprintf("instance %s didn't register %s", w.InstanceID, limit), OfBoot: true, BrokeAt: r.now}
	}
	reason := "no instance " + limit
	if cause := r.launchError(n); cause != "" {
		reason += ": " + cause
	}
	return record.Failure{Reason: reason, OfBoot: true}
}

// launchError is the latest word on why a wake has no instance.
func (r round) launchError(n record.Node) string {
	w := n.Wake
	if r.overBudget[n.Name] {
		return budgetReached(r.state.Partitions[n.Slurm.Partition].Policy)
	}
	if cause := cmp.Or(r.state.Attempts[w.OpenAttempt].LastError, r.state.Instances[w.WarmClaim].Warm.LastError); cause != "" {
		return cause
	}
	if len(w.Attempts) > 0 {
		return w.Attempts[len(w.Attempts)-1].Error
	}
	return ""
}

// bootLog keeps a failed boot's output, which would otherwise go with its
// instance, until the node next comes up.
func (r round) bootLog(n record.Node) string {
	boot := r.seen.Boots[n.Wake.InstanceID]
	switch console, read := r.seen.Consoles[n.Wake.InstanceID]; {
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

func outcome(w record.Wake) lifecycle.Outcome {
	switch {
	case !w.JobStartedAt.IsZero(), w.Outcome == lifecycle.Started && !w.RegisteredAt.IsZero():
		return lifecycle.Started
	case w.Failure.Reason != "" && !w.Failure.Planned:
		return lifecycle.Failed
	case !w.RegisteredAt.IsZero() && (w.Job == "" || !w.IdleAt.IsZero()):
		return lifecycle.Started // The node did, though its job may have been cancelled.
	}
	return lifecycle.Unfinished
}

// oneLine makes text from outside fit to be a reason in Slurm, a log and a terminal.
func oneLine(s string) string { return text.Clip(text.OneLine(s), 200) }
