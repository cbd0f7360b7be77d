package agent

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/reconfig"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// newChanger connects config changes to the agent.
func (a *agent) newChanger() *reconfig.Changer {
	return reconfig.New(reconfig.Config{
		IncludeFile: a.IncludeFile, RestartSlurmctld: a.RestartSlurmctld, CheckLookups: a.CheckLookups, Filter: a.Filter,
		Slurm: a.Slurm, Host: a.host, Log: a.Log,
		Agent: reconfig.Agent{
			Node:         func(name lifecycle.NodeName) events.NodeState { return a.Nodes[name].NodeState },
			Save:         func() error { return a.file.save(a.memory) },
			LetPrologsGo: a.prologs.LetAllGo,
			PrepareNodes: a.undrainBeforeRestart,
			NoteRestart:  func() { a.slurmWasAway = true },
		},
	}, &a.Memory)
}

func (a *agent) stepConfig(ctx context.Context) {
	if changed := a.config.Step(ctx); changed {
		a.snapshotAt = time.Time{} // `policy push` waits for the next snapshot.
	}
}
