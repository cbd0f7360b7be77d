package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// orphansPerSweep bounds the harm of a mistake that makes many orphans at once.
const orphansPerSweep = 10

// watchOrphans finds the listed instances that nothing accounts for. One is
// terminated only after a grace period, and once the agent has seen that no node
// uses it. Between the two it is returned as a suspect, for the agent to look at.
func (r *round) watchOrphans(next instances) (suspects []events.Suspect) {
	if !r.seen.Listed {
		return nil
	}
	r.subject = Subject{}
	room := orphansPerSweep - r.orphansJustTerminated(next)
	for _, s := range r.seen.Sightings {
		instance := *next.get(s.ID)
		if s.State.Going() || instance.Owner == record.OwnedByTermination {
			continue
		}
		graceOver := r.markOrphan(&instance, s)
		switch {
		case !graceOver:
		case instance.Orphan == record.Surplus && r.vouchedUnused(instance):
			instance.Owner = record.OwnedByTermination
		case room > 0 && r.vouchedUnused(instance):
			instance.Owner, instance.Orphan, instance.Reason = record.OwnedByTermination, record.Unaccounted, "no record or node accounts for it"
			room--
		default:
			suspects = append(suspects, events.Suspect{Instance: s.ID, Address: s.Address})
		}
		next.changed[s.ID] = &instance
	}
	return suspects
}

func (r *round) orphansJustTerminated(next instances) (count int) {
	for _, instance := range next.stored {
		if instance.Orphan == record.Unaccounted && !r.reached(instance.TerminateCalledAt.Add(orphanWindow)) {
			count++
		}
	}
	return count
}

// markOrphan starts or clears a listed instance's grace period.
func (r *round) markOrphan(instance *record.Instance, s record.Sighting) (graceOver bool) {
	switch {
	case instance.Owner == "" && r.surplus(s):
		*instance = record.Instance{
			ID: s.ID, Owner: record.OwnedByNobody, State: s.State,
			OrphanedAt: r.now, Orphan: record.Surplus, Reason: "its launch was recorded without it",
		}
	case r.accountedFor(instance, s):
		instance.OrphanedAt = time.Time{}
	case instance.OrphanedAt.IsZero():
		instance.ID, instance.Owner, instance.OrphanedAt = s.ID, cmp.Or(instance.Owner, record.OwnedByNobody), r.now
	default:
		return instance.Orphan == record.Surplus || r.reached(instance.OrphanedAt.Add(r.timers.orphanGrace))
	}
	return false
}

func (r *round) accountedFor(instance *record.Instance, s record.Sighting) bool {
	switch instance.Owner {
	case record.OwnedByNode:
		return slices.ContainsFunc(r.state.Nodes.Get(instance.Node).Wakes(), func(w record.Wake) bool { return w.InstanceID == s.ID || w.Pending() })
	case record.OwnedByWarmPool:
		return s.State == record.Stopped || r.surelyWarm(instance)
	case record.OwnedByTermination:
		return true
	case record.OwnedByNobody:
		return false
	}
	attempt := r.state.Attempts.Get(s.Attempt)
	return attempt.Version > 0 && (attempt.Result == nil || !r.reached(attempt.RequestedAt.Add(LongestRun)))
}

// vouchedUnused says that the agent has lately seen that no node uses an orphan.
func (r *round) vouchedUnused(instance record.Instance) bool {
	agent := &r.seen.Agent
	return slices.Contains(agent.Unused, instance.ID) && agent.SeenAt.After(instance.OrphanedAt) && r.now.Sub(agent.SeenAt) < record.AgentSilentAfter
}

// surplus spots the instances of a replay that EC2 took for a new request.
// Those that the stored result lacks are never told a name, so they need no grace.
// The agent is still asked, because the replay may have been from a backup.
func (r *round) surplus(s record.Sighting) bool {
	attempt := r.state.Attempts.Get(s.Attempt)
	result := attempt.Result
	return result != nil && len(result.Instances) >= attempt.Request.Count && r.now.Sub(attempt.RequestedAt) < LongestRun &&
		!slices.ContainsFunc(result.Instances, func(l record.Launched) bool { return l.ID == s.ID })
}

// unowned says that a node may take an instance.
func unowned(instance *record.Instance) bool {
	return instance.Version == 0 || instance.Owner == record.OwnedByNobody
}
