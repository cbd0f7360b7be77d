package plan

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// decision is a node's state as admins see it, and where it should go.
type decision struct {
	state  lifecycle.State
	desire events.Desire
	// reason goes into the lifecycle, shown into `nodewake status`, and the desire's to Slurm.
	reason, shown string
}

func decide(state lifecycle.State, desired events.DesiredState, reason string) decision {
	return decision{state, events.Desire{State: desired, Reason: reason}, reason, reason}
}

// steer writes a decision into a node's record, and says whether the agent has to be told.
func (r *round) steer(n *record.Node, d decision) (send bool) {
	n.State, n.Reason, n.Wake.Reason = d.state, d.shown, d.reason
	noteWait(n, d.desire.Shortage)
	desire := d.desire
	if desire.State == events.Up {
		n.Wake.Reason = ""
	}
	desire.Node, desire.Wake, desire.Instance, desire.At = n.Name, n.Wake.Wake, n.Wake.InstanceID, n.Sent.At
	if desire.State == events.Up && desire.Instance != "" {
		desire.Market = n.Wake.Market
	}
	r.tellOfReclaim(n, &desire)
	desire.Cause, desire.Until = r.waitOf(n, &desire)
	// The agent keeps its last desire, so an admin's keep has to replace it. A rebuilt record doesn't know that desire.
	toldUp := n.Sent.Wake == desire.Wake && n.Sent.State == events.Up
	withdraws := desire.State == events.Up && desire.Instance != "" && !toldUp && r.kept(n)
	if met(desire, &n.Slurm) && !withdraws && !r.isNewsOfWait(n, &desire) {
		return false
	}
	sentBefore := desire == n.Sent && n.SentEpoch == n.Slurm.Stamp.Epoch
	if sentBefore && !r.reached(n.Sent.At.Add(resendAfter)) {
		return false
	}
	desire.At = r.now
	n.Sent, n.SentEpoch = desire, n.Slurm.Stamp.Epoch
	return true
}

// tellOfReclaim gives the agent the times that a node's jobs depend on when their instance is taken.
func (r *round) tellOfReclaim(n *record.Node, desire *events.Desire) {
	instance := r.state.Instances.Get(n.Wake.InstanceID)
	desire.Interrupted = !n.Wake.InterruptedAt.IsZero() && !n.Wake.InstanceGone && n.Slurm.Busy
	if desire.Interrupted {
		desire.ReclaimAt = firstKnown(instance.ReclaimAt, n.Wake.InterruptedAt.Add(record.SpotWarningLead))
	}
	// A stale listing can have us ask for the end of an instance that is already going.
	wentUnasked := instance.TerminateCalledAt.IsZero() || instance.TerminatedAt.Before(instance.TerminateCalledAt)
	// A rebuilt record doesn't know whether the instance was going already. Any other was named before its node registered.
	namedLate := instance.NamedAt.IsZero() || instance.NamedAt.After(n.Wake.RegisteredAt)
	rebuilt := namedLate && !n.Wake.RegisteredAt.IsZero()
	// A record from a backup doesn't know either, but the agent does.
	takenAway := (rebuilt || n.Slurm.LostJobs || (instance.Notice != "" && wentUnasked)) && instance.State == record.ShuttingDown
	// This run may have read the instance before another run stored its end in both records.
	stale := n.Wake.InstanceGone && !instance.State.Going()
	goingSince := firstKnown(instance.TerminatedAt, n.Wake.TerminatedAt)
	desire.InstanceShuttingDown = desire.InstanceGone && (takenAway || stale) && !r.reached(goingSince.Add(shutDownWithin))
}

// met says whether the agent's last report leaves it nothing to do for a desire.
func met(d events.Desire, slurm *events.NodeState) bool {
	if d.Interrupted {
		return false // Only an empty node shows that its jobs have been told.
	}
	if slurm.Busy && (d.InstanceGone || d.InstanceStopped || !d.CompletingAt.IsZero()) {
		return false // Its jobs have yet to be cleared.
	}
	switch d.State {
	case events.Up:
		toldOfShortage := d.Shortage == "" || d.Shortage == slurm.Shortage || !slurm.Stays
		return toldOfShortage && (d.Instance == "" || d.Instance == slurm.Instance)
	case events.Off:
		heldAsleep := slurm.Power == events.PoweredDown && slurm.Hold.By == events.HeldByAdmin
		return !d.InstanceGone && (slurm.Leaving || slurm.Power == events.PoweringDown || heldAsleep)
	case events.Closed:
		return slurm.Hold.By == events.HeldByNodewake && slurm.Busy && !d.Reopen
	}
	return false
}
