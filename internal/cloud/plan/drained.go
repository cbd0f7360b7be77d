package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// followHold notes since when an admin has held the node.
func (r *round) followHold(n *record.Node) {
	if n.Slurm.Hold.By == events.HeldByAdmin {
		n.Wake.HeldAt = firstKnown(n.Wake.HeldAt, r.now)
	} else {
		n.Wake.HeldAt = time.Time{}
	}
}

// held decides for a node that an admin has drained or set down. The hold always stays.
// The instance stays for drained_timeout once the node is empty, so that the admin can look at it.
func (r *round) held(n *record.Node) decision {
	reason := heldReason(n.Slurm.Hold)
	d := decide(outOfService(n), events.Up, reason)
	if n.Slurm.Power != events.PoweredUp && n.Slurm.Instance == "" && !getsNoInstance(n) {
		return d // It has no instance yet, or the agent has to be told which.
	}
	if n.Slurm.Busy {
		r.noteLostJobs(n, &d.desire)
		return d
	}
	why, due := r.heldInstanceGoes(n)
	if !due {
		d.shown += "; " + why
		return d
	}
	d = releaseIdle(n.Slurm.IdleAt, reason+"; "+why)
	d.desire.EvenIfHeld = true
	return d
}

// getsNoInstance finds a wake that has failed before its launch. Slurm would wait for its boot for 18 hours.
func getsNoInstance(n *record.Node) bool {
	return n.Wake.Failure.Cause != record.NoCause && n.Wake.InstanceID == "" && n.Slurm.Instance == ""
}

// heldInstanceGoes says whether it is time for an empty node's instance to go, and why or why not.
func (r *round) heldInstanceGoes(n *record.Node) (why string, due bool) {
	if getsNoInstance(n) {
		return n.Wake.Failure.Reason, true
	}
	if gone, found := r.instanceGone(n); found {
		return gone, true
	}
	if recycled, found := r.recycled(n); found {
		return recycled, true
	}
	if paused, found := r.pausedWithRelease(n); found {
		return paused, true
	}
	if usedUp, found := r.nodeAfterMonthUsedUp(n); found {
		return usedUp, true
	}
	timeout := r.pool(n).Drains.Timeout()
	at := latest(n.Wake.HeldAt, n.Slurm.IdleAt).Add(timeout)
	switch {
	case n.Wake.GaveUpOnJobs:
		return r.stuckReason(n), true
	case !r.pool(n).known:
		return r.outlivedPolicy(n)
	case r.kept(n):
		return r.keptBecause(n), false
	case timeout == policy.Never:
		return "drained_timeout is never", false
	case r.reached(at):
		return "empty for drained_timeout (" + text.Duration(timeout) + ")", true
	}
	return "its instance stays until " + at.Format(time.RFC3339) + " (drained_timeout " + text.Duration(timeout) + ")", false
}

// noteLostJobs tells the agent what it needs to free a node from jobs that will never end by themselves.
func (r *round) noteLostJobs(n *record.Node, d *events.Desire) {
	instance := r.state.Instances.Get(n.Wake.InstanceID)
	// After a table restore, the record can be from when the instance was stopped in the warm pool.
	stopped := instance.Owner == record.OwnedByNode && (instance.State == record.Stopping || instance.State == record.Stopped)
	d.InstanceGone = n.Wake.InstanceGone
	d.InstanceStopped = n.Slurm.Busy && stopped
	if _, stuck := r.stuckCompleting(n); stuck {
		d.CompletingAt, n.Wake.GaveUpOnJobs = n.Slurm.CompletingAt, true
	}
}

// stuckCompleting finds a node whose jobs have ended, and which Slurm still can't clean up.
func (r *round) stuckCompleting(n *record.Node) (string, bool) {
	if n.Slurm.CompletingAt.IsZero() {
		return "", false
	}
	pool := r.pool(n)
	timeout := pool.Drains.Timeout()
	return r.stuckReason(n), pool.known && timeout != policy.Never && !r.keptByOrder(n) && r.reached(n.Slurm.CompletingAt.Add(timeout))
}

func (r *round) stuckReason(n *record.Node) string {
	return "a job was stuck in COMPLETING for drained_timeout (" + text.Duration(r.pool(n).Drains.Timeout()) + ")"
}

// keptToInspect finds a node that Slurm or a health check has drained, and that an admin
// wants to look at. SuspendExcNodes doesn't count, or a broken node in it would never be replaced.
func (r *round) keptToInspect(n *record.Node) bool {
	drained := n.Wake.Failure.Cause == heldBySlurm || n.Wake.Failure.Cause == refused
	if !drained || !r.keptByOrder(n) || n.Slurm.Power != events.PoweredUp {
		return false
	}
	_, recycled := r.recycled(n)
	_, doomed := r.hasNotice(n)
	return !recycled && !doomed && !r.tearingDown(n.Slurm.Partition)
}

// refusedAfterBoot finds a new instance that Slurm won't use, as when it is too small or
// fails its prolog or a health check. Its successor would probably be refused too.
func (r *round) refusedAfterBoot(n *record.Node) (string, bool) {
	reason, held := r.heldBySlurm(n)
	switch w := &n.Wake; {
	case !held || w.InstanceID == "":
		return "", false
	case w.RegisteredAt.IsZero(): // It is no fault of an instance that was never told its name.
		return reason, !r.state.Instances.Get(w.InstanceID).Withheld
	}
	return reason, r.now.Sub(n.Wake.RegisteredAt) < r.timers.newNode
}

func outOfService(n *record.Node) lifecycle.State {
	if n.Slurm.Busy {
		return lifecycle.Draining
	}
	return lifecycle.Closed
}
