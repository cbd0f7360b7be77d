package plan

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// verdict is a node's state as admins see it, and where it should go.
type verdict struct {
	state  lifecycle.State
	desire events.Desire
	// remark is added to the reason that status shows.
	remark string
}

func decided(state lifecycle.State, desired events.DesiredState, reason string) verdict {
	return verdict{state: state, desire: events.Desire{State: desired, Reason: reason}}
}

// steer sets a node's state and reason, and says whether the agent has to hear of them.
func (r round) steer(n record.Node) (_ record.Node, send bool) {
	if !n.Awake() {
		return asleep(n), false
	}
	v := r.decide(n)
	n.State, n.Reason = v.state, v.desire.Reason+v.remark
	if v.desire.State == events.Up {
		n.Wake.Reason = ""
	} else {
		n.Wake.Reason = v.desire.Reason
	}

	desire := v.desire
	if f := n.Wake.Failure; f.ForSlurm != "" && desire.Reason == f.Reason {
		desire.Reason = f.ForSlurm
	}
	desire.Node, desire.Wake, desire.Instance, desire.At = n.Name, n.Wake.Wake, n.Wake.InstanceID, n.Sent.At
	desire.Interrupted = !n.Wake.InterruptedAt.IsZero() && !n.Wake.InstanceGone && n.Slurm.Busy
	sentLately := desire == n.Sent && n.SentEpoch == n.Slurm.Stamp.Epoch && r.now.Sub(n.Sent.At) < repeatAfter
	if met(desire, n.Slurm) || sentLately {
		return n, false
	}
	desire.At = r.now
	n.Sent, n.SentEpoch = desire, n.Slurm.Stamp.Epoch
	return n, true
}

func asleep(n record.Node) record.Node {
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
	return n
}

func (r round) decide(n record.Node) verdict {
	w, slurm := n.Wake, n.Slurm
	switch {
	case slurm.Power.Released():
		return r.finishRelease(n)
	case slurm.Hold.By == events.HeldByAdmin:
		return decided(outOfService(slurm), events.Up, heldReason(slurm.Hold))
	case w.Failure.Reason != "":
		v := decided(outOfService(slurm), events.Closed, w.Failure.Reason)
		v.desire.WhileBooting, v.desire.IfRequeueable, v.desire.InstanceGone = w.Failure.OfBoot, w.Failure.IfRequeueable, w.InstanceGone
		v.desire.KeepsHold = w.Failure.KeepsHold
		return v
	case slurm.Power == events.PoweringUp:
		return r.starting(n)
	case slurm.Leaving && slurm.Busy:
		v := decided(lifecycle.Draining, events.Off, releaseReason(w))
		v.remark = ", but it has a job now and goes once it is empty"
		return v
	case slurm.Leaving:
		return decided(lifecycle.Releasing, events.Off, releaseReason(w))
	case slurm.Busy:
		return decided(lifecycle.Busy, events.Up, "running jobs")
	}
	return r.releaseIdle(n)
}

func (r round) starting(n record.Node) verdict {
	w, why := n.Wake, "woken in Slurm"
	if w.Job != "" {
		why = "woken for job " + string(w.Job)
	} else if r.static(n) {
		why = "static node"
	}
	if w.InstanceID != "" {
		return decided(lifecycle.Booting, events.Up, why)
	}
	if cause := r.launchError(n); cause != "" {
		why += "; trying again after " + cause
	}
	return decided(lifecycle.Waking, events.Up, why)
}

// releaseIdle asks Slurm to let go of a node that has outstayed its timeout.
// Slurm waits for any job that arrived meanwhile, so this can't end one.
func (r round) releaseIdle(n record.Node) verdict {
	pool, ok := r.pool(n)
	idleAt := n.Slurm.IdleAt
	switch {
	case !ok:
		return decided(lifecycle.Idle, events.Up, noPool)
	case r.static(n):
		return decided(lifecycle.Idle, events.Up, "static node")
	case n.Wake.WasStatic:
		v := decided(lifecycle.Releasing, events.Off, "no longer static")
		v.desire.IdleAt = idleAt
		return v
	case pool.IdleTimeout == policy.Never:
		return decided(lifecycle.Idle, events.Up, "idle_timeout is never")
	case idleAt.IsZero():
		return decided(lifecycle.Idle, events.Up, "no job")
	case r.now.Sub(idleAt) < pool.IdleTimeout:
		due := idleAt.Add(pool.IdleTimeout).Format(time.RFC3339)
		return decided(lifecycle.Idle, events.Up, fmt.Sprintf("stays until %s (idle_timeout %s)", due, text.Duration(pool.IdleTimeout)))
	}
	v := decided(lifecycle.Releasing, events.Off, "idle for "+text.Duration(pool.IdleTimeout))
	v.desire.IdleAt = idleAt
	return v
}

// finishRelease lets the agent lift the fence once no instance is left behind it.
func (r round) finishRelease(n record.Node) verdict {
	w := n.Wake
	if w.HoldsInstance() || len(n.Ended) > 0 {
		return decided(lifecycle.Releasing, events.Off, releaseReason(w))
	}
	if r.now.Before(w.Failure.ReopenAt) {
		return decided(lifecycle.Closed, events.Off, releaseReason(w))
	}
	v := decided(lifecycle.Releasing, events.Off, releaseReason(w))
	v.desire.InstanceGone = true
	return v
}

func releaseReason(w record.Wake) string {
	switch {
	case w.Failure.Reason != "":
		return w.Failure.Reason
	case w.Reason != "":
		return w.Reason
	}
	return "powered down in Slurm"
}

func heldReason(hold events.Hold) string {
	if hold.By == events.HeldByAdmin {
		return "held by an admin: " + oneLine(hold.Reason)
	}
	return oneLine(hold.Reason)
}

func outOfService(slurm events.NodeState) lifecycle.State {
	if slurm.Busy {
		return lifecycle.Draining
	}
	return lifecycle.Closed
}

// met says whether the agent's last report leaves it nothing to do for a desire.
func met(d events.Desire, slurm events.NodeState) bool {
	if d.Interrupted {
		return false // Only an empty node shows that its jobs have been told.
	}
	switch d.State {
	case events.Up:
		return d.Instance == "" || d.Instance == slurm.Instance
	case events.Off:
		heldAsleep := slurm.Power == events.PoweredDown && slurm.Hold.By == events.HeldByAdmin
		return !d.InstanceGone && (slurm.Leaving || slurm.Power == events.PoweringDown || heldAsleep)
	case events.Closed:
		return slurm.Hold.By == events.HeldByNodewake && slurm.Busy && !d.InstanceGone
	}
	return false
}
