package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/reclaim"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// returnsPerTurn bounds the requeued jobs that are let start in one turn, so that no new warning waits long for them.
const returnsPerTurn = 100

const reclaimReason = "EC2 takes the instance of one of its nodes"

// ReclaimSlurm is what the rules of package reclaim ask of slurmctld.
type ReclaimSlurm interface {
	Runs(context.Context, []slurm.JobKey) ([]slurm.Run, error)
	NoKill(context.Context, []slurm.Run) (map[slurm.JobKey]bool, error)
	Dependants(context.Context, []slurm.Job) (map[slurm.JobKey][]slurm.Dependant, error)
	Signal(ctx context.Context, job slurm.Job, signal string) error
	RequeueAll(context.Context, []lifecycle.JobID) error
	Revive(context.Context, lifecycle.JobID) error
	Unwedge(context.Context, lifecycle.JobID) error
	Hold(context.Context, lifecycle.JobID) error
	Release(context.Context, lifecycle.JobID) error
}

// reclaiming is the agent's state for package reclaim, besides what it stores.
type reclaiming struct {
	cloudClock reclaim.Clock
	// followAt is when the reclaimed jobs are next read.
	followAt time.Time
}

// hearOfReclaim takes in what a desire says of its instance, and puts its time of reclaim on the head node's clock.
func (a *agent) hearOfReclaim(desire *events.Desire) {
	a.cloudClock.Hear(desire.At, a.host.Now())
	if !desire.ReclaimAt.IsZero() {
		desire.ReclaimAt = storable(a.cloudClock.Local(desire.ReclaimAt))
	}
	if desire.Instance != "" && desire.InstanceGone && !desire.InstanceShuttingDown {
		a.Reclaimed.NoteEnded(desire.Instance)
	}
}

// findReclaimed begins to follow the jobs of the nodes whose instances EC2 has warned of, or have gone.
func (a *agent) findReclaimed(ctx context.Context, warned, lost []lifecycle.NodeName) error {
	if len(warned)+len(lost) == 0 {
		return nil
	}
	now := storable(a.host.Now())
	notices := map[lifecycle.NodeName]reclaim.Notice{}
	for _, name := range warned {
		notices[name] = reclaim.Notice{At: a.desires[name].ReclaimAt, Signal: a.reclaimsOf(name).Signal()}
	}
	for _, name := range lost {
		notices[name] = reclaim.Loss(a.desires[name], now)
	}
	jobs, err := a.Slurm.PlacedJobs(ctx, slices.Concat(warned, lost))
	a.Reclaimed.Find(jobs, notices, now)
	a.followAt = time.Time{}
	return err
}

// reclaimsOf gives the defaults for a node whose pool has left its policy.
func (a *agent) reclaimsOf(name lifecycle.NodeName) policy.Reclaims {
	n := a.Nodes[name]
	if partition := a.partitions[n.Partition]; partition != nil {
		pool, _ := partition.Policy.Pool(n.Pool)
		return pool.Reclaims
	}
	return policy.Reclaims{}
}

// reclaimStep is one job's reading, and what to do about it.
type reclaimStep struct {
	key slurm.JobKey
	in  reclaim.Input
	// before is the record as it was before this step.
	before reclaim.Job
	reclaim.Action
}

// followReclaimed takes one step for each reclaimed job.
func (a *agent) followReclaimed(ctx context.Context) error {
	if len(a.Reclaimed)+len(a.HeldDependants) == 0 || a.host.Now().Before(a.followAt) {
		return nil
	}
	steps, err := a.readReclaimed(ctx)
	if err != nil {
		return err
	}
	a.followAt = a.host.Now().Add(readReclaimedEvery)
	guarded := map[lifecycle.JobID]slurm.Dependant{}
	for i := range steps {
		s := &steps[i]
		job := a.Reclaimed[s.key]
		s.before = job
		s.Action = job.Step(&s.in)
		a.Reclaimed[s.key] = job
		if s.Counts {
			a.noteReclaimed(s.key, job)
		}
		for _, dependant := range s.in.Dependants {
			if s.GuardsDependants {
				guarded[dependant.ID] = dependant
			}
		}
	}
	unheld, guardErr := a.guardDependants(ctx, guarded)
	errs := []error{guardErr, a.saveIfPossible(), a.requeueReclaimed(ctx, steps)}
	var returning []reclaimStep
	for _, s := range steps {
		couldEndJob := s.Do == reclaim.Signal || s.Do == reclaim.Unwedge
		unguarded := s.GuardsDependants && slices.ContainsFunc(s.in.Dependants, func(d slurm.Dependant) bool { return unheld[d.ID] })
		switch {
		case couldEndJob && unguarded:
			a.retract(s.key, s.before)
		case s.Do != reclaim.Return:
			errs = append(errs, a.carryOut(ctx, &s))
		case a.mayStart(s.key) && len(returning) < returnsPerTurn:
			returning = append(returning, s)
		}
	}
	errs = append(errs, a.returnReclaimed(ctx, returning), a.releaseDependants(ctx, guarded))
	return errors.Join(append(errs, a.saveIfPossible())...)
}

// retract takes an action out of a job's record once it is certain that it never reached the job.
func (a *agent) retract(key slurm.JobKey, before reclaim.Job) {
	job := a.Reclaimed[key]
	job.Told, job.Restarts = before.Told, before.Restarts
	a.Reclaimed[key] = job
}

// noteReclaimed runs once for each run of a job that the end of an instance sends back to the queue.
func (a *agent) noteReclaimed(key slurm.JobKey, job reclaim.Job) {
	a.Log.Info("a job loses its run", "job", key, "nodes", slices.Sorted(maps.Keys(job.Notices)), "warned", job.Warned())
	if job.Warned() {
		a.Tallies.Count(key)
		delete(a.steering.Ready, key)
	}
}

func (a *agent) readReclaimed(ctx context.Context) (steps []reclaimStep, _ error) {
	keys := slices.Sorted(maps.Keys(a.Reclaimed))
	runs, err := a.Slurm.Runs(ctx, keys)
	if err != nil {
		return nil, err
	}
	components := reclaim.Components(runs)
	var mayEnd []slurm.Job
	for _, key := range keys {
		if job := a.Reclaimed[key]; job.MayShowAsEnded(components[key]) {
			for _, run := range components[key] {
				mayEnd = append(mayEnd, run.Job)
			}
		}
	}
	var dependants map[slurm.JobKey][]slurm.Dependant
	if len(mayEnd) > 0 {
		if dependants, err = a.Slurm.Dependants(ctx, mayEnd); err != nil {
			return nil, err
		}
	}
	for _, key := range keys {
		steps = append(steps, reclaimStep{key: key, in: reclaim.Input{
			Components: components[key], Dependants: dependants[key], RequeueDelay: a.rules.RequeueDelay, Now: a.host.Now(),
		}})
	}
	a.sortReclaimed(ctx, steps)
	return steps, nil
}

// sortReclaimed finds out which jobs have --no-kill. Without an answer, they soon count as ordinary jobs.
func (a *agent) sortReclaimed(ctx context.Context, steps []reclaimStep) {
	var unsorted []slurm.Run
	for _, s := range steps {
		if job := a.Reclaimed[s.key]; job.Phase(&s.in) == reclaim.Unsorted {
			unsorted = append(unsorted, s.in.Components...)
		}
	}
	if len(unsorted) == 0 {
		return
	}
	noKill, err := a.Slurm.NoKill(ctx, unsorted)
	if err != nil {
		a.Log.Warn("can't tell whether a job has --no-kill", "job", unsorted[0].ID, "error", err)
	}
	for key, components := range reclaim.Components(unsorted) {
		job := a.Reclaimed[key]
		job.Sort(components, noKill)
		a.Reclaimed[key] = job
	}
}

func (a *agent) requeueReclaimed(ctx context.Context, steps []reclaimStep) error {
	var ids []lifecycle.JobID
	for _, s := range steps {
		if s.Do == reclaim.Requeue {
			a.Log.Info("requeueing", "job", s.key, "reason", reclaimReason)
			ids = append(ids, s.in.Components[0].WholeID())
		}
	}
	return a.Slurm.RequeueAll(ctx, ids)
}

// carryOut leaves a record as it is if Slurm refuses, so that the next reading decides again.
func (a *agent) carryOut(ctx context.Context, s *reclaimStep) error {
	log := a.Log.With("job", s.key, "reason", reclaimReason)
	switch s.Do {
	case reclaim.Wait, reclaim.Requeue, reclaim.Return: // Requeues and returns are done together.
	case reclaim.Signal:
		log.Info("signalling", "signal", s.Signal)
		if err := a.Slurm.Signal(ctx, s.in.Components[0].Job, s.Signal); errors.Is(err, slurm.ErrEnded) {
			a.retract(s.key, s.before) // It has finished by itself, and mustn't be revived.
			return nil
		} else if err != nil {
			return err
		}
		job := a.Reclaimed[s.key]
		job.Told = reclaim.Signalled
		a.Reclaimed[s.key] = job
	case reclaim.Revive:
		log.Info("requeueing", "ended_as", s.in.Components[0].State)
		return a.Slurm.Revive(ctx, s.in.Components[0].WholeID())
	case reclaim.Unwedge:
		log.Info("requeueing again, since Slurm left the requeue unfinished")
		return a.Slurm.Unwedge(ctx, s.in.Components[0].WholeID())
	case reclaim.Forget:
		delete(a.Reclaimed, s.key)
	}
	return nil
}

// returnReclaimed gives the jobs their places in the queue before it lets any of them start.
func (a *agent) returnReclaimed(ctx context.Context, steps []reclaimStep) error {
	if len(steps) == 0 {
		return nil
	}
	ids := map[slurm.JobKey]lifecycle.JobID{}
	for _, s := range steps {
		ids[s.key] = s.in.Components[0].WholeID()
	}
	for range 2 { // Slurm 22.05 shows what priority a job has lost only after an update.
		requests, err := a.Slurm.Requests(ctx, slices.Sorted(maps.Keys(ids)))
		if err != nil {
			return err
		}
		reentries := map[lifecycle.JobID]slurm.Reentry{}
		for _, request := range requests {
			id, returns := ids[request.Key]
			if !returns {
				continue // It is another task of an array, or another component.
			}
			if reentry, changes := a.placer.Return(request, a.Reclaimed[request.Key].Priority, a.host.Now()); changes {
				reentries[id] = reentry
			}
		}
		if err := a.giveFavours(ctx, reentries); err != nil {
			a.Log.Warn("Slurm refused to give a reclaimed job its place back", "error", err)
		}
	}
	var errs []error
	for _, s := range steps {
		a.Log.Info("skipping the requeue delay", "job", s.key, "reason", "its last run is over")
		if err := a.Slurm.StartNow(ctx, ids[s.key]); err != nil {
			errs = append(errs, err)
			continue
		}
		delete(a.Reclaimed, s.key)
	}
	return errors.Join(errs...)
}

// guardDependants holds the jobs that mustn't see another end. It stores them first, and leaves out those that others have held.
func (a *agent) guardDependants(ctx context.Context, guarded map[lifecycle.JobID]slurm.Dependant) (unheld map[lifecycle.JobID]bool, _ error) {
	var toHold []lifecycle.JobID
	for _, id := range slices.Sorted(maps.Keys(guarded)) {
		if !guarded[id].Held {
			toHold = append(toHold, id)
		}
	}
	if len(toHold) == 0 {
		return nil, nil
	}
	a.HeldDependants = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.HeldDependants, toHold))))
	errs := []error{a.saveIfPossible()}
	unheld = map[lifecycle.JobID]bool{}
	for _, id := range toHold {
		a.Log.Info("holding", "job", id, "reason", "it depends on a job that is about to be requeued")
		err := a.Slurm.Hold(ctx, id)
		unheld[id], errs = err != nil, append(errs, err)
	}
	return unheld, errors.Join(errs...)
}

func (a *agent) releaseDependants(ctx context.Context, guarded map[lifecycle.JobID]slurm.Dependant) error {
	var errs []error
	a.HeldDependants = slices.DeleteFunc(slices.Clone(a.HeldDependants), func(id lifecycle.JobID) bool {
		if _, still := guarded[id]; still {
			return false
		}
		a.Log.Info("releasing", "job", id, "reason", "the job that it depends on has been dealt with")
		err := a.Slurm.Release(ctx, id)
		errs = append(errs, err)
		return err == nil
	})
	return errors.Join(errs...)
}
