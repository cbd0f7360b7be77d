package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// stepNode applies every rule about one node. Each relies on those before it.
func (r *round) stepNode(step *NodeStep, report *events.NodeState) {
	n := &step.Node
	r.subject = Subject{Node: n.Name}
	brokeAt := n.Wake.Failure.AtIf(record.CountsForBreaker)
	n.Ended = slices.Clone(n.Ended)

	// Slurm's report comes first, because it says which wake is the current one.
	r.applyReport(n, report)
	endMismatchedWake(n)
	r.followEnded(n)
	if n.Awake() {
		// Causes are checked against fresh facts, so that an instance which
		// has just come, or room in the budget, averts a timeout.
		r.followCurrent(n)
		r.followUpkeep(n)
		r.followBlock(n)
		r.judge(n)
		n.Wake.Outcome = outcome(&n.Wake)
		n.BootLog = r.bootLog(n)
	}
	// Ended wakes go before the phase's step, because a release waits for them.
	step.Archive = archiveEnded(n)
	r.addSpent(n, step.Archive)
	step.Send = r.stepPhase(n)
	justBroke := n.Wake.Failure.AtIf(record.CountsForBreaker).After(brokeAt)
	step.ReadConsole = justBroke && r.seen.Boots[n.Wake.InstanceID].Log == ""
}

// stepPhase sets a node's state and reason, and says whether the agent has to be told.
func (r *round) stepPhase(n *record.Node) (send bool) {
	var d decision
	switch n.Phase() {
	case record.WaitBudget, record.Launching, record.Booting:
		d = r.awaitStart(n)
	case record.PutOff:
		d = r.putOff(n)
	case record.NeedInstance:
		d = r.needInstance(n)
	case record.Serving:
		d = r.serve(n)
	case record.Draining:
		d = r.drain(n)
	case record.Releasing:
		return r.steer(n, r.release(n))
	case record.Done:
		sleep(n)
		return false
	}
	if n.Slurm.Hold.By == events.HeldByAdmin {
		d = r.held(n)
	}
	return r.steer(n, d)
}

// awaitStart keeps a node up while it has yet to get its instance, or to register.
func (r *round) awaitStart(n *record.Node) decision {
	reason := "woken in Slurm"
	switch {
	case n.Slurm.Standby.Purpose != "":
		reason = standbyReason(n.Slurm.Standby)
	case n.Wake.Job != "":
		reason = "woken for job " + string(n.Wake.Job)
	case r.static(n):
		reason = "static node"
	case n.Wake.StandbyUse.WokenFor != "":
		reason = "woken to stand by, which is no longer needed"
	}
	if n.Wake.InstanceID != "" {
		return decide(lifecycle.Booting, events.Up, reason)
	}
	return decide(lifecycle.Waking, events.Up, reason+r.launchError("; trying again after ", n))
}

// needInstance leaves the launch to claimWarm and claimAttempts, which see all
// the nodes in this phase at once. A wake that has run out of launch options
// starts over after a wait, where failing would end a job that Slurm can't requeue.
// If that job may wait for capacity, its boot_timeout starts over too.
func (r *round) needInstance(n *record.Node) decision {
	d := r.awaitStart(n)
	if !n.Slurm.Requeueable && r.admitted(n) && r.reached(n.Wake.RetryAt) {
		if _, obstacles, ok := r.nextOption(r.searchFor(n)); !ok {
			r.retryLater(&n.Wake)
			n.Wake.StartedOverAt, d.desire.Shortage = r.now, describeObstacles(obstacles)
			if r.mayWaitForCapacity(n) && !r.waitedLongEnough(n) {
				n.Wake.AdmittedAt = r.now
			}
		}
	}
	return d
}

// serve keeps a node up until it has outstayed its idle timeout, and then asks Slurm to
// power it down. Slurm waits for any job that arrived meanwhile, so this can't end one.
func (r *round) serve(n *record.Node) decision {
	pool, idleAt := r.pool(n), n.Slurm.IdleClock()
	switch {
	case n.Slurm.Leaving && n.Slurm.Busy:
		d := decide(lifecycle.Draining, events.Off, releaseReason(&n.Wake))
		d.shown += ", but it has a job now and goes once it is empty"
		return d
	case n.Slurm.Leaving:
		return decide(lifecycle.Releasing, events.Off, releaseReason(&n.Wake))
	case n.Slurm.Busy && !r.outstayedWhileWaiting(n):
		return decide(lifecycle.Busy, events.Up, busyReason(&n.Slurm))
	case !pool.known:
		return r.serveWithoutPolicy(n)
	case r.static(n):
		return decide(lifecycle.Idle, events.Up, "static node")
	case r.kept(n):
		return decide(lifecycle.Idle, events.Up, r.keptBecause(n))
	case r.standsBy(n):
		return decide(lifecycle.Idle, events.Up, standbyReason(n.Slurm.Standby))
	case n.Wake.WasStatic:
		return releaseIdle(idleAt, "no longer static")
	case pool.IdleTimeout == policy.Never:
		return decide(lifecycle.Idle, events.Up, "idle_timeout is never")
	case idleAt.IsZero():
		return decide(lifecycle.Idle, events.Up, "no job")
	case r.reached(idleAt.Add(pool.IdleTimeout)):
		return releaseIdle(idleAt, "idle for "+text.Duration(pool.IdleTimeout))
	case r.givesWayToSpot(n):
		return releaseIdle(idleAt, "idle and on-demand; the next job tries spot")
	}
	due := idleAt.Add(pool.IdleTimeout).Format(time.RFC3339)
	return decide(lifecycle.Idle, events.Up, "stays until "+due+" (idle_timeout "+text.Duration(pool.IdleTimeout)+")")
}

// outstayedWhileWaiting finds a node whose idle timeout ran out under a job that waits for its
// other nodes. The agent follows the Off if that job goes without a launch, before the next can come.
func (r *round) outstayedWhileWaiting(n *record.Node) bool {
	if n.Slurm.UnusedAt.IsZero() {
		return false
	}
	timeout := r.pool(n).IdleTimeout
	return timeout != policy.Never && !r.static(n) && !r.kept(n) && r.reached(n.Slurm.UnusedAt.Add(timeout))
}

func busyReason(slurm *events.NodeState) string {
	switch {
	case !slurm.CompletingAt.IsZero():
		return "its jobs have been completing since " + slurm.CompletingAt.Format(time.RFC3339)
	case !slurm.UnusedAt.IsZero():
		return "its job waits for other nodes"
	}
	return "running jobs"
}

func releaseIdle(idleAt time.Time, reason string) decision {
	d := decide(lifecycle.Releasing, events.Off, reason)
	d.desire.IdleAt = idleAt
	return d
}

// drain has the agent close the node, which it powers down once the node is empty.
func (r *round) drain(n *record.Node) decision {
	f := n.Wake.Failure
	if r.keptToInspect(n) {
		return decide(outOfService(n), events.Up, f.Reason+"; "+r.keptBecause(n))
	}
	d := decide(outOfService(n), events.Closed, f.Reason)
	d.desire.Reason = cmp.Or(f.ForSlurm, f.Reason)
	r.noteLostJobs(n, &d.desire)
	d.desire.WhileBooting, d.desire.IfRequeueable = f.Has(record.UndoneByRegistration), f.Has(record.OnlyIfRequeueable)
	d.desire.WhileUp = r.mayAwaitRegistration(n)
	d.desire.Reopen = f.Cause == reopening
	d.desire.KeepsRequeueDelay = f.Has(record.KeepsRequeueDelay)
	return d
}

// mayAwaitRegistration says that a node which has been up is closed by choice and on a sound
// instance. If Slurm loses its registration, the closing can wait for the next, up to boot_timeout.
func (r *round) mayAwaitRegistration(n *record.Node) bool {
	w := &n.Wake
	sound := !w.Failure.Has(record.Fault) && !w.InstanceGone && w.InterruptedAt.IsZero()
	_, gaveUp := r.neverRegisteredAgain(n)
	return sound && !w.RegisteredAt.IsZero() && !gaveUp
}

// release lets the agent lift the fence once no instance is left behind it.
func (r *round) release(n *record.Node) decision {
	d := decide(lifecycle.Releasing, events.Off, releaseReason(&n.Wake))
	d.desire.Reason = cmp.Or(n.Wake.Failure.ForSlurm, d.reason)
	switch {
	case n.Wake.HasInstance() || len(n.Ended) > 0:
	case r.reached(n.Wake.Failure.ReopenAt):
		d.desire.InstanceGone = true
	default:
		d.state = lifecycle.Closed
	}
	return d
}

func sleep(n *record.Node) {
	switch {
	case len(n.Ended) > 0:
		n.State = lifecycle.Releasing
	case n.Slurm.Hold.By != "":
		n.State, n.Reason = lifecycle.Closed, heldReason(n.Slurm.Hold)
	case n.State == lifecycle.Closed:
		n.State, n.Reason = lifecycle.Off, ""
	default:
		n.State = lifecycle.Off // The reason for its last release stays.
	}
	n.Sent, n.SentEpoch = events.Desire{}, 0
}

func releaseReason(w *record.Wake) string {
	return cmp.Or(w.Failure.Reason, w.Reason, "powered down in Slurm")
}

func heldReason(hold events.Hold) string {
	if hold.By == events.HeldByAdmin {
		return "held by an admin: " + oneLine(hold.Reason)
	}
	return oneLine(hold.Reason)
}
