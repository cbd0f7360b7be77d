package reconfig

import (
	"context"
	"errors"
	"log/slog"
)

// phase is how far the change to the wanted config has got. It is never stored on disk.
type phase string

const (
	// settled: Slurm runs with the policies, and nothing is left to change.
	settled phase = "settled"
	// waitNodes: the nodes that have to change are closed, and no restart is due yet.
	waitNodes phase = "wait-nodes"
	// partitionsDown: a restart is due. No job may start, so that the jobs can be checked a last time.
	partitionsDown phase = "partitions-down"
	// applying: that check passed, and slurmctld restarts with the new file.
	applying phase = "applying"
	// reopening: the restart is over or called off, and the partitions get their states back.
	reopening phase = "reopening"
	// refused: the last step failed, or found that the config would do harm. It is tried again.
	refused phase = "refused"
	// rolledBack: slurmctld wouldn't start with the config. Only new policies, or a new agent, try again.
	rolledBack phase = "rolled-back"
)

func (c *Changer) phase() phase {
	switch {
	case c.restart != nil:
		return c.restart.phase
	case c.target.complete:
		return settled
	case errors.Is(c.target.failure, errRolledBack):
		return rolledBack
	case c.target.failure != nil:
		return refused
	}
	return waitNodes
}

// Changing says that Step has more to do for the wanted policies.
func (c *Changer) Changing() bool {
	p := c.phase()
	return p != settled && p != rolledBack
}

func (c *Changer) step(ctx context.Context) error {
	switch c.phase() {
	case waitNodes, refused:
		return c.stepWaitNodes(ctx)
	case partitionsDown:
		return c.stepPartitionsDown(ctx)
	case applying:
		return c.stepApplying(ctx)
	case reopening:
		return c.stepReopening(ctx)
	case settled, rolledBack:
	}
	return nil
}

// Step moves towards the wanted config, if a step is due. It says whether State changed.
func (c *Changer) Step(ctx context.Context) bool {
	before, began := *c.State(), c.Host.Now()
	if !c.Changing() || began.Before(c.target.nextStepAt) {
		return false
	}
	err := c.step(ctx)
	for c.restart != nil { // No job can start during a restart, so its phases run without a pause.
		err = errors.Join(err, c.step(ctx))
	}
	if ctx.Err() != nil {
		return false
	}
	pause := pauseAfter(c.since(began))
	if err != nil {
		c.target.file = nil // The admin may mend the filter meanwhile.
		c.target.complete, pause = false, retryAfter
	}
	c.target.failure, c.target.nextStepAt = err, c.Host.Now().Add(pause)
	if c.phase() == rolledBack {
		c.stopClosing()
	}
	switch {
	case *c.State() == before:
		return false
	case err != nil:
		c.log().Error("config not applied", "config", c.target.version, "reason", err)
	case c.lingering != "":
		c.log().Info("config applied but for some nodes", "config", c.applied, "reason", c.lingering)
	case c.Applied():
		c.log().Info("config applied", "config", c.applied)
	}
	return true
}

func (c *Changer) log() *slog.Logger { return c.Log.With("phase", c.phase()) }
