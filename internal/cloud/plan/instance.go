package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// stepInstances gives each instance its owner, takes in what EC2 says of it,
// and ends those that termination owns.
func (r round) stepInstances(settled []record.Node) (steps []InstanceStep, suspects []events.Suspect) {
	next := maps.Clone(r.state.Instances)
	r.bindWarm(next)
	var start []lifecycle.InstanceID
	for _, n := range settled {
		r.bind(next, n)
		start = append(start, r.takeWarm(next, n)...)
		r.tellName(next, n)
	}
	sightings := map[lifecycle.InstanceID][]record.Sighting{}
	for _, s := range r.seen.Sightings {
		sightings[s.ID] = append(sightings[s.ID], s)
	}
	suspects = r.watchOrphans(next)
	for _, n := range settled {
		r.condemn(next, n)
	}

	for _, id := range slices.Sorted(maps.Keys(next)) {
		if next[id].Owner == "" {
			continue // Someone else's, or not bound yet.
		}
		step := InstanceStep{Instance: r.sight(next[id], r.sinceTaken(next[id], sightings[id])), Start: slices.Contains(start, id)}
		if step.Instance.Owner == record.OwnedByWarmPool {
			step = r.tendWarm(step.Instance, sightings[id])
		}
		if step.Instance.Owner == record.OwnedByTermination {
			step = r.terminate(step.Instance, sightings[id])
		}
		if step.Instance != r.state.Instances[id] {
			steps = append(steps, step)
		}
	}
	return steps, suspects
}

// bind gives each of a node's instances a record that says so.
func (r round) bind(next map[lifecycle.InstanceID]record.Instance, n record.Node) {
	for w := range wakesOf(&n) {
		attempt := r.state.Attempts[w.OpenAttempt]
		if launched, ok := share(attempt, n.Name); ok && unowned(next[launched.ID]) {
			instance := ownedBy(w, launched.ID, next[launched.ID].Meta)
			if attempt.Calls == 1 { // A replay's reply says nothing of when the launch was.
				instance.LaunchedAt = attempt.Result.At
			}
			next[launched.ID] = instance
		}
		if w.InstanceID != "" && !w.InstanceGone && (unowned(next[w.InstanceID]) || next[w.InstanceID].Owner == record.OwnedByWarmPool) {
			next[w.InstanceID] = ownedBy(w, w.InstanceID, next[w.InstanceID].Meta) // Its record was lost, or is from a backup.
		}
	}
}

// tellName lets an instance read its name once the node's comment names it. The
// comment takes one instance per wake and outlives the tables, so no second one
// can register, whatever is lost here.
func (r round) tellName(next map[lifecycle.InstanceID]record.Instance, n record.Node) {
	instance := next[n.Slurm.Instance]
	chosen := instance.Owner == record.OwnedByNode && instance.Node == n.Name && instance.ID == n.Wake.InstanceID
	if chosen && instance.Withheld && !n.Slurm.Early && !n.Slurm.Power.Released() {
		instance.Withheld, instance.NamedAt = false, r.now
		instance.ForOneNodeJob = hasOneNode(n.Slurm.Job)
		pool, _ := r.pool(n)
		instance.CPUs = pool.CPUs()
		next[instance.ID] = instance
	}
}

// hasOneNode is false for a component of a heterogeneous job, such as 27+0,
// whose count leaves out the nodes of the other components.
func hasOneNode(job events.Job) bool {
	return job.Nodes == 1 && !strings.Contains(string(job.ID), "+")
}

func ownedBy(w record.Wake, id lifecycle.InstanceID, meta record.Meta) record.Instance {
	return record.Instance{
		Meta: meta, ID: id, Owner: record.OwnedByNode, State: record.Pending, Withheld: true,
		Node: w.Node, Partition: w.Partition, Pool: w.Pool,
	}
}

// condemn hands the instances that Slurm has let go of to termination.
func (r round) condemn(next map[lifecycle.InstanceID]record.Instance, n record.Node) {
	for _, w := range r.unwanted(n) {
		if instance := next[w.InstanceID]; instance.Owner == record.OwnedByNode && instance.Node == n.Name {
			instance.Owner, instance.Reason = record.OwnedByTermination, releaseReason(w)
			next[instance.ID] = instance
		}
	}
}

// sight takes in EC2's statements. They come in any order, so a state only moves forward.
func (r round) sight(instance record.Instance, sightings []record.Sighting) record.Instance {
	order := []record.InstanceState{
		record.Pending, record.Running, record.Stopping, record.Stopped, record.ShuttingDown, record.Terminated,
	}
	for _, s := range sightings {
		instance.Address = cmp.Or(instance.Address, s.Address)
		if s.State == record.Running {
			instance.RunningAt = firstKnown(instance.RunningAt, notBefore(s.At, instance.LaunchedAt))
		}
		if s.State.Going() {
			instance.TerminatedAt = firstKnown(instance.TerminatedAt, notBefore(s.At, instance.TerminateCalledAt))
		}
		if slices.Index(order, s.State) > slices.Index(order, instance.State) {
			instance.State = s.State
		}
	}
	unlisted := r.seen.Listed && len(sightings) == 0 && r.now.Sub(instance.LaunchedAt) > visibleWithin
	if unlisted && instance.Owner == record.OwnedByTermination && !instance.TerminateCalledAt.IsZero() {
		instance.State = record.Terminated
	}
	if slices.Contains(r.seen.SpotWarnings, instance.ID) {
		instance.InterruptedAt = firstKnown(instance.InterruptedAt, r.now)
	}
	if instance.Owner == record.OwnedByNode && instance.Trouble == "" {
		instance.Trouble = r.trouble(instance)
	}
	if instance.State.Going() {
		instance.ExpiresAt = firstKnown(instance.ExpiresAt, r.now.Add(keepFinished))
	}
	return instance
}

// notBefore undoes the rounding of EC2's stamps, which are in whole seconds,
// where it would put an effect before its cause.
func notBefore(stamp, cause time.Time) time.Time {
	if stamp.Equal(cause.Truncate(time.Second)) {
		return cause
	}
	return stamp
}

func (r round) trouble(instance record.Instance) string {
	switch {
	case slices.Contains(r.seen.SpotWarnings, instance.ID):
		return "is being reclaimed by EC2"
	case instance.State.Going():
		return "was terminated from outside"
	case instance.State == record.Stopping || instance.State == record.Stopped:
		return "was stopped from outside"
	case slices.Contains(r.seen.Impaired, instance.ID):
		return "fails EC2's status checks"
	}
	return ""
}

// terminate keeps asking until EC2 shows the instance going. A listing that
// shows it alive outweighs a record that says otherwise.
func (r round) terminate(instance record.Instance, sightings []record.Sighting) InstanceStep {
	going := slices.ContainsFunc(sightings, func(s record.Sighting) bool { return s.State.Going() })
	alive := !instance.State.Going() || r.seen.Listed && len(sightings) > 0 && !going
	if !alive || r.now.Sub(instance.TerminateCalledAt) < repeatAfter {
		return InstanceStep{Instance: instance}
	}
	instance.TerminateCalledAt = r.now
	return InstanceStep{Instance: instance, Terminate: true}
}
