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
// An UNDRAIN can stall a job's first step, so none is sent where Slurm polls its nodes anyway.
func (a *agent) undrainBusy(ctx context.Context, nodes shownNodes) error {
	if a.rules.PollsNodes {
		return nil
	}
	var due []lifecycle.NodeName
	for name, shown := range nodes {
		n := a.Nodes[name]
		if at, needed := n.UndrainAt(shown); needed && a.reached(at) {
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
	age := noderules.UndrainAfter
	if a.rules.PollsNodes {
		age += slurm.LongestPoll
	}
	for waits := 0; ; waits++ {
		nodes, err := a.Slurm.Nodes(ctx)
		if err != nil {
			return err
		}
		var due []lifecycle.NodeName
		var wait time.Duration
		for _, shown := range nodes {
			if n := a.Nodes[shown.Name]; n.MayLookRebooted(shown) {
				due, wait = append(due, shown.Name), max(wait, age-a.since(shown.SlurmdStartedAt))
			}
		}
		switch {
		case wait > 0 && waits < 3:
			a.host.Sleep(min(wait, age))
		case a.rules.PollsNodes:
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
