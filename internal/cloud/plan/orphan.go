package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// orphanGrace, in cool-downs, leaves time for snapshots to restore lost records.
	orphanGrace = 3
	// orphansPerSweep bounds the harm of a mistake that makes many at once.
	orphansPerSweep = 10
	orphaned        = "no record or node accounts for it"
	inExcess        = "its launch was recorded without it"
)

// watchOrphans marks the listed instances that nothing accounts for. One is
// ended only after a grace period, and once the agent has seen that no node
// uses it. Until then it is returned as a suspect.
func (r round) watchOrphans(next map[lifecycle.InstanceID]record.Instance) (suspects []events.Suspect) {
	if !r.seen.Listed {
		return nil
	}
	room := orphansPerSweep
	for _, instance := range next {
		if instance.Reason == orphaned && r.now.Sub(instance.TerminateCalledAt) < time.Minute {
			room--
		}
	}
	for _, s := range r.seen.Sightings {
		instance := next[s.ID]
		switch {
		case s.State.Going() || instance.Owner == record.OwnedByTermination:
			continue
		case instance.Owner == "" && r.surplus(s):
			instance = record.Instance{ID: s.ID, Owner: record.OwnedByNobody, State: s.State, OrphanedAt: r.now, Reason: inExcess}
		case r.accountedFor(instance, s):
			instance.OrphanedAt = time.Time{}
		case instance.OrphanedAt.IsZero():
			instance.ID, instance.Owner, instance.OrphanedAt = s.ID, cmp.Or(instance.Owner, record.OwnedByNobody), r.now
		case instance.Reason == inExcess && r.vouchedUnused(instance):
			instance.Owner = record.OwnedByTermination
		case instance.Reason != inExcess && r.now.Sub(instance.OrphanedAt) < orphanGrace*r.site.CoolDown:
		case room > 0 && r.vouchedUnused(instance):
			instance.Owner, instance.Reason = record.OwnedByTermination, orphaned
			room--
		default:
			suspects = append(suspects, events.Suspect{Instance: s.ID, Address: s.Address})
		}
		next[s.ID] = instance
	}
	return suspects
}

func (r round) accountedFor(instance record.Instance, s record.Sighting) bool {
	switch instance.Owner {
	case record.OwnedByNode:
		return slices.ContainsFunc(r.state.Nodes[instance.Node].Wakes(), func(w record.Wake) bool { return w.InstanceID == s.ID || w.Pending() })
	case record.OwnedByWarmPool:
		return s.State == record.Stopped || r.surelyWarm(instance)
	case record.OwnedByTermination:
		return true
	case record.OwnedByNobody:
		return false
	}
	attempt := r.state.Attempts[s.Attempt]
	return attempt.Version > 0 && (attempt.Result == nil || r.now.Sub(attempt.RequestedAt) < longestRun)
}

func (r round) vouchedUnused(instance record.Instance) bool {
	agent := r.seen.Agent
	return slices.Contains(agent.Unused, instance.ID) && agent.SeenAt.After(instance.OrphanedAt) && r.now.Sub(agent.SeenAt) < record.AgentSilentAfter
}

// surplus spots the instances of a replay that EC2 took for a new request.
// Those that the stored result lacks are never told a name, so they need no grace.
// The agent is still asked, because the replay may have been from a backup.
func (r round) surplus(s record.Sighting) bool {
	attempt := r.state.Attempts[s.Attempt]
	result := attempt.Result
	return result != nil && len(result.Instances) >= attempt.Request.Count && r.now.Sub(attempt.RequestedAt) < longestRun &&
		!slices.ContainsFunc(result.Instances, func(l record.Launched) bool { return l.ID == s.ID })
}

// unowned says that an instance is there for a node to take.
func unowned(instance record.Instance) bool {
	return instance.Version == 0 || instance.Owner == record.OwnedByNobody
}
