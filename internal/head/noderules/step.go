package noderules

import (
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

// Input is what a node's next step depends on, besides the node.
type Input struct {
	// Shown is what Observe was last given.
	Shown  slurm.Node
	Desire events.Desire
	Gating Gating
	Now    time.Time
	// ShownStale says that Shown is so old that an admin may have resumed the node, and a job have started there.
	ShownStale bool
	// QueueStale says that the jobs haven't been read since the nodes were.
	QueueStale bool
	// Restarted says that slurmctld may just have restarted.
	Restarted bool
}

// Action is the one next thing to do for a node.
type Action struct {
	Update slurm.Update
	// Finished says that the wake is over: nothing of it is left in Slurm or EC2.
	Finished bool
	// WarnJobs asks to hand the node's jobs to package reclaim, because EC2 is reclaiming its instance.
	// If that fails, discard what Step changed in the node.
	WarnJobs bool
	// LosesJobs asks the same before Update, which takes the jobs off an instance that has gone.
	LosesJobs bool
	// Evicts says that Update requeues any job that waits for the node, and that
	// such a job may skip the requeue delay.
	Evicts bool
	// LookAgainAt, when set, is when a rule that waits only for time can go on.
	LookAgainAt time.Time
}

// Step picks the next action, and records it in the node. Store the node before
// carrying the action out, and read Slurm again before the next step.
func (n *Node) Step(in Input) Action {
	// A job that can't be requeued may have come since the jobs were read.
	if in.Desire.IfRequeueable && n.Hold.By != events.HeldByNodewake && in.QueueStale {
		in.Desire = events.Desire{}
	}
	if reason := n.erasedDrain(in.Shown); reason != "" {
		return unmarking(n.drain(&in, reason), in.Shown)
	}
	if markedHeld(in.Shown) && !in.Shown.Has(slurm.PowerDown) {
		return unmarking(Action{}, in.Shown)
	}
	if !n.isFor(&in.Desire) {
		in.Desire = events.Desire{}
	}
	if in.Desire.State == events.Up && in.Desire.Instance != "" && n.Instance == "" {
		n.Market = in.Desire.Market
		return Action{Update: slurm.Update{SetComment: true, Comment: comment(n.Wake, in.Desire.Instance)}}
	}
	if action, done := n.reopen(&in); done {
		return n.orMakeRoom(action, &in)
	}
	return n.orMakeRoom(n.stepPhase(&in), &in)
}

// isFor says whether a desire is for the node's wake. A wake never changes its
// instance, so a Closed that names another comes from lost or restored tables.
func (n *Node) isFor(d *events.Desire) bool {
	otherInstance := d.State == events.Closed && d.Instance != "" && n.Instance != "" && d.Instance != n.Instance
	return n.Wake != "" && d.Wake == n.Wake && !otherInstance
}

func (n *Node) stepPhase(in *Input) Action {
	switch n.Phase() {
	case Asleep, LeftFenced:
		return n.stepSleeping(in)
	case Allocated, PoweringUp:
		return n.stepPoweringUp(in)
	case Up:
		return n.stepUp(in)
	case PowerDownPending:
		return n.stepPowerDownPending(in)
	case FenceUnsaved:
		return n.stepFenceUnsaved(in)
	case Fenced:
		return n.stepFenced(in)
	case PoweredDown:
		return n.stepPoweredDown(in)
	}
	return Action{}
}

// stepPoweringUp gives up a boot that the cloud has closed. The drain requeues the
// waiting jobs. Slurm stops waiting for the boot only once the node is down.
func (n *Node) stepPoweringUp(in *Input) Action {
	d, booting := &in.Desire, in.Shown.Has(slurm.PoweringUp)
	switch {
	case n.Hold.By == events.HeldByAdmin:
		return n.endHeldBoot(in)
	case d.State != events.Closed:
	case n.Hold.By != events.HeldByNodewake || n.Busy:
		return n.empty(in)
	case booting && !in.Shown.Has(slurm.Down):
		return set(slurm.SetDown, ourMark+d.Reason)
	case booting || !n.Leaving:
		return n.powerDown()
	}
	return Action{}
}

// stepUp powers down a node that is empty and unwanted. Until then it has the
// same rules as one whose power-down is pending.
func (n *Node) stepUp(in *Input) Action {
	drained := in.Desire.State == events.Closed && n.Hold.By == events.HeldByNodewake && !n.Busy
	switch {
	case n.owesWarning(&in.Desire):
	case drained, n.mayPowerOff(&in.Desire):
		return n.powerDown()
	case in.Desire.EvenIfHeld && n.isOffAndEmpty(&in.Desire):
		return n.powerDownHeld(in)
	case n.Hold.By == events.HeldByAdmin && in.Desire.State != events.Closed && n.backFromSlowReboot(in):
		return open(slurm.SetResume, in.Shown)
	}
	return n.stepPowerDownPending(in)
}

// stepPowerDownPending warns the jobs of a reclaimed instance, and empties a closed node.
func (n *Node) stepPowerDownPending(in *Input) Action {
	switch {
	case n.owesWarning(&in.Desire):
		n.JobsWarned = true
		return Action{WarnJobs: true}
	case n.Hold.By == events.HeldByAdmin:
		return n.clearLostJobs(in, n.adminsReason())
	case in.Desire.State == events.Closed:
		return n.empty(in)
	}
	return Action{}
}

// stepFenced lifts the fence once the instance has gone.
func (n *Node) stepFenced(in *Input) Action {
	switch {
	case in.Desire.State != events.Off || !in.Desire.InstanceGone || n.Leaving:
		return Action{}
	case in.Desire.InstanceShuttingDown && !n.EvictedAt.IsZero():
		return Action{} // Its jobs wait for word that it has ended, and only a wake gets desires.
	case n.justEvicted(in.Now):
		return Action{LookAgainAt: n.EvictedAt.Add(KillRetriedFor)}
	}
	return n.liftFence(in)
}

// stepPoweredDown puts the fence back for as long as the wake needs one.
func (n *Node) stepPoweredDown(in *Input) Action {
	needsFence := !in.Desire.InstanceGone || n.justEvicted(in.Now)
	switch {
	case !needsFence || !n.mayPowerOff(&in.Desire):
		return n.stepFenced(in)
	case n.Hold.By == "":
		// If a job came just before the POWER_DOWN, Slurm would neither resume the node nor suspend it.
		return n.drain(in, ourMark+"its last instance is being ended")
	}
	return n.powerDown()
}

// mayPowerOff says whether to follow an Off. None is followed under an admin's hold, which it would erase.
func (n *Node) mayPowerOff(d *events.Desire) bool {
	return n.isOffAndEmpty(d) && n.Hold.By != events.HeldByAdmin
}

// isOffAndEmpty is false once a job has come, because a POWER_DOWN can't be withdrawn.
func (n *Node) isOffAndEmpty(d *events.Desire) bool {
	sameIdleSpell := d.IdleAt.IsZero() || d.IdleAt.Equal(n.IdleAt) || d.IdleAt.Equal(n.UnusedAt)
	return d.State == events.Off && sameIdleSpell && !n.Busy && !n.Leaving
}

// owesWarning waits for the node's drain, so that no job comes after the warning.
func (n *Node) owesWarning(d *events.Desire) bool {
	return d.Interrupted && d.Instance == n.Instance && n.Hold.By != "" && !n.JobsWarned
}

func (n *Node) justEvicted(now time.Time) bool { return now.Sub(n.EvictedAt).Abs() < KillRetriedFor }

// registeredAfterAll says that a desire gives up a boot which has since ended.
func (n *Node) registeredAfterAll(d *events.Desire) bool {
	return d.WhileBooting && n.Power != events.PoweringUp
}

// empty drains a closed node, which harms no running job.
func (n *Node) empty(in *Input) Action {
	d := &in.Desire
	if n.Hold.By != events.HeldByNodewake {
		wouldKillJob := d.IfRequeueable && !n.Requeueable
		registrationLost := d.WhileUp && n.Power == events.PoweringUp && n.Busy
		if n.registeredAfterAll(d) || wouldKillJob || registrationLost {
			return Action{}
		}
		return n.drain(in, ourMark+n.withSlurmsReason(in))
	}
	return n.clearLostJobs(in, ourMark+d.Reason)
}

func (n *Node) drain(in *Input, reason string) Action {
	action := n.hold(in, slurm.SetDrain, reason)
	action.Evicts = n.Power == events.PoweringUp && !in.Desire.KeepsRequeueDelay
	if action.Evicts && n.Busy {
		n.EvictedAt = in.Now
	}
	return action
}

// hold drains the node or sets it down. It repeats an admin's ResumeAfter, which Slurm would drop.
func (n *Node) hold(in *Input, state slurm.Transition, reason string) Action {
	action := set(state, reason)
	if at := resumeAt(in.Shown); !at.IsZero() && n.Hold.By == events.HeldByAdmin {
		action.Update.ResumeAfter = max(at.Sub(in.Now.Truncate(slurmResolution)), slurmResolution)
	}
	return action
}

// powerDown asks for the plain kind, which Slurm puts off until the node is empty.
func (n *Node) powerDown() Action {
	n.PowerDownSent = true
	return set(slurm.SetPowerDown, "")
}

// liftFence clears the node's comment and puts it back to sleep. The wake is
// over once Slurm shows both.
func (n *Node) liftFence(in *Input) Action {
	action := n.returnToSleep(in)
	commented, _ := readComment(in.Shown.Comment)
	action.Update.SetComment = commented != ""
	if action.Update == (slurm.Update{}) {
		action.Finished = true
		n.forgetWake()
		n.setHold(n.Hold)
	}
	return action
}

// returnToSleep leaves two kinds of node fenced until Slurm's SuspendTimeout: one with an admin's
// hold, which RESUME would erase, and one to be closed, which a waiting job would take at once.
func (n *Node) returnToSleep(in *Input) Action {
	// Slurm can give the node a job the moment that its fence is lifted, before the wake is over.
	justAllocated := in.Shown.Busy() && !in.Shown.Has(slurm.PoweringDown, slurm.Drain)
	drainWouldEvict := justAllocated || fencedByCrash(in.Shown)
	switch {
	case n.Hold.By == events.HeldByAdmin:
	case in.Gating.ClosedFor != "" && !drainWouldEvict:
		if n.Hold.By != events.HeldByNodewake || !in.Shown.Has(slurm.Drain) {
			return n.drain(in, ourMark+in.Gating.ClosedFor)
		}
	case n.Hold.By != "" && !n.Busy:
		return liftOurHold(in.Shown)
	case n.Power == events.PoweringDown || n.Hold.By != "":
		return open(slurm.SetResume, in.Shown)
	}
	return Action{}
}

func set(state slurm.Transition, reason string) Action {
	return Action{Update: slurm.Update{State: state, Reason: reason}}
}

// liftOurHold opens a node that sleeps or is fenced. Slurm refuses IDLE for one that registered too
// small, and only a RESUME behind the fence makes it forget that.
func liftOurHold(shown slurm.Node) Action {
	if shown.Has(slurm.InvalidReg) {
		return open(slurm.SetResume, shown)
	}
	return open(slurm.SetIdle, shown)
}

// open puts a node back in service, and takes away any reason but an admin's. It is one
// command, because a second could write over the reason of a drain that came in between.
func open(state slurm.Transition, shown slurm.Node) Action {
	automatic := strings.HasPrefix(shown.Reason, ourMark) || setBySlurm(shown.Reason) || shown.Unhealthy
	return Action{Update: slurm.Update{State: state, ClearReason: automatic}}
}
