package reconfig

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	// closingTime is how long a new config waits for the release of stale nodes
	// that have no job. One that misses the restart is out of service until the
	// next. A release takes the fence's slurm.SavedWithin, and several round
	// trips to the cloud, any of which can meet a function's cold start.
	closingTime = slurm.SavedWithin + 24*time.Second
	// restartEvery limits the restarts that return reshaped nodes to service
	// while others of their change still wait.
	restartEvery = 10 * time.Minute
)

// advance brings the include file and slurmctld as near to the policies as the jobs allow.
func (a *Changer) advance(ctx context.Context) error {
	c := &a.config
	ch, err := a.readChange(ctx)
	if err != nil {
		c.stopClosing()
		return err
	}
	if err := a.drainDeleted(ctx, ch); err != nil {
		return err
	}
	if !ch.pending() && !a.needsRestart(ch.have, ch.want) {
		a.report(ch, stays{})
		return a.writeGres(ch.have)
	}
	sc, err := a.survey(ctx, ch)
	if err != nil {
		return err
	}
	refusal, lookups := ch.check(sc), a.checkLookups(ctx, ch, ch.want, sc.site)
	if refusal == nil && errors.Is(lookups, slurmctld.ErrUnchecked) {
		return lookups // Closed nodes stay so, or a short outage of slurmdbd would give them new jobs.
	}
	if err := errors.Join(refusal, lookups); err != nil {
		c.stopClosing() // Closing nodes would get us no nearer.
		return err
	}
	s := ch.judge(sc)
	c.retire(ch.retiring(s))
	if c.closingAt.IsZero() {
		c.closingAt = a.Host.Now()
	}

	fresh := a.Installed != ch.digest() || a.Restarting != nil
	switch {
	case fresh && s.closing() && a.since(c.closingAt) < closingTime:
		return nil
	case fresh, s.none(), ch.idlesNodes(s) && a.since(c.installedAt) >= restartEvery:
		return a.install(ctx, ch, s, sc.site)
	}
	a.report(ch, s)
	return nil
}

// report has the wanted config count as applied, with what is left of the change.
func (a *Changer) report(ch change, s stays) {
	c := &a.config
	c.applied, c.lingering, c.settled = c.wanted, ch.lingering(s), !ch.pending()
	c.retire(ch.retiring(s))
}

func (a *Changer) readChange(ctx context.Context) (change, error) {
	c := &a.config
	text, err := a.Host.ReadFile(a.IncludeFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return change{}, err
	}
	have, err := readIncludeFile(text)
	if err != nil {
		return change{}, fmt.Errorf("%s: %w", a.IncludeFile, err)
	}
	c.claim(have)
	if c.filtered == nil {
		policies, _ := record.InForce(c.records)
		if err := policy.CheckTogether(policies); err != nil {
			return change{}, err
		}
		want, err := a.filtered(ctx, slurmconf.Render(policies))
		if err != nil {
			return change{}, err
		}
		c.filtered = &want
	}
	return newChange(have, *c.filtered, c.records), nil
}

func (a *Changer) filtered(ctx context.Context, text []byte) (includeFile, error) {
	text, err := a.Filter(ctx, text)
	if err != nil {
		return includeFile{}, err
	}
	file, err := readIncludeFile(text)
	if err != nil {
		return file, fmt.Errorf("the filtered config: %w", err)
	}
	return file, nil
}

// digest stays the same over a push of what applies live, which must cause no restart.
func (c change) digest() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(slices.Concat(c.have.text, c.want.text)))
}

// install restarts slurmctld with all but what stays, unless that changes nothing.
func (a *Changer) install(ctx context.Context, ch change, s stays, site slurm.Site) (err error) {
	next := ch.want
	if !s.none() {
		if next, err = a.filtered(ctx, ch.render(s)); err != nil {
			return err
		}
	}
	if a.needsRestart(ch.have, next) {
		// A deleted partition that still has jobs is in this file, and not in the wanted one.
		if err := a.checkLookups(ctx, ch, next, site); err != nil {
			return err
		}
		if restarted, err := a.restart(ctx, ch, s, next); !restarted {
			return err
		}
	}
	ch = newChange(next, ch.want, a.config.records)
	a.config.claim(next)
	a.report(ch, s)
	a.Installed, a.config.installedAt = ch.digest(), a.Host.Now()
	return a.Agent.Save()
}

// restart takes a last look at the jobs once none can start.
func (a *Changer) restart(ctx context.Context, ch change, s stays, next includeFile) (restarted bool, _ error) {
	owed := a.Restarting != nil
	var sc scene
	err := a.quiesce(ctx)
	if err == nil {
		sc, err = a.survey(ctx, ch)
	}
	if err == nil {
		err = errors.Join(next.canReplace(ch.freeing(s), sc.nodes, sc.states), ch.sparesSite(sc))
	}
	if err != nil || !s.covers(ch.judge(sc)) { // If a job came just now, the next step will see it.
		return false, errors.Join(err, a.reopen(ctx, owed))
	}
	err = a.replace(ctx, ch.have, next, sc)
	return err == nil, err
}

// survey lists the jobs last, so that they are the freshest thing before a restart.
func (a *Changer) survey(ctx context.Context, ch change) (sc scene, err error) {
	if sc.nodes, err = a.Slurm.Nodes(ctx); err != nil {
		return sc, err
	}
	sc.tracked = map[lifecycle.NodeName]events.NodeState{}
	for name := range ch.stale {
		sc.tracked[name] = a.Agent.Node(name)
	}
	if sc.states, err = a.Slurm.PartitionStates(ctx); err != nil {
		return sc, err
	}
	if sc.site, err = a.Slurm.Site(ctx, a.IncludeFile); err != nil {
		return sc, err
	}
	undefined := func(partition string) bool { return ch.undefined(partition, sc) }
	if !ch.pending() && !slices.ContainsFunc(slices.Collect(maps.Keys(sc.states)), undefined) {
		return sc, nil
	}
	if sc.members, err = a.Slurm.PartitionNodes(ctx); err != nil {
		return sc, err
	}
	if sc.reservations, err = a.Slurm.Reservations(ctx); err != nil {
		return sc, err
	}
	sc.jobs, err = a.Slurm.ClaimsOfJobs(ctx)
	return sc, err
}

// drainDeleted keeps new jobs out of the deleted partitions, and lets them into
// one that was pushed again. It leaves alone a state that an admin has set.
func (a *Changer) drainDeleted(ctx context.Context, ch change) error {
	if len(ch.deleted)+len(a.Drained) == 0 {
		return nil
	}
	states, err := a.Slurm.PartitionStates(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Clone(a.Drained) {
		if ch.isDeleted(name) {
			continue
		}
		if states[name] == slurm.PartitionDrain {
			if err := a.Slurm.SetPartitionState(ctx, name, slurm.PartitionUp); err != nil {
				return err
			}
		}
		a.Drained = slices.DeleteFunc(a.Drained, func(drained string) bool { return drained == name })
	}
	var up []string
	for _, p := range ch.deleted {
		if states[p.Name] == slurm.PartitionUp {
			up = append(up, p.Name)
		}
	}
	a.Drained = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Drained, up))))
	err = a.Agent.Save()
	for _, name := range up {
		a.Log.Info("draining a partition", "partition", name, "reason", "its policy is deleted")
		err = errors.Join(err, a.Slurm.SetPartitionState(ctx, name, slurm.PartitionDrain))
	}
	return err
}
