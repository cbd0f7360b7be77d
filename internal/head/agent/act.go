package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// stepInput gathers what the rules need for a node, but for a gate's limit.
func (a *agent) stepInput(name lifecycle.NodeName, shown shownNodes) (noderules.Node, noderules.Input) {
	n := a.Nodes[name]
	return n, a.inputFor(&n, shown)
}

func (a *agent) inputFor(n *noderules.Node, shown shownNodes) noderules.Input {
	return noderules.Input{
		Shown: shown[n.Node], Desire: a.desires[n.Node], Gating: a.gating(n),
		Now: a.host.Now(), ShownStale: a.since(a.nodesAskedAt) > readingFreshFor,
		QueueStale: a.queueReadAt.Before(a.nodesReadAt), Restarted: a.justRestarted,
	}
}

// work is one turn's actions, grouped so that nodes share a command.
type work struct {
	changed              nodeMap
	updates              map[slurm.Update][]lifecycle.NodeName
	evicting, warn, lost []lifecycle.NodeName
	// gating says that a sleeping node has yet to follow its gate.
	gating bool
}

// act takes one step for each node. It says whether it asked Slurm to change any.
func (a *agent) act(ctx context.Context, shown shownNodes) (updated bool, err error) {
	w := work{changed: nodeMap{}, updates: map[slurm.Update][]lifecycle.NodeName{}}
	closed := a.closedByLimits(shown)
	for _, name := range slices.Sorted(maps.Keys(shown)) {
		n, in := a.stepInput(name, shown)
		if reason, pastLimit := closed[name]; pastLimit {
			in.Gating = noderules.Gating{ClosedFor: reason}
		}
		a.step(&w, name, n, in)
	}
	if !w.gating {
		a.noteFollowed()
	}
	// Addresses and moves come before the updates, one of which may let a job's node register.
	moveErr := errors.Join(a.spareLookups(ctx, shown), a.moveJobs(ctx), a.takeBackFavours(ctx))
	if len(w.updates)+len(w.changed) == 0 {
		return false, errors.Join(moveErr, a.followReclaimed(ctx))
	}
	if err = a.findReclaimed(ctx, w.warn, w.lost); err != nil {
		for _, name := range w.warn {
			delete(w.changed, name)
		}
	}
	err = errors.Join(moveErr, err, a.noteEvicted(ctx, w.evicting), a.commit(w.changed))
	return len(w.updates) > 0, errors.Join(err, a.update(ctx, w.updates), a.followReclaimed(ctx))
}

// step runs the rules for one node, and adds its action to the work.
func (a *agent) step(w *work, name lifecycle.NodeName, n noderules.Node, in noderules.Input) {
	before := n
	action := n.Step(in)
	if n != before {
		w.changed[name] = n
		a.lookAgainSoon() // Its next step may need no command, as at the end of a wake.
	}
	a.lookAgainAt(action.LookAgainAt)
	switch {
	case action.Finished:
		a.Log.Info("wake is over", "node", name, "wake", before.Wake, "reason", in.Desire.Reason)
		delete(a.desires, name)
	case action.WarnJobs:
		w.warn = append(w.warn, name)
	case action.LosesJobs:
		w.lost = append(w.lost, name)
	case action.Evicts:
		w.evicting = append(w.evicting, name)
	}
	if action.Update == (slurm.Update{}) {
		return
	}
	w.updates[action.Update] = append(w.updates[action.Update], name)
	if call := n.Call(); n.Wake == "" && call.Purpose != "" && action.Update.State == slurm.SetPowerUp {
		a.Log.Info("waking to stand by", "node", name, "reason", call.Purpose, "for", call.For)
	}
	if n.Wake == "" {
		w.gating = true
	} else if action.Update.State != "" {
		a.Log.Info("setting "+string(action.Update.State), "node", name, "wake", n.Wake, "phase", n.Phase(), "reason", in.Desire.Reason)
	}
}

// update closes sleeping nodes first, so that a job which another command
// requeues finds them closed. Comments come last, so that the
// other commands follow the reading as closely as they can.
func (a *agent) update(ctx context.Context, updates map[slurm.Update][]lifecycle.NodeName) error {
	var closings, others, comments []slurm.Update
	awake := func(name lifecycle.NodeName) bool { return a.Nodes[name].Wake != "" }
	for _, u := range slices.SortedFunc(maps.Keys(updates), func(x, y slurm.Update) int { return cmp.Compare(updates[x][0], updates[y][0]) }) {
		names := updates[u]
		asleep := !slices.ContainsFunc(names, awake)
		switch {
		case u.Comment != "":
			comments = append(comments, u)
		case asleep && u.State == slurm.SetDrain:
			closings = append(closings, u)
		default:
			others = append(others, u)
		}
		if asleep {
			a.Log.Info("setting "+string(u.State)+" on sleeping nodes", "count", len(names), "node", names[0], "reason", u.Reason)
		}
	}
	errs := make([]error, len(updates))
	var group errgroup.Group
	group.SetLimit(a.commentsAtOnce)
	for i, u := range slices.Concat(closings, others, comments) {
		if u.Comment == "" || a.commentsAtOnce == 0 {
			errs[i] = a.Slurm.UpdateNodes(ctx, updates[u], u)
			continue
		}
		group.Go(func() error {
			errs[i] = a.Slurm.UpdateNodes(ctx, updates[u], u)
			return nil
		})
	}
	_ = group.Wait()
	return errors.Join(errs...)
}
