// Package simulate replays a job history against policies. The agent's rules and
// the planner make every decision, and the models stand for Slurm and EC2. This
// package only connects them, in a world where no message is lost or late.
package simulate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/head/noderules"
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
	// Spot is nil if EC2 never runs out of spot instances, or reclaims one.
	Spot *SpotMarket
	// IgnoreMemory is for a cluster that doesn't schedule by memory, where sacct shows a node's whole memory for each job.
	IgnoreMemory bool
	// Progress, if set, is told now and then how many jobs have started.
	Progress func(started int)

	// billsOnDemand has every instance cost its on-demand price, and no highest price refuse one.
	billsOnDemand bool
	// noShortcuts has the agent read every node, and the planner sweep, after every change. Tests compare the results.
	noShortcuts bool
	// mostWaiting, if set, replaces the stated limit on the queue.
	mostWaiting int
}

// Run is Replay. With a spot market, it also compares the result with the same jobs on-demand.
func Run(ctx context.Context, in Input) (Result, error) {
	r, err := Replay(ctx, in)
	if err == nil && in.Spot != nil {
		err = r.compareWithOnDemand(ctx, in)
	}
	return r, err
}

// Replay replays the history from its first arrival until the last elastic node is released.
func Replay(ctx context.Context, in Input) (Result, error) {
	jobs := in.History.Jobs
	if len(jobs) > 0 && jobs[len(jobs)-1].Arrival().Sub(jobs[0].Arrival()) > longestHistory {
		return Result{}, errors.New("the jobs span over 100 years; check that their times all count from the same moment")
	}
	in.Policies = in.Prices.Priced(in.Policies)
	placed, err := place(in)
	if err != nil {
		return Result{}, err
	}
	c, err := newCluster(in, placed.first)
	if err != nil {
		return Result{}, err
	}
	if placed.jobs > 0 {
		for _, p := range c.partitions {
			c.sweepAtWindows(p)
		}
		c.startStandby()
		if err := c.feed(ctx, placed); err != nil {
			return Result{}, err
		}
	}
	return c.result(placed, c.finish(ctx)), errors.Join(c.err, ctx.Err())
}

// feed submits each job at its arrival, so that the clock has only the events that are under way.
func (c *cluster) feed(ctx context.Context, placed placement) error {
	const jobsPerCheck = 4096
	c.requests, c.submissions = placed.requests, make([]submission, 0, placed.jobs)
	c.findWaiters()
	c.startForecast()
	for i, job := range c.History.Jobs {
		if i%jobsPerCheck == 0 {
			if err := errors.Join(c.err, ctx.Err()); err != nil {
				return err
			}
		}
		c.queueWaiters(job.Arrival())
		if c.requests[job.Request].skip != "" || c.waiters.isDependant(job) {
			continue
		}
		// Jobs of one moment reach the scheduler together, and share a launch.
		if at := job.Arrival(); at.After(c.clock.Now()) {
			c.clock.RunUntil(at)
		}
		c.arrive(job)
	}
	return nil
}

// finish runs on until only static, spare and never-released nodes are left, and returns the
// usage at that moment. Jobs may still be waiting then, if those nodes use up the budget.
// The replay ends there unless a start-up, a schedule or a new month lets one of those jobs start.
// With a spot market a job may never finish, so the replay also ends when its patience does.
func (c *cluster) finish(ctx context.Context) reading {
	longestWait := c.Boots.longest() + time.Hour
	for _, p := range c.pools {
		if len(p.Schedules) > 0 {
			longestWait = scheduleCycle
		}
	}
	if c.zones != nil {
		longestWait, c.finishedAt = c.patience(), c.clock.Now()
	}
	if slices.ContainsFunc(c.Policies, hasMonthlyBudget) {
		longestWait += longestMonth
	}
	var end reading
	for runs := -1; c.err == nil && ctx.Err() == nil; {
		// Finish the moment first, or the order of its events would decide where the replay ends.
		c.clock.RunUntil(c.clock.Now())
		if c.running == 0 && !c.hasElasticNode() {
			if runs != c.runs {
				end, runs = c.read(), c.runs
			}
			if c.waiting == 0 || c.clock.Since(end.at) > longestWait {
				break
			}
		} else if c.zones != nil && c.running+c.waiting > 0 && c.clock.Since(c.finishedAt) > longestWait {
			return c.read()
		}
		if !c.clock.Step() {
			break
		}
	}
	return end
}

const longestMonth = 31 * 24 * time.Hour

func hasMonthlyBudget(p policy.Partition) bool { return p.MaxMonthlyUSD > 0 }

// hasElasticNode says that some instance is yet to be released: its node is neither static nor spare, and is in a transition or has a deadline.
func (c *cluster) hasElasticNode() bool {
	elastic := func(n *node) bool {
		if n == nil || n.machine == nil || n.isSpare() || n.rules.Gating(n.pool.partition.gate, "").Static {
			return false
		}
		return n.rules.Phase() != noderules.Up || !n.due.at.IsZero() || !n.lookAgain.at.IsZero()
	}
	if elastic(c.lastElastic) {
		return true
	}
	for _, m := range c.machines {
		if elastic(m.node) {
			c.lastElastic = m.node
			return true
		}
	}
	return false
}
