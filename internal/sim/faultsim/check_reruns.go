package faultsim

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

// These always hold of a job that has lost its run.
const (
	oneRunAtOnce Invariant = "a job doesn't start again while its last instance shuts down"
	noDelay      Invariant = "a reclaimed job skips the requeue delay"
)

// delayLiftedWithin is how long a job that was requeued for a spot warning may keep Slurm's delay.
const delayLiftedWithin = 10 * time.Second

// watchRerun runs as a job is about to lose its nodes.
func (w *world) watchRerun(j *model.Job) {
	if !started(j) || !j.Requeueable {
		return
	}
	warned, alive := false, true
	for _, n := range j.On {
		if n.Slurmd == nil {
			return
		}
		i := w.ec2.Instance(n.Slurmd.Instance)
		warned, alive = warned || w.checker.reclaiming[n.Slurmd.Instance], alive && !n.Slurmd.Silent
		if i != nil && i.State == record.ShuttingDown {
			w.watchShutdown(j, i)
		}
	}
	byAgent := w.checker.update == nil && !w.checker.byAdmin
	if byAgent && warned && alive {
		w.watchDelay(j)
	}
}

// watchShutdown takes it that the job's processes last for as long as the shutdown does.
func (w *world) watchShutdown(j *model.Job, i *model.Instance) {
	w.clock.After(time.Second, func() {
		switch {
		case i.State != record.ShuttingDown:
		case j.State == slurm.JobRunning:
			w.violate(oneRunAtOnce, string(i.ID), "job %d runs again, and %s is still shutting down", j.Number, i.ID)
		default:
			w.watchShutdown(j, i)
		}
	})
}

func (w *world) watchDelay(j *model.Job) {
	restarts := j.Restarts + 1
	w.clock.After(delayLiftedWithin/2, w.notifyAgent) // The real agent polls meanwhile, where this one's turns grow rare.
	w.clock.After(delayLiftedWithin, func() {
		runs, err := w.slurm.Runs(context.Background(), []slurm.JobKey{j.Shown().Key})
		rules, _ := w.slurm.PrologRules(context.Background())
		calm := w.undisturbedFor(2*delayLiftedWithin) && w.checker.slurmStartedAt.Before(w.clock.Now().Add(-delayLiftedWithin))
		if err != nil || len(runs) == 0 || j.Restarts != restarts || !calm {
			return
		}
		if runs[0].EligibleAt.Sub(runs[0].SubmittedAt) == rules.RequeueDelay {
			w.violate(noDelay, "", "job %d still waits out the delay %s after its requeue", j.Number, delayLiftedWithin)
		}
	})
}
