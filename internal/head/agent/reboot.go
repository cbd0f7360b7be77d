package agent

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// undrainBusy keeps Slurm from taking a busy node for rebooted. See Node.MayLookRebooted.
func (a *agent) undrainBusy(ctx context.Context, nodes shownNodes) error {
	var due []lifecycle.NodeName
	for name, shown := range nodes {
		n := a.Nodes[name]
		if at, needed := n.UndrainAt(shown); needed && a.since(at) >= 0 {
			due = append(due, name)
		}
	}
	if err := a.undrain(ctx, due); err != nil {
		return err
	}
	for _, name := range due {
		n := a.Nodes[name]
		n.UndrainSent = true
		a.Nodes[name] = n
	}
	return nil
}

// undrainBeforeRestart covers the other nodes, since a restart has every node register.
// It waits for the youngest, and twice more for those that come up meanwhile.
func (a *agent) undrainBeforeRestart(ctx context.Context) error {
	for waits := 0; ; waits++ {
		nodes, err := a.Slurm.Nodes(ctx)
		if err != nil {
			return err
		}
		var due []lifecycle.NodeName
		var wait time.Duration
		for _, shown := range nodes {
			if n := a.Nodes[shown.Name]; n.MayLookRebooted(shown) {
				due, wait = append(due, shown.Name), max(wait, noderules.UndrainAfter-a.since(shown.SlurmdStartedAt))
			}
		}
		if wait == 0 || waits == 3 {
			return a.undrain(ctx, due)
		}
		a.host.Sleep(min(wait, noderules.UndrainAfter))
	}
}

func (a *agent) undrain(ctx context.Context, names []lifecycle.NodeName) error {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return a.Slurm.UpdateNodes(ctx, names, slurm.Update{State: slurm.SetUndrain})
}
