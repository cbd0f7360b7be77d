package reconfig

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

var errRolledBack = errors.New("slurmctld didn't come back with the new config, so the old one was put back")

// restart is the data of the phases PartitionsDown, Applying and Reopening.
type restart struct {
	phase  phase
	change change
	waits  waits
	// next is the file to install.
	next slurmconf.File
	// states has the partitions that Slurm had at the last check.
	states partitionStates
	// site is the admin's part of the config at that check.
	site slurm.Site
	// stillOwed says that an earlier restart was interrupted, and that this one hasn't replaced it yet.
	stillOwed bool
	// installed says that slurmctld came back with next.
	installed bool
}

// stepPartitionsDown stops jobs from starting, and then checks again that the restart harms none.
func (c *Changer) stepPartitionsDown(ctx context.Context) error {
	r := c.restart
	var sv survey
	err := c.stopLaunches(ctx)
	if err == nil {
		sv, err = c.survey(ctx, r.change)
	}
	if err == nil {
		err = errors.Join(r.change.checkReplace(r.next, r.waits, sv), r.change.checkSiteJobs(sv))
	}
	if err != nil || !r.waits.covers(r.change.waits(sv)) {
		r.phase = reopening // If a job came just now, the next step will see it.
		return err
	}
	r.phase, r.states, r.site = applying, sv.states, sv.site
	return nil
}

// stopLaunches pauses the partitions that start jobs. A launch that is on its way
// when slurmctld stops is lost, and its job shows as running.
func (c *Changer) stopLaunches(ctx context.Context) error {
	if err := c.FinishReopening(ctx); err != nil {
		return err
	}
	states, err := c.Slurm.PartitionStates(ctx)
	if err != nil {
		return err
	}
	if err := c.saveRestart(UnfinishedRestart{Owed: true, Reopen: states}); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		paused := states[name].Paused()
		if paused == states[name] {
			continue
		}
		if err := c.Slurm.SetPartitionState(ctx, name, paused); err != nil {
			return err
		}
	}
	// A stopping slurmctld ends the waiting prologs, and each exit launches a job whose nodes are up. So they go first.
	prologs := c.Agent.LetPrologsGo()
	c.Host.Sleep(slurm.LaunchesLand + time.Duration(prologs)*prologExit)
	return c.Agent.PrepareNodes(ctx)
}

// stepApplying restarts slurmctld with the next file, or failing that with the old one.
// From 24.11 the restart is a reconfigure, which ends the same jobs and so needs the same guards.
func (c *Changer) stepApplying(ctx context.Context) error {
	r := c.restart
	for _, name := range slices.Sorted(maps.Keys(r.change.have.Partitions)) {
		if r.states[name] == "" || r.next.HasPartition(name) || name == slurmconf.Placeholder {
			continue
		}
		if err := c.Slurm.DeletePartition(ctx, name); err != nil {
			c.restart = nil // FinishReopening does the rest.
			return err
		}
	}
	c.Agent.NoteRestart()
	err := c.restartWith(ctx, r.change.have, r.next)
	if err != nil && ctx.Err() == nil {
		err = errors.Join(errRolledBack, err, c.restartWith(ctx, r.next, r.change.have))
	}
	r.phase, r.stillOwed, r.installed = reopening, false, err == nil
	if ctx.Err() != nil {
		c.restart = nil // The next agent's FinishReopening does the rest.
	}
	return err
}

// restartWith writes the partitions' states into the file for the restart. slurmctld
// forgets them, and a job could otherwise start in a partition that an admin has set down.
func (c *Changer) restartWith(ctx context.Context, last, file slurmconf.File) error {
	c.log().Info("restarting slurmctld", "reason", "its nodes or partitions changed")
	if err := c.writeGres(file); err != nil {
		return err
	}
	if err := c.Host.WriteFile(c.IncludeFile, withStates(file, c.memory.Restart.Reopen)); err != nil {
		return err
	}
	var err error
	if c.restart.site.SavesPartitions {
		err = c.restartOverSavedPartitions(ctx, last, file)
	} else {
		err = c.restartAndAwait(ctx)
	}
	if err != nil {
		return err
	}
	return c.Host.WriteFile(c.IncludeFile, file.Text)
}

func withStates(file slurmconf.File, states partitionStates) []byte {
	var edits []conffile.Edit
	for _, line := range file.Lines {
		if state := states[line.Get("PartitionName")]; state != "" && state != slurm.PartitionUp {
			edits = append(edits, line.Set("State", string(state)))
		}
	}
	return conffile.Apply(file.Text, edits)
}

func (c *Changer) restartAndAwait(ctx context.Context) error {
	if err := c.RestartSlurmctld(ctx); err != nil {
		return err
	}
	for began := c.Host.Now(); ; c.Host.Sleep(answerPoll) {
		_, err := c.Slurm.PartitionStates(ctx)
		if err == nil || ctx.Err() != nil || c.since(began) > answerWithin {
			return err
		}
	}
}

// stepReopening gives the partitions their states back, and records a successful install.
func (c *Changer) stepReopening(ctx context.Context) error {
	r := c.restart
	defer func() { c.restart = nil }()
	if err := c.reopen(ctx, r.stillOwed); err != nil || !r.installed {
		return err
	}
	return c.markInstalled(r.next, r.change.want, r.waits)
}

// FinishReopening reopens the partitions that a crash or an error left down. The agent
// calls it on every turn, even before it has the policies. The restart stays owed.
func (c *Changer) FinishReopening(ctx context.Context) error {
	if len(c.memory.Restart.Reopen) == 0 {
		return nil
	}
	return c.reopen(ctx, true)
}

func (c *Changer) reopen(ctx context.Context, stillOwed bool) error {
	if !c.memory.Restart.Owed {
		return nil // The restart was called off before any partition was set down.
	}
	// The other pools mustn't stay down for this. The agent tries again in each turn, and closes what is unguarded.
	if err := c.Agent.GuardNodes(ctx); err != nil {
		c.log().Error("a Capacity Block's nodes have no reservation yet", "error", err)
	}
	if err := slurm.RestoreStates(ctx, c.Slurm, c.memory.Restart.Reopen); err != nil {
		return err
	}
	// A new slurmctld leaves its queue alone for 30 s, and its saved nodes and partitions for 5 minutes.
	// A backup takes both from there, and exits if a partition has a node that is gone.
	// This comes after the states, or a job could start in a partition that an admin has set down.
	if err := c.Slurm.SaveAndSchedule(ctx); err != nil {
		c.log().Error("slurmctld may not have saved its new nodes for a backup controller; run scontrol reconfigure", "error", err)
	}
	return c.saveRestart(UnfinishedRestart{Owed: stillOwed})
}
