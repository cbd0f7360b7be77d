package simulate

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/head/reclaim"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// warnJobs hands the jobs of a node whose instance EC2 is reclaiming to the agent's rules.
// A job here saves nothing, so it ends at the first signal, whichever its pool has.
func (c *cluster) warnJobs(n *node) {
	placed, _ := c.slurm.JobsOn(context.Background(), []lifecycle.NodeName{n.Name})
	notice := reclaim.Notice{At: n.desire.ReclaimAt, Signal: policy.Reclaims{}.Signal()}
	found := reclaim.Jobs{}
	found.Find(placed, map[lifecycle.NodeName]reclaim.Notice{n.Name: notice}, c.clock.Now())
	for _, shown := range placed {
		job := found[shown.Key]
		job.Survival = reclaim.EndsWhole
		c.followReclaimed(shown.Key, &job)
	}
}

// followReclaimed carries out a job's steps until it is back in the queue.
func (c *cluster) followReclaimed(key slurm.JobKey, job *reclaim.Job) {
	ctx, id := context.Background(), lifecycle.JobID(key)
	runs, _ := c.slurm.Runs(ctx, []slurm.JobKey{key})
	rules, _ := c.slurm.PrologRules(ctx)
	action := job.Step(&reclaim.Input{Components: runs, RequeueDelay: rules.RequeueDelay, Now: c.clock.Now()})
	if action.Counts {
		c.countReclaim(runs[0].Job)
	}
	if action.Do == reclaim.Return && !c.mayStart(key) {
		action.Do = reclaim.Wait
	}
	switch action.Do {
	case reclaim.Requeue:
		c.fail(c.slurm.Requeue(ctx, id))
		c.clock.After(0, func() { c.followReclaimed(key, job) })
	case reclaim.Return:
		c.fail(c.slurm.StartNow(ctx, id))
	case reclaim.Wait:
		c.clock.After(max(time.Second, action.LookAgainAt.Sub(c.clock.Now())), func() { c.followReclaimed(key, job) })
	case reclaim.Signal, reclaim.Revive, reclaim.Unwedge, reclaim.Forget: // Every job here can be requeued, and that comes first.
	}
}
