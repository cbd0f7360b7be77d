package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// noteEvicted remembers the batch jobs that a drain of booting nodes will requeue.
func (a *agent) noteEvicted(ctx context.Context, nodes []lifecycle.NodeName) error {
	if len(nodes) == 0 {
		return nil
	}
	for _, name := range nodes {
		a.emptiedAt[name] = a.host.Now()
	}
	jobs, err := a.Slurm.ConfiguringJobs(ctx)
	evicted := func(job slurm.Job) bool {
		return job.Batch && slices.ContainsFunc(job.Nodes, func(n lifecycle.NodeName) bool { return slices.Contains(nodes, n) })
	}
	for _, job := range jobs {
		if !evicted(job) {
			continue
		}
		a.Evicted[job.Leader()] = job.Restarts
		if slices.ContainsFunc(job.Nodes, func(n lifecycle.NodeName) bool { return !slices.Contains(nodes, n) }) {
			a.outwaitKill(job) // The drained nodes stay fenced for as long, but its others don't.
		}
	}
	return errors.Join(err, a.readRequests(ctx, jobs, evicted))
}

// outwaitKill keeps a job that is about to be requeued clear of the kill that Slurm keeps sending to its
// booting nodes. One that came up meanwhile would end the job's next run. Slurm sends none while a prolog runs.
func (a *agent) outwaitKill(job slurm.Job) {
	if a.rules.KillsOnBootingNodes && !a.prologs.Waits(job.Key) {
		a.killsEndAt[job.Leader()] = a.host.Now().Add(noderules.KillRetriedFor)
	}
}

// noteEvictedUnseen finds, by their prologs, the jobs that got a node between our last reading and its drain.
func (a *agent) noteEvictedUnseen() {
	maps.DeleteFunc(a.emptiedAt, func(_ lifecycle.NodeName, at time.Time) bool { return a.since(at) > prologCallsWithin })
	for _, key := range a.prologs.WaitingFor(func(name lifecycle.NodeName) bool { return !a.emptiedAt[name].IsZero() }) {
		if _, noted := a.Evicted[key]; !noted {
			a.Evicted[key] = noderules.UnknownRestarts
		}
	}
}

// returnEvicted gives the jobs that we requeued their places back, and spares them Slurm's
// two-minute delay. jobs is a reading that has all of them that Slurm knows.
func (a *agent) returnEvicted(ctx context.Context, keys []slurm.JobKey, jobs []slurm.Job) error {
	components := map[slurm.JobKey][]slurm.Job{}
	for _, job := range jobs {
		components[job.Leader()] = append(components[job.Leader()], job)
	}
	maps.DeleteFunc(a.killsEndAt, func(_ slurm.JobKey, at time.Time) bool { return a.reached(at) })
	var requeued []slurm.JobKey
	for _, key := range keys {
		if noderules.HalfEvicted(components[key]) {
			err := a.Slurm.Requeue(ctx, components[key][0].WholeID()) // Slurm does it, and complains of the pending components.
			a.Log.Info("requeueing", "job", key, "reason", "only some of its components were requeued", "answer", err)
			continue
		}
		settled, skipDelay := noderules.AfterEvictionOfAll(components[key], a.Evicted[key])
		if skipDelay && !a.mayStart(key) {
			continue
		}
		if outwaits := skipDelay && !a.killsEndAt[key].IsZero(); settled && !outwaits {
			delete(a.Evicted, key)
		}
		if skipDelay {
			requeued = append(requeued, key)
		}
	}
	if len(requeued) == 0 {
		return nil
	}
	// Slurm 22.05 shows what priority a job has lost only after an update, hence the second pass.
	errs := []error{a.reenter(ctx, requeued, components), a.reenter(ctx, requeued, components)}
	for _, key := range requeued {
		id := components[key][0].WholeID()
		a.prologs.LetGo(key)
		if a.placer.Defers(key) || !a.killsEndAt[key].IsZero() {
			continue
		}
		a.Log.Info("skipping the requeue delay", "job", id, "reason", "it was requeued before it launched")
		errs = append(errs, a.Slurm.StartNow(ctx, id))
	}
	return errors.Join(errs...)
}

func (a *agent) reenter(ctx context.Context, keys []slurm.JobKey, components map[slurm.JobKey][]slurm.Job) error {
	requests, err := a.Slurm.Requests(ctx, keys)
	reentries := map[lifecycle.JobID]slurm.Reentry{}
	for _, request := range requests {
		if !slices.Contains(keys, request.Key) {
			continue // It is another task of an array, or another component.
		}
		reentry, changes := a.placer.Reentry(request, a.host.Now())
		if !changes {
			reentry.Nice = request.Nice
		}
		if until := a.killsEndAt[request.Key]; until.After(reentry.NotBefore) {
			reentry.NotBefore, changes = until, true
		}
		if changes {
			reentries[components[request.Key][0].WholeID()] = reentry
		}
	}
	return errors.Join(err, a.giveFavours(ctx, reentries))
}
