package agent

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// slurmd -b, which hibernated and local nodes need, claims to have booted just
// now. Slurm works that time out anew at each registration, in whole seconds,
// and it can come out a second later. If that is after Slurm last heard from the
// node, it takes it for rebooted and kills its jobs. So Slurm is made to hear
// from such a node again, once it is old enough for the second not to matter,
// unless it polls its nodes anyway, as in local mode.
const oldEnough = 3 * time.Second

func mayLookRebooted(t tracked, n slurm.Node) bool {
	return t.Wake != "" && t.Power == events.PoweredUp && !t.HeardAgain && !n.Has(slurm.Drain, slurm.Down, slurm.Fail) &&
		!n.BootedAt.IsZero() && n.SlurmdStartedAt.Sub(n.BootedAt).Abs() < oldEnough
}

// hearAgain does that for the busy nodes that are old enough. An idle one is
// heard from when it gets a job, and this would move its idle clock.
func (a *agent) hearAgain(ctx context.Context, nodes map[lifecycle.NodeName]slurm.Node) error {
	var due []lifecycle.NodeName
	for name, n := range nodes {
		if t := a.Nodes[name]; !a.pollsNodes && t.Busy && mayLookRebooted(t, n) && a.host.Now().Sub(t.RegisteredAt) >= oldEnough {
			due = append(due, name)
		}
	}
	if err := a.undrain(ctx, due); err != nil {
		return err
	}
	for _, name := range due {
		t := a.Nodes[name]
		t.HeardAgain = true
		a.Nodes[name] = t
	}
	return nil
}

// hearBeforeRestart covers the rest, since a restart has every node register.
// It waits for the youngest, and twice more for those that come up meanwhile.
func (a *agent) hearBeforeRestart(ctx context.Context) error {
	age := oldEnough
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
			if t.Power = powerOf(n, t.Power); mayLookRebooted(t, n) {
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
