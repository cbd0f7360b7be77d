package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// watchQueue follows the jobs that wake nodes or wait for them.
func (a *agent) watchQueue(ctx context.Context, now time.Time, shown shownNodes, next nodeMap) error {
	if !a.queueIsDue(now, next) {
		return nil
	}
	began := a.host.Now()
	a.noteEvictedUnseen()
	jobs, err := a.readQueue(ctx, next)
	if err != nil {
		a.prologs.LetAllGo() // A waiting prolog might be delaying a requeue.
		a.queueMissedAt = cmp.Or(a.queueMissedAt, began)
		for name, n := range next {
			n.MissQueue(a.since(a.queueMissedAt))
			next[name] = n
		}
		return err
	}
	a.queueMissedAt = time.Time{}
	a.queueReadAt, now = began, storable(a.host.Now())
	q := noderules.NewQueue(jobs, a.prologs.CheckJobs(jobs, began), func(name lifecycle.NodeName) bool { return next[name].Instance != "" })
	a.sharing, a.configuring = noderules.SharingNodes(jobs), configuringNodes(jobs)
	reclaims := a.Tallies.Waiting(a.steering.Wakes, jobs)
	var started lifecycle.JobID
	for name, n := range next {
		if !n.WatchesQueue() {
			continue
		}
		reclaims.Apply(&n)
		n.ObserveShortage(a.desires[name])
		if n.ObserveQueue(q, now) {
			started = max(started, n.Job.ID)
		}
		next[name] = n
	}
	// Slurm saves neither a registration nor the launch that follows. After a
	// crash it would take the node for booting, and launch the job again.
	if started != "" {
		if err := a.Slurm.SaveState(ctx, started); err != nil {
			a.Log.Warn("slurmctld didn't save its state", "job", started, "error", err)
		}
	}
	placeErr := a.place(ctx, jobs, shown, next)
	noderules.FormFleets(next, q)
	return errors.Join(placeErr, a.returnEvicted(ctx, slices.Sorted(maps.Keys(a.Evicted)), jobs))
}

func (a *agent) queueIsDue(now time.Time, next nodeMap) bool {
	needed, due := a.prologs.NeedsQueue()
	// While nodes only boot, their jobs stay as they are until there is a sign.
	stale := a.jobsChangedSince(a.queueReadAt) || a.since(a.queueReadAt) >= relistBootingEvery
	for name, n := range next {
		if n.WatchesQueue() {
			needed = true
			due = due || n.NeedsQueueNow(a.Nodes[name].Wake, a.desires[name], now)
			stale = stale || n.LacksInstance() || n.Hold.By != "" || a.wakerMovesOn(&n, next)
		}
	}
	wanted := (needed && stale) || len(a.Evicted) > 0
	return due || (wanted && a.reached(a.queueReadAt.Add(readQueueEvery)))
}

func configuringNodes(jobs []slurm.Job) map[slurm.JobKey][]lifecycle.NodeName {
	nodes := map[slurm.JobKey][]lifecycle.NodeName{}
	for _, job := range jobs {
		if job.State == slurm.JobConfiguring {
			nodes[job.Key] = job.Nodes
		}
	}
	return nodes
}

// wakerMovesOn says that the job which woke a node waits for none of ours any more. It is about to start or to leave, and neither brings news.
func (a *agent) wakerMovesOn(n *noderules.Node, nodes nodeMap) bool {
	notUp := func(name lifecycle.NodeName) bool {
		other, ours := nodes[name]
		return ours && other.Power != events.PoweredUp
	}
	return n.Waker.Key != "" && !slices.ContainsFunc(a.configuring[n.Waker.Key], notUp)
}

// readQueue lists the configuring jobs, and the evicted and waking jobs that have moved on.
func (a *agent) readQueue(ctx context.Context, nodes nodeMap) ([]slurm.Job, error) {
	jobs, err := a.Slurm.ConfiguringJobs(ctx)
	if err != nil {
		return nil, err
	}
	rest := maps.Clone(a.Evicted)
	for _, n := range nodes {
		if n.Waker.Key != "" {
			rest[n.Waker.Key] = n.Waker.Restarts
		}
	}
	for _, job := range jobs {
		delete(rest, job.Key)
	}
	for _, job := range jobs {
		if job.Heterogeneous() { // A component whose nodes are up isn't configuring.
			rest[job.Leader()] = job.Restarts
		}
	}
	if len(rest) == 0 {
		return jobs, nil
	}
	others, err := a.Slurm.Jobs(ctx, slices.Sorted(maps.Keys(rest)))
	listed := map[slurm.JobKey]bool{}
	for _, job := range jobs {
		listed[job.Key] = true
	}
	return append(jobs, slices.DeleteFunc(others, func(job slurm.Job) bool { return listed[job.Key] })...), err
}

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
			err = errors.Join(err, a.Slurm.Reenter(ctx, components[request.Key][0].WholeID(), reentry))
		}
	}
	return err
}
