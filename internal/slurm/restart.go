package slurm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// SavedWithin is how long a crash of slurmctld can still undo an update of a
// node. Slurm puts a save off for up to 5 s, and then has to write it.
const SavedWithin = 6 * time.Second

// LaunchesLand is how long slurmctld gets, before a restart, to launch the jobs that it has just placed.
const LaunchesLand = 500 * time.Millisecond

// PartitionSwitch reads and sets the partitions' states.
type PartitionSwitch interface {
	PartitionStates(context.Context) (map[string]PartitionState, error)
	SetPartitionState(context.Context, string, PartitionState) error
}

// RestoreStates gives the partitions that still exist the states that they had.
func RestoreStates(ctx context.Context, s PartitionSwitch, before map[string]PartitionState) error {
	states, err := s.PartitionStates(ctx)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now, exists := states[name]; exists && now != before[name] {
			err = errors.Join(err, s.SetPartitionState(ctx, name, before[name]))
		}
	}
	return err
}
