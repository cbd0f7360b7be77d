package plan

import (
	"cmp"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// claimWarm points nodes at warm instances. As with a launch, the node's claim
// is stored first; the instance's own record then picks the one winner.
func (r *round) claimWarm(nodes []*record.Node) {
	claimed := map[lifecycle.InstanceID]bool{}
	for _, n := range nodes {
		if n.Wake.WarmClaim != "" {
			claimed[n.Wake.WarmClaim] = true
		}
	}
	for _, n := range nodes {
		if r.mayLaunch(n) {
			n.Wake.WarmClaim = r.warmFor(n, claimed)
			claimed[n.Wake.WarmClaim] = true
		}
	}
}

// warmFor finds a warm instance for a node. A wake tries one at most. A
// multi-node job takes none, because its nodes come together and in one zone.
func (r *round) warmFor(n *record.Node, claimed map[lifecycle.InstanceID]bool) lifecycle.InstanceID {
	if multiNodeJob(n) != "" || len(n.Wake.Attempts) > 0 {
		return ""
	}
	for _, entry := range r.ledgers.Get(n.Slurm.Partition).Warm[n.Slurm.Pool].Instances {
		instance := r.state.Instances.Get(entry.ID)
		ready := instance.Owner == record.OwnedByWarmPool && instance.State == record.Stopped
		if ready && !claimed[entry.ID] && r.surelyWarm(instance) && r.fits(instance, r.pool(n)) {
			return entry.ID
		}
	}
	return ""
}

// followWarmClaim settles a wake's claim. The instance becomes the wake's own once
// it is starting, or once the wake has stopped waiting for that.
func (r *round) followWarmClaim(w *record.Wake, wanted bool) {
	if w.WarmClaim == "" {
		return
	}
	instance := r.state.Instances.Get(w.WarmClaim)
	switch {
	case instance.Owner == record.OwnedByWarmPool:
		return
	case instance.Node != w.Node:
		w.WarmClaim = "" // Another node won it, or termination did.
		return
	case instance.Owner == record.OwnedByNode && instance.LaunchedAt.IsZero() && wanted:
		return
	}
	warm := &instance.Warm
	entry := lifecycle.Attempt{
		ID: lifecycle.AttemptID(instance.ID), RequestedAt: warm.TakenAt, InstanceType: warm.InstanceType, Market: warm.Market, Warm: true,
	}
	w.WarmClaim, w.LaunchRequestedAt = "", firstKnown(w.LaunchRequestedAt, warm.TakenAt)
	if instance.Owner == record.OwnedByTermination {
		entry.Error = cmp.Or(warm.Refusal, instance.Reason)
	} else {
		r.giveInstance(w, warm.Launched, warm.Image, warm.Fingerprint)
		w.InstanceID, w.Label, w.Warm = instance.ID, warm.Label, true
	}
	noteAttempt(w, entry)
}

// takeWarm gives a node the instances that it has claimed, and returns those to start.
func (r *round) takeWarm(next instances, n *record.Node) (start []lifecycle.InstanceID) {
	for w := range wakesOf(n) {
		if w.WarmClaim == "" {
			continue
		}
		instance, wanted := *next.get(w.WarmClaim), wantsInstance(n, w)
		switch {
		case instance.Owner == record.OwnedByWarmPool && !r.surelyWarm(&instance):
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
		if r.followStart(&instance) {
			start = append(start, instance.ID)
		}
		next.changed[instance.ID] = &instance
	}
	return start
}

// followStart stores the reply to this run's start, or says that a call is due.
func (r *round) followStart(instance *record.Instance) (call bool) {
	reply, called := r.seen.Starts[instance.ID]
	switch {
	case instance.Owner != record.OwnedByNode || !instance.LaunchedAt.IsZero():
	case r.reached(instance.Warm.RestartAt) && !called:
		instance.Warm.RestartAt = r.now.Add(callLease)
		return true
	case !called: // Another run's call may be in flight.
	case reply.Refusal.Code != "":
		instance.Warm.Refusal = shortfall([]record.LaunchError{reply.Refusal})
		instance.Owner, instance.Reason = record.OwnedByTermination, "it wouldn't start: "+instance.Warm.Refusal
	case reply.Error == "":
		instance.LaunchedAt, instance.Warm.LastError = reply.At, ""
	default:
		instance.Warm.LastError, instance.Warm.RestartAt = oneLine(reply.Error), reply.At.Add(backoff(0))
	}
	return false
}
