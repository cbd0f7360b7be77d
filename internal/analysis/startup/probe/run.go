package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Slurm is what a probe asks of Slurm. Cancel ends the jobs that Submit made, and no others.
type Slurm interface {
	Nodes(context.Context) ([]slurm.Node, error)
	Jobs(context.Context, []slurm.JobKey) ([]slurm.Job, error)
	Submit(partition string, node lifecycle.NodeName) (slurm.JobKey, error)
	Cancel() error
}

// Store is where a probe follows its wakes.
type Store interface {
	startup.Store
	Nodes(context.Context, []lifecycle.NodeName) ([]record.Node, error)
}

// Probe carries out a plan.
type Probe struct {
	Slurm    Slurm
	Store    Store
	Progress io.Writer
}

// Run returns the starts that the probe's jobs caused, even with an error. It leaves no job behind.
func (p Probe) Run(ctx context.Context, plan Plan) ([]lifecycle.Lifecycle, error) {
	r := &run{Probe: p, began: time.Now(), targets: slices.Clone(plan.Targets), latest: make([]*trial, len(plan.Targets))}
	err := r.follow(ctx)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		r.log("cancelling the probe's jobs; nodes that it woke are released at their idle_timeout")
	}
	// An sbatch that failed may have made its job all the same.
	if err != nil || len(r.submitErrors) > 0 {
		err = errors.Join(err, p.Slurm.Cancel())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	starts, readErr := startup.ReadPeriod(ctx, p.Store, startup.Period{Since: r.began.Add(-time.Minute)}, time.Now())
	starts = slices.DeleteFunc(starts, func(l lifecycle.Lifecycle) bool {
		return !slices.ContainsFunc(r.trials, func(t *trial) bool { return t.owns(&l) })
	})
	if err = errors.Join(err, readErr); err != nil {
		return starts, err
	}
	if timed := startup.NewReport(starts).Summary.Timed; timed < plan.Nodes {
		err = fmt.Errorf("only %d of the probe's %s woke a node and started", timed, text.Count(plan.Nodes, "job"))
	}
	return starts, errors.Join(append(r.submitErrors, err)...)
}

type run struct {
	Probe
	began time.Time
	// targets count down the jobs still to submit. latest has each target's last trial.
	targets      []Target
	latest       []*trial
	trials       []*trial
	submitErrors []error
}

func (r *run) follow(ctx context.Context) error {
	const pollEvery, mostMisses = time.Second, 10
	for misses := 0; ; {
		err := r.poll(ctx)
		if err == nil {
			err = r.submit(ctx)
		}
		misses++
		switch {
		case err == nil:
			misses = 0
		case misses == mostMisses || ctx.Err() != nil:
			return err
		case misses == 1:
			r.log("trying again: " + err.Error())
		}
		if !slices.ContainsFunc(r.targets, func(t Target) bool { return t.Count > 0 }) &&
			!slices.ContainsFunc(r.trials, func(t *trial) bool { return !t.done(time.Now()) }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// submit sends each pool's next job once its previous one has launched. Jobs sent together would share a
// launch, and so give only one independent measurement.
func (r *run) submit(ctx context.Context) error {
	var asleep map[lifecycle.NodeName]bool
	for i := range r.targets {
		t := &r.targets[i]
		launching := r.latest[i] != nil && !r.latest[i].launched(time.Now())
		if t.Count == 0 || launching {
			continue
		}
		if asleep == nil {
			nodes, err := r.Slurm.Nodes(ctx)
			if err != nil {
				return err
			}
			asleep = sleeping(nodes)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		next, err := r.submitTo(t, asleep)
		if err != nil {
			err = fmt.Errorf("partition %s, pool %s: %w", t.Partition, t.Pool, err)
			r.log(err.Error())
			t.Count, r.submitErrors = 0, append(r.submitErrors, errors.New(text.Printable(err.Error())))
			continue
		}
		r.latest[i], r.trials = next, append(r.trials, next)
		r.log(fmt.Sprintf("%s  job %s  submitted", next.node, next.job))
	}
	return nil
}

func (r *run) submitTo(t *Target, asleep map[lifecycle.NodeName]bool) (*trial, error) {
	i := slices.IndexFunc(t.names, func(name lifecycle.NodeName) bool { return asleep[name] })
	if i < 0 {
		return nil, errors.New("no node is asleep any more")
	}
	next := &trial{node: t.names[i], submittedAt: time.Now()}
	t.names, t.Count = t.names[i+1:], t.Count-1
	var err error
	next.job, err = r.Slurm.Submit(t.Partition, next.node)
	return next, err
}

// poll updates the unfinished trials, and prints what changed.
func (r *run) poll(ctx context.Context) error {
	open := slices.DeleteFunc(slices.Clone(r.trials), func(t *trial) bool { return t.done(time.Now()) })
	keys, names := make([]slurm.JobKey, len(open)), make([]lifecycle.NodeName, len(open))
	for i, t := range open {
		keys[i], names[i] = t.job, t.node
	}
	jobs, jobsErr := r.Slurm.Jobs(ctx, keys)
	records, recordsErr := r.Store.Nodes(ctx, names)
	if err := errors.Join(jobsErr, recordsErr); err != nil {
		return err
	}
	states, wakes := map[slurm.JobKey]slurm.JobState{}, map[lifecycle.NodeName][]record.Wake{}
	for _, job := range jobs {
		states[job.Key] = job.State
	}
	for _, n := range records {
		wakes[n.Name] = n.Wakes()
	}
	for _, t := range open {
		t.observe(states[t.job], time.Now())
		for _, w := range wakes[t.node] {
			if t.owns(&w.Lifecycle) {
				t.wake = w.Lifecycle
			}
		}
		if progress := t.progress(); progress != t.logged {
			t.logged = progress
			r.log(fmt.Sprintf("%s  job %s  %s", t.node, t.job, progress))
		}
	}
	return nil
}

func (r *run) log(out string) {
	fmt.Fprintf(r.Progress, "%4.0f s  %s\n", time.Since(r.began).Seconds(), text.Printable(out))
}
