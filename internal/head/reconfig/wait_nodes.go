package reconfig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/shared/policy"
)

// stepWaitNodes closes the nodes that have to change, and begins a restart if one is due.
func (c *Changer) stepWaitNodes(ctx context.Context) error {
	ch, err := c.readChange(ctx)
	if err != nil {
		c.stopClosing()
		return err
	}
	if err := c.drainDeleted(ctx, ch); err != nil {
		return err
	}
	if !ch.pending() && c.runsWith(ch.have, ch.want) {
		c.markApplied(ch, waits{})
		return c.writeGres(ch.have)
	}
	sv, err := c.survey(ctx, ch)
	if err != nil {
		return err
	}
	refusal, lookups := ch.check(sv), c.CheckLookups(ctx, sv.site.Lines, ch.have.Lines, ch.want.Lines)
	if refusal == nil && errors.Is(lookups, slurmctld.ErrUnchecked) {
		return lookups // Closed nodes stay closed, or a short outage of slurmdbd would give them new jobs.
	}
	if err := errors.Join(refusal, lookups); err != nil {
		c.stopClosing()
		return err
	}
	return c.closeOrInstall(ctx, ch, ch.waits(sv), sv.site)
}

// closeOrInstall installs a new config as soon as its idle stale nodes are released. It
// installs the rest when nothing waits any more, or sooner to get reshaped nodes back.
func (c *Changer) closeOrInstall(ctx context.Context, ch change, w waits, site slurm.Site) error {
	c.retiring = ch.retiring(w)
	if c.target.closingAt.IsZero() {
		c.target.closingAt = c.Host.Now()
	}
	isNew := c.memory.Installed != ch.digest() || c.memory.Restart.Owed
	switch {
	case isNew && w.anyForRelease() && c.since(c.target.closingAt) < closingTime:
		return nil
	case isNew, w.none(), ch.restartFreesNodes(w) && c.since(c.installedAt) >= restartEvery:
		return c.install(ctx, ch, w, site)
	}
	c.markApplied(ch, w)
	return nil
}

// install begins a restart with every change that doesn't have to wait, unless the file would stay the same.
func (c *Changer) install(ctx context.Context, ch change, w waits, site slurm.Site) (err error) {
	next := ch.want
	if !w.none() {
		next, err = c.filter(ctx, ch.render(w))
		if err != nil {
			return err
		}
	}
	if c.runsWith(ch.have, next) {
		return c.markInstalled(next, ch.want, w)
	}
	if !c.needsRestart(ch.have, next) {
		if err := c.reweigh(ctx, ch.have, next); err != nil {
			return err
		}
		return c.markInstalled(next, ch.want, w)
	}
	// A deleted partition that still has jobs is in this file, and not in the wanted one.
	if err := c.CheckLookups(ctx, site.Lines, ch.have.Lines, next.Lines); err != nil {
		return err
	}
	c.restart = &restart{phase: partitionsDown, change: ch, waits: w, next: next, stillOwed: c.memory.Restart.Owed}
	return nil
}

// markInstalled records that slurmctld runs with a file.
func (c *Changer) markInstalled(file, want slurmconf.File, w waits) error {
	rest := newChange(file, want, c.target.records)
	c.setNodes(file)
	c.markApplied(rest, w)
	c.memory.Installed, c.installedAt = rest.digest(), c.Host.Now()
	return c.Agent.Save()
}

// markApplied reports the wanted config as applied, together with the rest of the change.
func (c *Changer) markApplied(rest change, w waits) {
	c.applied, c.lingering, c.target.complete = c.target.version, rest.describe(w), !rest.pending()
	c.retiring = rest.retiring(w)
}

// readChange compares the include file on disk with the wanted one.
func (c *Changer) readChange(ctx context.Context) (change, error) {
	text, err := c.Host.ReadFile(c.IncludeFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return change{}, err
	}
	have, err := slurmconf.Read(text)
	if err != nil {
		return change{}, fmt.Errorf("%s: %w", c.IncludeFile, err)
	}
	c.setNodes(have)
	if c.target.file == nil {
		policies, _ := record.InForce(c.target.records)
		if err := policy.CheckTogether(policies); err != nil {
			return change{}, err
		}
		want, err := c.filter(ctx, slurmconf.Render(policies))
		if err != nil {
			return change{}, err
		}
		c.target.file = &want
	}
	return newChange(have, *c.target.file, c.target.records), nil
}

// filter pipes a rendered file through --config-filter.
func (c *Changer) filter(ctx context.Context, rendered []byte) (slurmconf.File, error) {
	text, err := c.Filter(ctx, rendered)
	if err != nil {
		return slurmconf.File{}, err
	}
	file, err := slurmconf.Read(text)
	if err != nil {
		return file, fmt.Errorf("the filtered config: %w", err)
	}
	return file, checkOrigins(rendered, file)
}

// runsWith says whether slurmctld runs with next already.
func (c *Changer) runsWith(old, next slurmconf.File) bool {
	return bytes.Equal(old.Text, next.Text) && !c.needsRestart(old, next)
}

// needsRestart says whether only a restart can bring slurmctld to next.
func (c *Changer) needsRestart(old, next slurmconf.File) bool {
	if !slurmconf.SameButForWeights(old.Text, next.Text) || c.memory.Restart.Owed {
		return true
	}
	return next.HasGPUs() && !c.hasGresOf(next)
}

func (c *Changer) gresFile() string {
	return filepath.Join(filepath.Dir(c.IncludeFile), slurmconf.GresFile)
}

func (c *Changer) hasGresOf(file slurmconf.File) bool {
	text, _ := c.Host.ReadFile(c.gresFile())
	return bytes.Equal(text, slurmconf.Gres(file.Text))
}

// writeGres writes the gres file even if there are no GPUs, because slurmctld
// won't start if gres.conf includes a file that isn't there.
func (c *Changer) writeGres(file slurmconf.File) error {
	if c.hasGresOf(file) {
		return nil
	}
	return c.Host.WriteFile(c.gresFile(), slurmconf.Gres(file.Text))
}

// survey lists the jobs last, so that they are as fresh as possible before a restart.
func (c *Changer) survey(ctx context.Context, ch change) (sv survey, err error) {
	sv.known = c.Agent.Node
	sv.nodes, err = c.Slurm.Nodes(ctx)
	if err == nil {
		sv.states, err = c.Slurm.PartitionStates(ctx)
	}
	if err == nil {
		sv.site, err = c.Slurm.Site(ctx, c.IncludeFile)
	}
	defined := slices.Concat(sv.site.Lines, ch.have.Lines).Named("PartitionName")
	undefined := func(partition string) bool { return defined[partition] == nil }
	jobsMatter := ch.pending() || slices.ContainsFunc(slices.Collect(maps.Keys(sv.states)), undefined)
	if err != nil || !jobsMatter {
		return sv, err
	}
	sv.members, err = c.Slurm.PartitionNodes(ctx)
	if err == nil {
		sv.reservations, err = c.Slurm.Reservations(ctx)
	}
	if err == nil {
		sv.jobs, err = c.Slurm.ClaimsOfJobs(ctx)
	}
	return sv, err
}

// drainDeleted keeps new jobs out of the deleted partitions, and lets them into
// a partition that was pushed again. It leaves alone a state that an admin has set.
func (c *Changer) drainDeleted(ctx context.Context, ch change) error {
	if len(ch.deleted)+len(c.memory.Drained) == 0 {
		return nil
	}
	// A state that an interrupted restart left would be taken for an admin's.
	if err := c.FinishReopening(ctx); err != nil {
		return err
	}
	states, err := c.Slurm.PartitionStates(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Clone(c.memory.Drained) {
		if ch.isDeleted(name) {
			continue
		}
		if states[name] == slurm.PartitionDrain {
			if err := c.Slurm.SetPartitionState(ctx, name, slurm.PartitionUp); err != nil {
				return err
			}
		}
		c.memory.Drained = slices.DeleteFunc(c.memory.Drained, func(drained string) bool { return drained == name })
	}
	var up []string
	for _, p := range ch.deleted {
		if states[p.Name] == slurm.PartitionUp {
			up = append(up, p.Name)
		}
	}
	c.memory.Drained = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.memory.Drained, up))))
	err = c.Agent.Save()
	for _, name := range up {
		c.log().Info("draining a partition", "partition", name, "reason", "its policy is deleted")
		err = errors.Join(err, c.Slurm.SetPartitionState(ctx, name, slurm.PartitionDrain))
	}
	return err
}
