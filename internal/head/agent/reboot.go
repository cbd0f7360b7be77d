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
		if at, needed := n.UndrainAt(shown); needed && !a.pollsNodes && a.since(at) >= 0 {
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

// undrainBeforeRestart covers the rest, since a restart has every node register.
// It waits for the youngest, and twice more for those that come up meanwhile.
func (a *agent) undrainBeforeRestart(ctx context.Context) error {
	age := noderules.UndrainAfter
	if a.pollsNodes {
		age += 2 * time.Second
	}
	for waits := 0; ; waits++ {
		nodes, err := a.Slurm.Nodes(ctx)
		if err != nil {
			return err
		}
		var due []lifecycle.NodeName
		var wait time.Duration
		for _, n := range nodes {
			t := a.Nodes[n.Name]
			if t.MayLookRebooted(n) {
				due, wait = append(due, n.Name), max(wait, n.SlurmdStartedAt.Add(age).Sub(a.host.Now()))
			}
		}
		switch {
		case wait > 0 && waits < 3:
			a.host.Sleep(min(wait, age))
		case a.pollsNodes:
			return nil
		default:
			return a.undrain(ctx, due)
		}
	}
}

func (a *agent) undrain(ctx context.Context, names []lifecycle.NodeName) error {
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return a.Slurm.UpdateNodes(ctx, names, slurm.Update{State: slurm.SetUndrain})
}
