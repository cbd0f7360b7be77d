package agent

import (
	"context"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// warnJobs signals the jobs on nodes whose instances EC2 is reclaiming, and
// requeues those that allow it. They would die within two minutes anyway.
func (a *agent) warnJobs(ctx context.Context, nodes []lifecycle.NodeName, next map[lifecycle.NodeName]tracked) error {
	if len(nodes) == 0 {
		return nil
	}
	jobs, err := a.Slurm.JobsOn(ctx, nodes)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		log := a.Log.With("job", job.ID, "reason", "EC2 is reclaiming the instance of one of its nodes")
		if job.Requeueable {
			log.Info("requeueing")
			if err = a.Slurm.Requeue(ctx, job.ID); err == nil {
				continue
			}
			log.Warn("Slurm refused the requeue", "error", err)
		}
		log.Info("signalling")
		// Trying again would signal the others twice, and this one may just have ended.
		if err := a.Slurm.Warn(ctx, job); err != nil {
			log.Warn("Slurm refused the signal", "error", err)
		}
	}
	for _, name := range nodes {
		t := a.Nodes[name]
		t.JobsWarned = true
		next[name] = t
	}
	return nil
}
