package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// launchesLand is how long slurmctld gets to launch the jobs that it has just placed.
const launchesLand = 500 * time.Millisecond

// quiesce stops jobs from starting in our partitions, because a launch that is
// on its way when slurmctld stops is lost, and its job shows as running. The
// restart puts the partitions' states back, and reopen does if none follows.
func (a *agent) quiesce(ctx context.Context, file includeFile) (reopen func(), err error) {
	states, err := a.Slurm.PartitionStates(ctx)
	if err != nil {
		return func() {}, err
	}
	unfinished := a.Restarting != nil
	if !unfinished {
		a.Restarting = states
	}
	setOurs := func(state slurm.PartitionState) (err error) {
		for _, name := range slices.Sorted(maps.Keys(file.partitions)) {
			if states[name] != "" && a.Restarting[name] == slurm.PartitionUp {
				err = errors.Join(err, a.Slurm.SetPartitionState(ctx, name, state))
			}
		}
		return err
	}
	reopen = func() {
		// While Restarting is set, the next step restarts slurmctld, which also reopens them.
		if a.Restarting != nil && setOurs(slurm.PartitionUp) == nil && !unfinished {
			a.Restarting = nil
		}
	}
	if err := a.file.save(a.memory); err != nil {
		return reopen, err
	}
	if err := setOurs(slurm.PartitionDown); err != nil {
		return reopen, err
	}
	a.host.Sleep(launchesLand)
	return reopen, a.hearBeforeRestart(ctx)
}
