// Package simulate replays a job history against policies. The production
// planner makes every decision, and the models stand for Slurm and EC2. What is
// here is the wiring between them, in a world where nothing is lost or late.
package simulate

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	// scheduleCycle is longer than any schedule takes to come round.
	scheduleCycle = 8 * 24 * time.Hour
	// longestHistory keeps the virtual clock from overflowing.
	longestHistory = 100 * 365 * 24 * time.Hour
)

// Input is one replay. Run changes none of it, so replays may share its parts.
type Input struct {
	Policies []policy.Partition
	History  jobhistory.History
	Boots    Boots
	Prices   cost.Prices
	// IgnoreMemory is for a cluster that doesn't schedule by memory, where sacct shows a node's whole memory for each job.
	IgnoreMemory bool
	// Progress, if set, hears now and then how many jobs have started.
	Progress func(started int)

	everyRound bool
}

// Run replays the history from its first arrival until the last elastic node is released.
func Run(ctx context.Context, in Input) (Result, error) {
	jobs := in.History.Jobs
	if len(jobs) > 0 && jobs[len(jobs)-1].Arrival().Sub(jobs[0].Arrival()) > longestHistory {
		return Result{}, errors.New("the jobs span over 100 years; check that their times all count from the same moment")
	}
	placed, err := place(in)
	if err != nil {
		return Result{}, err
	}
	c, err := newCluster(in, placed.first)
	if err != nil {
		return Result{}, err
	}
	if placed.jobs > 0 {
		c.open()
		if err := c.feed(ctx, placed); err != nil {
			return Result{}, err
		}
	}
	return c.result(placed, c.finish(ctx)), errors.Join(c.err, ctx.Err())
}

// feed submits each job at its arrival, so the clock holds only what is under way.
func (c *cluster) feed(ctx context.Context, placed placement) error {
	const jobsPerCheck = 4096
	c.requests, c.submissions = placed.requests, make([]submission, 0, placed.jobs)
	for i, job := range c.History.Jobs {
		if c.requests[job.Request].skip != "" {
			continue
		}
		// Jobs of one moment reach the scheduler together, and share a launch.
		if at := job.Arrival(); at.After(c.clock.Now()) {
			c.clock.RunUntil(at)
		}
		if c.arrive(job); i%jobsPerCheck == 0 {
			if err := errors.Join(c.err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish runs on until only static and never-released nodes are left. Jobs may
// then still wait, for a budget that those nodes use up. Unless a schedule
// frees some of it within a week, the replay ends where it first stood still.
func (c *cluster) finish(ctx context.Context) reading {
	patience := c.Boots.longest() + time.Hour
	for _, p := range c.pools {
		if len(p.Schedules) > 0 {
			patience = scheduleCycle
		}
	}
	var still reading
	for waiting := -1; c.err == nil && ctx.Err() == nil; {
		// Finish the moment first, or the order of its events would decide where the replay ends.
		c.clock.RunUntil(c.clock.Now())
		if c.running == 0 && !c.hasElasticNode() {
			if waiting != c.waiting {
				still, waiting = c.read(), c.waiting
			}
			if waiting == 0 || c.clock.Since(still.at) > patience {
				break
			}
		}
		if !c.clock.Step() {
			break
		}
	}
	return still
}
