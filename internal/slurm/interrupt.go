package slurm

import (
	"context"
	"slices"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// JobsOn lists the jobs that have started on any of the nodes and haven't ended.
func (c Client) JobsOn(ctx context.Context, nodes []lifecycle.NodeName) ([]Job, error) {
	wanted := map[lifecycle.NodeName]bool{}
	for _, name := range nodes {
		wanted[name] = true
	}
	jobs, err := c.jobs(ctx, "--states=RUNNING,SUSPENDED")
	return slices.DeleteFunc(jobs, func(j Job) bool {
		return j.State == JobCompleting || j.State == JobConfiguring || !slices.ContainsFunc(j.Nodes, func(n lifecycle.NodeName) bool { return wanted[n] })
	}), err
}

// Requeue sends a batch job SIGTERM, and SIGKILL after KillWait, and has it run
// again. A job that was signalled first could exit, and so never be requeued.
func (c Client) Requeue(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scontrol", "requeue", string(id))
	return err
}

// Warn sends SIGTERM to a job's script and steps, and leaves the rest to them.
func (c Client) Warn(ctx context.Context, job Job) error {
	args := []string{"--signal=TERM", string(job.ID)}
	if job.Batch {
		args = append([]string{"--full"}, args...)
	}
	_, err := c.run(ctx, "scancel", args...)
	return err
}
