package plan

import (
	"cmp"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// claimWarm points nodes at warm instances. As with a launch, the node's claim
// is stored first; the instance's own record then picks the one winner.
func (r round) claimWarm(steps []NodeStep) {
	claimed := map[lifecycle.InstanceID]bool{}
	for _, step := range steps {
		claimed[step.Node.Wake.WarmClaim] = true
	}
	for i := range steps {
		if n := &steps[i].Node; awaitsLaunch(*n) && r.admitted(*n) {
			n.Wake.WarmClaim = r.warmFor(*n, claimed)
			claimed[n.Wake.WarmClaim] = true
		}
	}
}

// warmFor finds a warm instance for a node. A wake tries one at most. A
// multi-node job takes none, because its nodes come together and in one zone.
func (r round) warmFor(n record.Node, claimed map[lifecycle.InstanceID]bool) lifecycle.InstanceID {
	if batchOf(n).gang != "" || len(n.Wake.Attempts) > 0 {
		return ""
	}
	pool, _ := r.pool(n)
	for _, entry := range r.ledgers[n.Slurm.Partition].Warm[n.Slurm.Pool].Instances {
		instance := r.state.Instances[entry.ID]
		if !claimed[entry.ID] && instance.Owner == record.OwnedByWarmPool && instance.State == record.Stopped &&
			r.surelyWarm(instance) && r.fits(instance, pool) {
			return entry.ID
		}
	}
	return ""
}

// followWarm settles a wake's claim. The instance becomes the wake's own once
// it is starting, or once the wake has stopped waiting for that.
func (r round) followWarm(w record.Wake, wanted bool) record.Wake {
	instance := r.state.Instances[w.WarmClaim]
	warm := instance.Warm
	switch {
	case w.WarmClaim == "" || instance.Owner == record.OwnedByWarmPool:
		return w
	case instance.Node != w.Node:
		w.WarmClaim = "" // Another node won it, or termination did.
		return w
	case instance.Owner == record.OwnedByNode && instance.LaunchedAt.IsZero() && wanted:
		return w
	}
	entry := lifecycle.Attempt{
		ID: lifecycle.AttemptID(instance.ID), RequestedAt: warm.TakenAt, InstanceType: warm.InstanceType, Market: warm.Market, Warm: true,
	}
	w.WarmClaim, w.LaunchRequestedAt = "", firstKnown(w.LaunchRequestedAt, warm.TakenAt)
	if instance.Owner == record.OwnedByTermination {
		entry.Error = cmp.Or(warm.Refusal, instance.Reason)
		return noteAttempt(w, entry)
	}
	w.InstanceID, w.InstanceType, w.Market, w.Zone, w.Subnet = instance.ID, warm.InstanceType, warm.Market, warm.Zone, warm.Subnet
	w.Image, w.Label, w.Fingerprint, w.Warm = warm.Image, warm.Label, warm.Fingerprint, true
	return noteAttempt(w, entry)
}

// takeWarm gives a node the instances that it has claimed, and returns those to start.
func (r round) takeWarm(next map[lifecycle.InstanceID]record.Instance, n record.Node) (start []lifecycle.InstanceID) {
	for w := range wakesOf(&n) {
		instance := next[w.WarmClaim]
		wanted := w.Wake == n.Wake.Wake && wantsInstance(n)
		switch {
		case instance.Owner == record.OwnedByWarmPool && !r.surelyWarm(instance):
			instance.Owner = record.OwnedByNobody
		case instance.Owner == record.OwnedByWarmPool && !wanted:
			// Only a new owner rules out a slower run starting it for this wake.
			instance.Owner, instance.Reason = record.OwnedByTermination, "the wake that claimed it is over"
		case instance.Owner == record.OwnedByWarmPool:
			instance.Owner, instance.Node, instance.State, instance.Withheld = record.OwnedByNode, n.Name, record.Pending, true
			instance.LaunchedAt, instance.RunningAt, instance.Warm.TakenAt = time.Time{}, time.Time{}, r.now
		case instance.Owner != record.OwnedByNode || instance.Node != n.Name || !wanted:
			continue
		}
		instance, call := r.followStart(instance)
		if next[instance.ID] = instance; call {
			start = append(start, instance.ID)
		}
	}
	return start
}

// followStart stores the reply to this run's start, or says that one is due.
func (r round) followStart(instance record.Instance) (_ record.Instance, call bool) {
	reply, called := r.seen.Starts[instance.ID]
	switch cause := oneLine(reply.Error); {
	case instance.Owner != record.OwnedByNode || !instance.LaunchedAt.IsZero():
	case !called:
		if call = !r.now.Before(instance.Warm.RestartAt); call {
			instance.Warm.RestartAt = r.now.Add(callLease)
		}
	case reply.Refusal.Code != "":
		instance.Warm.Refusal = shortfall([]record.LaunchError{reply.Refusal})
		instance.Owner, instance.Reason = record.OwnedByTermination, "it wouldn't start: "+instance.Warm.Refusal
	case cause == "":
		instance.LaunchedAt, instance.Warm.LastError = reply.At, ""
	default:
		instance.Warm.LastError, instance.Warm.RestartAt = cause, reply.At.Add(backoff(0))
	}
	return instance, call
}
