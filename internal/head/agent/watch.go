package agent

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// shownNodes is our nodes as Slurm shows them.
type shownNodes map[lifecycle.NodeName]slurm.Node

// watch reads Slurm, and reports the nodes that changed. It returns our nodes
// as Slurm shows them, or nil if it didn't answer.
func (a *agent) watch(ctx context.Context) (shownNodes, error) {
	// The spool is read first, so that Slurm already shows the effect of every call in it.
	began := a.host.Now()
	batch, spoolErr := a.host.ReadSpool()
	shown, err := a.Slurm.Nodes(ctx)
	if err == nil {
		err = a.readRules(ctx)
	}
	if err != nil {
		a.slurmWasAway = true
		a.prologs.LetAllGo()
		return nil, err
	}
	reading := noderules.Reading{
		Began: began, Now: storable(a.host.Now()), Continuous: a.readsOnTime(),
		ResumesAtOnce: a.rules.ResumesAtOnce, ShortFence: a.rules.SuspendTimeout < slurmconf.SuspendTimeout, NewWake: a.newWake,
	}
	logWasSilent := a.news.hasLog && !a.registrationIsUnread()
	jobsChanged := a.jobsChangedSince(a.nodesAskedAt)
	a.justRestarted = a.slurmWasAway || a.news.settingsAt.After(a.restartAssumedAt) || a.since(a.restartAssumedAt) > assumeRestartEvery
	if a.justRestarted {
		a.restartAssumedAt = a.host.Now()
	}
	a.nodesAskedAt, a.nodesReadAt, a.slurmWasAway = began, a.host.Now(), false

	annotateErr := a.annotate(ctx, shown)
	ours, next := a.observeAll(reading, shown, a.readHooks(batch))
	a.tellRecorder(ours, next, jobsChanged)
	if logWasSilent && a.anyRegistered(next) {
		a.news.logIsMute = true // If its line is only on its way, that undoes this.
	}
	notUp := map[lifecycle.NodeName]bool{}
	for name, n := range next {
		if n.Power != events.PoweredUp {
			notUp[name] = true
		}
	}
	a.prologs.SetRules(a.rules)
	if started := a.prologs.CheckNodes(notUp, began); started > 0 {
		a.host.Sleep(launchedWithin) // Then one listing is likely to show these jobs running.
	}
	a.reportRemoved(shown)
	queueErr := errors.Join(a.watchReboots(ctx, batch, next), a.steer(ctx, ours, next),
		a.watchQueue(ctx, reading.Now, ours, next), a.watchSizes(ctx, reading.Now, ours, next))
	a.watchStandby(ours, next)
	a.remindOfDeadlines(ours, next)

	return ours, errors.Join(spoolErr, annotateErr, queueErr, a.commit(next), a.host.RemoveFromSpool(batch))
}

// tellRecorder also asks for the reading by which the recorder knows a job that only ever
// waited: one that shows its node still booting in the second after the job came.
func (a *agent) tellRecorder(ours shownNodes, next nodeMap, jobsChanged bool) {
	if a.SawNodes == nil {
		return
	}
	a.SawNodes(ours, a.nodesAskedAt, jobsChanged)
	if at := a.news.jobCalledAt.Add(time.Second); a.nodesAskedAt.Before(at) && next.anyBooting() {
		a.lookAgainAfter(at)
	}
}

// anyRegistered says that a node which was booting is up in the next states.
func (a *agent) anyRegistered(next nodeMap) bool {
	for name, n := range next {
		if n.Power == events.PoweredUp && a.Nodes[name].Power == events.PoweringUp {
			return true
		}
	}
	return false
}

// observeAll picks our nodes: those in the include file, and any other that still has a wake.
func (a *agent) observeAll(reading noderules.Reading, all []slurm.Node, called map[lifecycle.NodeName]noderules.Hooks) (shownNodes, nodeMap) {
	ours, next := make(shownNodes, len(all)), make(nodeMap, len(all))
	for _, shown := range all {
		n := a.remembered(shown)
		place, listed := a.config.Node(shown.Name)
		if n.Wake == "" {
			if !listed {
				continue
			}
			n.Node, n.Partition, n.Pool = shown.Name, place.Partition, place.Pool
		}
		n.Observe(reading, shown, called[shown.Name])
		if listed && n.Wake != "" {
			n.Shape, n.Retiring = place.Shape, a.config.Retiring(shown.Name)
		}
		ours[shown.Name], next[shown.Name] = shown, n
	}
	maps.DeleteFunc(a.Nodes, func(name lifecycle.NodeName, n noderules.Node) bool {
		_, kept := next[name]
		return !kept && n.Wake == "" // A policy has removed it.
	})
	return ours, next
}

func (a *agent) readHooks(batch spool.Batch) map[lifecycle.NodeName]noderules.Hooks {
	for _, path := range batch.Damaged {
		a.Log.Warn("dropping a spool file that has no entry", "file", path)
	}
	called := map[lifecycle.NodeName]noderules.Hooks{}
	for _, entry := range batch.Entries {
		names, err := hostlist.Expand(entry.Nodes)
		if err != nil {
			a.Log.Warn("dropping a spool entry", "error", err)
		}
		for _, name := range names {
			h := called[name]
			if entry.Kind == spool.Resume {
				h.ResumedAt = storable(entry.At)
			} else {
				h.SuspendedAt = storable(entry.At)
			}
			called[name] = h
		}
	}
	return called
}
