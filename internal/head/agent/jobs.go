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
