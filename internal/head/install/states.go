package install

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

type partitionStates = map[string]slurm.PartitionState

// statesFile lets the next run reopen the partitions if this one is killed.
func (r *run) statesFile() string {
	return filepath.Join(r.host.Root.backups(), "partition-states.json")
}

// noteStates reads the partitions' states as they were before any restart of nodewake's closed them.
func (r *run) noteStates(ctx context.Context) (err error) {
	unrestored := statesIn(r.statesFile())
	if inCharge, _ := r.controller.InCharge(); !inCharge {
		return nil
	}
	resumesKilledRun := !r.restarts && unrestored != nil && r.host.Live && r.controller.Up(ctx)
	if !r.restarts && !resumesKilledRun {
		return nil
	}
	agentFile := slurmconf.RestartingFile(r.includeFile)
	before := statesIn(agentFile)
	r.states, err = r.controller.Slurm().PartitionStates(ctx)
	if err != nil {
		return err
	}
	for _, noted := range []partitionStates{before, statesIn(agentFile), unrestored} {
		for name, state := range noted {
			if now := r.states[name]; now != "" && now != slurm.PartitionUp {
				r.states[name] = state
			}
		}
	}
	if !r.restarts {
		return r.restoreStates(ctx)
	}
	data, err := json.Marshal(r.states)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.host.Root.backups(), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(r.statesFile(), data, 0o600)
}

// statesIn is nil for a file that isn't there, as is usual.
func statesIn(path string) (states partitionStates) {
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &states) != nil {
		return nil
	}
	return states
}

func (r *run) restoreStates(ctx context.Context) error {
	if r.states == nil {
		return nil
	}
	if err := slurm.RestoreStates(ctx, r.controller.Slurm(), r.states); err != nil {
		return fmt.Errorf("put the partitions' states back, which were %v: %w", r.states, err)
	}
	return ignoreMissing(os.Remove(r.statesFile()))
}
