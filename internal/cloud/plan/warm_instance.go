package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// bindWarm makes the records of the instances that were launched for warm pools.
func (r round) bindWarm(next map[lifecycle.InstanceID]record.Instance) {
	for _, attempt := range r.state.Attempts {
		if !attempt.ForWarmPool || attempt.Result == nil {
			continue
		}
		for _, launched := range attempt.Result.Instances {
			if next[launched.ID].Version > 0 {
				continue
			}
			next[launched.ID] = record.Instance{
				ID: launched.ID, Owner: record.OwnedByWarmPool, State: record.Pending, LaunchedAt: attempt.Result.At,
				Partition: attempt.Request.Partition, Pool: attempt.Request.Pool,
				Warm: record.Warmth{
					Launched: launched, Image: imageOf(attempt), Label: attempt.Label, Fingerprint: attempt.Fingerprint,
					Hibernates: attempt.Request.Template.HibernationMiB > 0, CheckedAt: attempt.RequestedAt,
				},
			}
		}
	}
}

// tendWarm stops a warm instance once it is set up, and gives up one that is of
// no use. It has never had a name, so it can have no job.
func (r round) tendWarm(instance record.Instance, sightings []record.Sighting) InstanceStep {
	pool, _ := r.findPool(poolKey{partition: instance.Partition, name: instance.Pool})
	asleep := r.seen.Listed && slices.ContainsFunc(sightings, func(s record.Sighting) bool { return s.State == record.Stopped })
	if !r.surelyWarm(instance) && !asleep && !instance.State.Going() {
		return InstanceStep{Instance: instance}
	}
	if (asleep || instance.State != record.Stopped) && r.now.Sub(instance.Warm.CheckedAt) > warmRenewal {
		instance.Warm.CheckedAt = r.now
	}
	if !r.seen.Boots[instance.ID].WarmedAt.IsZero() {
		instance.Warm.SetUpAt = firstKnown(instance.Warm.SetUpAt, r.now)
	}
	if reason := r.unneeded(instance, pool); reason != "" {
		instance.Owner, instance.Reason = record.OwnedByTermination, reason
	} else if reason := r.failedToWarm(instance, pool); reason != "" {
		instance.Owner, instance.Reason, instance.Warm.FailedAt = record.OwnedByTermination, reason, r.now
	}
	running := instance.State == record.Pending || instance.State == record.Running
	if instance.Owner == record.OwnedByWarmPool && running && !instance.Warm.SetUpAt.IsZero() && r.now.Sub(instance.Warm.StopCalledAt) >= repeatAfter {
		instance.Warm.StopCalledAt = r.now
		return InstanceStep{Instance: instance, Stop: true}
	}
	return InstanceStep{Instance: instance}
}

// surelyWarm says that no node can have had the instance. A record that sweeps
// haven't kept up may be from a backup, and a job may be on the instance by now.
// Unless EC2 lists it as stopped, it then goes the way of an orphan.
func (r round) surelyWarm(instance record.Instance) bool {
	return !r.seen.FromTables || r.now.Sub(firstKnown(instance.Warm.CheckedAt, instance.LaunchedAt)) < warmTrust
}

func (r round) unneeded(instance record.Instance, pool policy.Pool) string {
	listed := r.ledgers[instance.Partition].Warm[instance.Pool].Instances
	place := slices.IndexFunc(listed, func(e record.WarmInstance) bool { return e.ID == instance.ID })
	switch {
	case instance.State.Going():
		return "it was terminated from outside"
	case pool.WarmNodes == 0 || r.seen.Whole && place >= pool.WarmNodes:
		return "the policy asks for fewer warm nodes"
	case !r.fits(instance, pool):
		return "its image or launch settings are outdated"
	}
	return ""
}

// fits says that a warm instance is what its pool would launch now.
func (r round) fits(instance record.Instance, pool policy.Pool) bool {
	warm := instance.Warm
	return warm.Fingerprint == r.fingerprint(pool) && warm.Hibernates == (pool.WarmMode == policy.Hibernate) &&
		slices.ContainsFunc(pool.Types(), func(t catalog.InstanceType) bool { return t.Name == warm.InstanceType })
}

func (r round) failedToWarm(instance record.Instance, pool policy.Pool) string {
	setUpAt := instance.Warm.SetUpAt
	switch cause := r.seen.Boots[instance.ID].Error; {
	case !setUpAt.IsZero() && instance.State != record.Stopped && r.now.Sub(setUpAt) > stopsWithin:
		return "a warm instance didn't stop within " + text.Duration(stopsWithin)
	case !setUpAt.IsZero():
		return ""
	case cause != "":
		return "a warm instance's boot failed: " + oneLine(cause)
	case instance.State == record.Stopped:
		return "a warm instance was stopped before it was set up"
	case r.now.Sub(instance.LaunchedAt) >= pool.BootTimeout:
		return fmt.Sprintf("a warm instance wasn't set up within boot_timeout (%s)", text.Duration(pool.BootTimeout))
	}
	return ""
}

// sinceTaken drops what EC2 says of a warm instance's first life, which would
// otherwise read as a node's instance having been stopped.
func (r round) sinceTaken(instance record.Instance, sightings []record.Sighting) []record.Sighting {
	takenAt := instance.Warm.TakenAt
	if takenAt.IsZero() {
		return sightings
	}
	return slices.DeleteFunc(slices.Clone(sightings), func(s record.Sighting) bool {
		if s.State != record.Stopping && s.State != record.Stopped {
			return !s.State.Going() && !s.At.IsZero() && s.At.Before(takenAt.Truncate(time.Second))
		}
		startedAt := instance.LaunchedAt
		return startedAt.IsZero() || !s.At.After(startedAt) && (!s.At.IsZero() || r.now.Sub(startedAt) < visibleWithin)
	})
}
