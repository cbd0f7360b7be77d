package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// killRetried is how long slurmctld keeps trying to tell a node of a job's launch
// or eviction. A new slurmd there would begin a run that Slurm has given up, or
// kill the job's next one, so the fence stays up.
const killRetried = 12 * time.Second

// move takes one step for each node that isn't where the cloud wants it, with
// one scontrol call for all that need the same.
func (a *agent) move(ctx context.Context, nodes map[lifecycle.NodeName]slurm.Node) (moved bool, err error) {
	updates := map[slurm.Update][]lifecycle.NodeName{}
	next := map[lifecycle.NodeName]tracked{}
	var evicting, interrupted []lifecycle.NodeName
	reposes, gated := a.reposes(nodes), true
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n, t, desire := nodes[name], a.Nodes[name], a.desires[name]
		if t.Power.Released() && a.host.Now().Sub(t.EvictedAt).Abs() < killRetried {
			desire.InstanceGone = false
		}
		if desire.IfRequeueable && t.Hold.By != events.HeldByNodewake && a.queueReadAt.Before(a.lookedAt) {
			desire = events.Desire{} // A job that would die of it may have come since the queue was read.
		}
		m := steer(t, n, desire, reposes[name])
		switch {
		case m.finish:
			a.Log.Info("wake is over", "node", name, "wake", t.Wake, "reason", desire.Reason)
			t = withoutWake(t)
			t.LeftFenced = t.Power == events.PoweringDown
			if t.Hold.By == events.HeldByNodewake {
				t.Hold = events.Hold{}
			}
			next[name] = t
			delete(a.desires, name)
		case m.warn:
			interrupted = append(interrupted, name)
		case m.update.State == slurm.SetPowerDown:
			t.PowerDownSent = true
			next[name] = t
		case m.update.State == slurm.SetDown && t.Busy:
			t.EvictedAt = a.host.Now()
			next[name] = t
		case m.update.State == slurm.SetDrain && t.Power == events.PoweringUp && !desire.KeepsHold:
			evicting = append(evicting, name)
			if t.Busy {
				t.EvictedAt = a.host.Now()
				next[name] = t
			}
		}
		if m.update.State != "" && t.Wake != "" {
			a.Log.Info("setting "+string(m.update.State), "node", name, "wake", t.Wake, "reason", desire.Reason)
		}
		if m.update != (slurm.Update{}) {
			updates[m.update] = append(updates[m.update], name)
			gated = gated && t.Wake != ""
		}
	}
	if gated {
		a.noteFollowed()
	}
	if len(updates)+len(next)+len(interrupted) == 0 {
		return false, nil
	}
	err = errors.Join(a.warnJobs(ctx, interrupted, next), a.noteEvicted(ctx, evicting), a.commit(next))
	return len(updates) > 0, errors.Join(err, a.update(ctx, updates))
}

// update closes sleeping nodes before it does anything else, so that a job
// which the rest requeues finds them closed. Comments come last, so that the
// other commands follow the reading as closely as they can.
func (a *agent) update(ctx context.Context, updates map[slurm.Update][]lifecycle.NodeName) error {
	var closings, others, comments []slurm.Update
	awake := func(name lifecycle.NodeName) bool { return a.Nodes[name].Wake != "" }
	for _, u := range slices.SortedFunc(maps.Keys(updates), func(x, y slurm.Update) int { return cmp.Compare(updates[x][0], updates[y][0]) }) {
		names := updates[u]
		asleep := !slices.ContainsFunc(names, awake)
		switch {
		case u.Comment != "":
			comments = append(comments, u)
		case asleep && u.State == slurm.SetDrain:
			closings = append(closings, u)
		default:
			others = append(others, u)
		}
		if asleep {
			a.Log.Info("setting "+string(u.State)+" on sleeping nodes", "count", len(names), "node", names[0], "reason", u.Reason)
		}
	}
	send := func(u slurm.Update) error { return a.Slurm.UpdateNodes(ctx, updates[u], u) }
	return errors.Join(sendAll(slices.Concat(closings, others), 1, send), sendAll(comments, a.commentsAtOnce, send))
}

// sendAll keeps to the order, and to the caller's goroutine, unless several may run at once.
func sendAll(updates []slurm.Update, atOnce int, send func(slurm.Update) error) error {
	errs := make([]error, len(updates))
	var group errgroup.Group
	group.SetLimit(max(atOnce, 1))
	for i, u := range updates {
		if atOnce <= 1 {
			errs[i] = send(u)
			continue
		}
		group.Go(func() error {
			errs[i] = send(u)
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(errs...)
}

// noteEvicted remembers the batch jobs that a drain of booting nodes will requeue.
func (a *agent) noteEvicted(ctx context.Context, nodes []lifecycle.NodeName) error {
	if len(nodes) == 0 {
		return nil
	}
	jobs, err := a.Slurm.ConfiguringJobs(ctx)
	for _, job := range jobs {
		if job.Batch && slices.ContainsFunc(job.Nodes, func(n lifecycle.NodeName) bool { return slices.Contains(nodes, n) }) {
			a.Evicted[job.Key] = job.Restarts
		}
	}
	return err
}

// releaseEvicted spares the jobs that we requeued Slurm's two-minute hold.
// They never launched, so it protects nothing.
func (a *agent) releaseEvicted(ctx context.Context, q queueView) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(a.Evicted)) {
		job, restarts := q.byKey[key], a.Evicted[key]
		if job.State == slurm.JobCompleting || job.State == slurm.JobConfiguring && job.Restarts == restarts {
			continue // Slurm sets the hold only once it has finished requeueing.
		}
		delete(a.Evicted, key)
		if job.State == slurm.JobPending && job.Restarts == restarts+1 {
			a.Log.Info("lifting the requeue hold", "job", job.ID, "reason", "its node failed before it launched")
			errs = append(errs, a.Slurm.StartNow(ctx, job.ID))
		}
	}
	return errors.Join(errs...)
}
