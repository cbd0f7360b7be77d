package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// assumeRestartEvery covers a restart of slurmctld between two readings, or
// within one: scontrol waits for it and says nothing.
const assumeRestartEvery = 5 * time.Minute

// watch reads Slurm, and reports the nodes that changed. It returns our nodes
// as Slurm shows them, or nil if it didn't answer.
func (a *agent) watch(ctx context.Context) (map[lifecycle.NodeName]slurm.Node, error) {
	// What was called before the reading began is reflected in it.
	began := a.host.Now()
	batch, spoolErr := a.host.ReadSpool()
	shown, err := a.Slurm.Nodes(ctx)
	if err == nil {
		err = a.readPrologRules(ctx)
	}
	if err != nil {
		a.slurmWasAway = true
		a.waiting.dismissAll()
		return nil, err
	}
	l := look{
		began: began, now: stamp(a.host.Now()), watching: a.since(a.lookedAt) < 3*time.Second,
		restarted: a.slurmWasAway, early: a.resumesAtOnce, newWake: a.newWake,
	}
	if a.justRestarted = a.slurmWasAway || a.since(a.restartAssumedAt) > assumeRestartEvery; a.justRestarted {
		a.restartAssumedAt = a.host.Now()
	}
	a.lookedAt, a.slurmWasAway = a.host.Now(), false

	nodes, next := a.observeAll(l, shown, a.readHooks(batch))
	a.waiting.update(next, began)
	a.reportRemoved(shown)
	queueErr := a.watchQueue(ctx, l, next)

	return nodes, errors.Join(spoolErr, queueErr, a.commit(next), a.host.RemoveFromSpool(batch))
}

// readPrologRules keeps up with a PrologEpilogTimeout that an admin changes.
func (a *agent) readPrologRules(ctx context.Context) error {
	if a.since(a.rulesReadAt) < a.SnapshotEvery && !a.slurmWasAway {
		return nil
	}
	rules, err := a.Slurm.PrologRules(ctx)
	if err == nil {
		a.waiting.setRules(rules)
		a.pollsNodes = rules.PollsNodes
		a.rulesReadAt, a.resumesAtOnce = a.host.Now(), rules.ResumesAtOnce
	}
	return err
}

func (a *agent) observeAll(l look, shown []slurm.Node, called map[lifecycle.NodeName]hooks) (
	nodes map[lifecycle.NodeName]slurm.Node, next map[lifecycle.NodeName]tracked,
) {
	nodes, next = make(map[lifecycle.NodeName]slurm.Node, len(shown)), make(map[lifecycle.NodeName]tracked, len(shown))
	for _, n := range shown {
		t := a.Nodes[n.Name]
		place, listed := a.config.Node(n.Name)
		if listed && t.Wake == "" {
			t.Node, t.Partition, t.Pool = n.Name, place.Partition, place.Pool
		} else if t.Wake == "" {
			continue
		}
		if t = l.observe(t, n, called[n.Name]); listed && t.Wake != "" {
			t.Shape, t.Retiring = place.Shape, place.Retiring
		}
		nodes[n.Name], next[n.Name] = n, t
	}
	maps.DeleteFunc(a.Nodes, func(name lifecycle.NodeName, t tracked) bool {
		_, ours := next[name]
		return !ours && t.Wake == "" // A policy has removed it.
	})
	return nodes, next
}

func (a *agent) readHooks(batch spool.Batch) map[lifecycle.NodeName]hooks {
	for _, path := range batch.Damaged {
		a.Log.Warn("dropping a spool file that holds no entry", "file", path)
	}
	called := map[lifecycle.NodeName]hooks{}
	for _, entry := range batch.Entries {
		names, err := hostlist.Expand(entry.Nodes)
		if err != nil {
			a.Log.Warn("dropping a spool entry", "error", err)
		}
		for _, name := range names {
			h := called[name]
			if at := entry.At.UTC().Truncate(time.Millisecond); entry.Kind == spool.Resume {
				h.resumedAt = at
			} else {
				h.suspendedAt = at
			}
			called[name] = h
		}
	}
	return called
}

// watchQueue follows the jobs that wake nodes or wait for them. Listing jobs is
// dear, so it happens once a second at most unless something is due.
func (a *agent) watchQueue(ctx context.Context, l look, next map[lifecycle.NodeName]tracked) error {
	followed := slices.Collect(maps.Keys(a.Evicted))
	needed, due := a.waiting.needsQueue()
	for name, t := range next {
		if t.Waker.Key != "" {
			followed = append(followed, t.Waker.Key)
		}
		needed = needed || t.Power == events.PoweringUp
		justWoke := t.Power == events.PoweringUp && t.Wake != a.Nodes[name].Wake
		justUp := t.Waker.Key != "" && t.Power == events.PoweredUp && l.now.Sub(t.RegisteredAt) < time.Second
		toClose := t.Power == events.PoweringUp && t.Hold.By == "" && a.desires[name].IfRequeueable
		due = due || justWoke || justUp || toClose
	}
	if needed = needed || len(followed) > 0; !due && (!needed || a.since(a.queueReadAt) < time.Second) {
		return nil
	}

	began := a.host.Now()
	jobs, err := a.readQueue(ctx, followed)
	if err != nil {
		a.waiting.dismissAll() // One of them might be holding up a requeue.
		return err
	}
	a.queueReadAt = began
	q := newQueueView(jobs, a.waiting.sift(jobs, began))
	l.now = stamp(a.host.Now())
	hasInstance := func(name lifecycle.NodeName) bool { return next[name].Instance != "" }
	pinning := pinning(jobs, hasInstance)
	var started lifecycle.JobID
	for name, t := range next {
		if t.Wake == "" {
			continue
		}
		t.Pins = pinning[name] && t.Power == events.PoweringUp
		next[name] = l.withWaker(t, q, hasInstance)
		if next[name].Waker.Key == "" && q.byKey[t.Waker.Key].State == slurm.JobRunning {
			started = max(started, t.Job.ID)
		}
	}
	// Slurm saves neither a registration nor the launch that follows. After a
	// crash it would take the node for booting, and launch the job again.
	if started != "" {
		if err := a.Slurm.SaveState(ctx, started); err != nil {
			a.Log.Warn("slurmctld didn't save its state", "job", started, "error", err)
		}
	}
	return a.releaseEvicted(ctx, q)
}

// readQueue lists the configuring jobs, and the followed ones that no longer are.
func (a *agent) readQueue(ctx context.Context, followed []slurm.JobKey) ([]slurm.Job, error) {
	jobs, err := a.Slurm.ConfiguringJobs(ctx)
	if err != nil {
		return nil, err
	}
	rest := map[slurm.JobKey]bool{}
	for _, key := range followed {
		rest[key] = true
	}
	for _, job := range jobs {
		delete(rest, job.Key)
	}
	if len(rest) == 0 {
		return jobs, nil
	}
	others, err := a.Slurm.Jobs(ctx, slices.Sorted(maps.Keys(rest)))
	return append(jobs, others...), err
}

// commit stamps what changed, stores it and only then reports it, so that the
// cloud never hears of a wake id that a crash could make the agent forget.
func (a *agent) commit(next map[lifecycle.NodeName]tracked) error {
	var changed []lifecycle.NodeName
	for _, name := range slices.Sorted(maps.Keys(next)) {
		t, before := next[name], a.Nodes[name]
		news := t.NodeState != before.NodeState
		if news || t.Stamp.Epoch != a.Epoch {
			t.Stamp = a.nextStamp()
		}
		// A first sight of a sleeping node is left to the snapshot.
		if news && (before.Power != "" || t.Wake != "") || a.repeat[name] {
			changed = append(changed, name)
		}
		if t.Wake != "" && (t.Power != before.Power || t.Wake != before.Wake) {
			a.Log.Info("node is "+string(t.Power), "node", name, "wake", t.Wake)
		}
		a.Nodes[name] = t
	}
	// A full disk must not stop the cluster: the node comments still hold the wake ids.
	err := a.file.save(a.memory)
	clear(a.repeat)
	a.outbox.putChanges(a.Epoch, a.states(changed))
	return err
}

func (a *agent) states(names []lifecycle.NodeName) []events.NodeState {
	states := slices.Grow([]events.NodeState(nil), len(names))
	for _, name := range names {
		states = append(states, a.Nodes[name].NodeState)
	}
	return states
}
