package noderules

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Call asks a node to stand by. Package standby decides it.
type Call struct {
	lifecycle.Standby
	// Joint is set on the sleeping nodes that are called for a multi-node job, so that they launch as its fleet.
	Joint events.Job
}

// Call is the one that the node follows, if any.
func (n *Node) Call() Call {
	if n.called != nil {
		return *n.called
	}
	return Call{Standby: n.Standby}
}

// ObserveCall has a sleeping node woken, and one that is awake reported as standing by. The zero Call ends either.
func (n *Node) ObserveCall(c Call, now time.Time) {
	if n.Wake == "" {
		n.called = nil
		if c.Purpose != "" {
			n.called = new(c)
		}
		return
	}
	if c.Purpose != n.Standby.Purpose || c.For != n.Standby.For {
		n.endStandby(now)
	}
	n.Standby = c.Standby
}

func (n *Node) endStandby(now time.Time) {
	n.StandbyUse, n.Standby = n.StandbyUse.With(n.Standby, now), lifecycle.Standby{}
}

// answerCall begins a wake as the standby that the sleeping node was called for.
func (n *Node) answerCall(c *Call) {
	if c != nil {
		n.Standby, n.Job, n.StandbyUse = c.Standby, c.Joint, lifecycle.StandbyUse{WokenFor: c.Purpose, Unused: true}
	}
}

// observeUse ends a standby once a job has had the node. idleAt is from before the reading.
func (n *Node) observeUse(idleAt, now time.Time) {
	missedJob := !idleAt.IsZero() && !n.IdleAt.Equal(idleAt)
	if n.Busy || missedJob {
		n.endStandby(now)
		n.StandbyUse.Unused = false
	}
}

// SleepsOpen says that the node has no wake, and that one may begin.
func (n *Node) SleepsOpen(in *Input) bool {
	return n.Phase() == Asleep && n.Hold.By == "" && in.Gating.Open && in.Gating.Room.Part == "" && IsSpare(in.Shown)
}

// InService says that the node is up or booting, and that nothing is taking it out of service.
func (n *Node) InService(in *Input) bool {
	d, phase := &in.Desire, n.Phase()
	unwanted := n.isFor(d) && d.State == events.Closed && !d.Reopen && !n.registeredAfterAll(d)
	released := d.Wake == n.Wake && n.isOffAndEmpty(d)
	closed := n.Hold.By != "" || n.Retiring != "" || in.Shown.Has(slurm.Drain, slurm.PowerDown)
	return (phase == Allocated || phase == PoweringUp || phase == Up) && !unwanted && !released && !closed && !n.Stalled()
}

// IdleDeadline is when an idle node's timeout runs out, or zero if it has none. It leaves a standby out.
func (n *Node) IdleDeadline(pool *policy.Pool, gating Gating, now time.Time) time.Time {
	if n.Phase() != Up || n.Busy || n.IdleAt.IsZero() || n.Kept || gating.Static {
		return time.Time{}
	}
	timeout := pool.At(now).IdleTimeout
	if timeout == policy.Never {
		return time.Time{}
	}
	return n.IdleClock().Add(timeout)
}
