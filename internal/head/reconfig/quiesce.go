package reconfig

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

type partitionStates = map[string]slurm.PartitionState

// prologLeaves is ten times what slurmctld took for each of two dozen prologs that left at once.
const prologLeaves = 5 * time.Millisecond

// quiesce stops jobs from starting in the partitions that are up, because a launch that is on its
// way when slurmctld stops is lost, and its job shows as running.
func (a *Changer) quiesce(ctx context.Context) error {
	if err := a.FinishReopening(ctx); err != nil {
		return err
	}
	states, err := a.Slurm.PartitionStates(ctx)
	if err != nil {
		return err
	}
	if err := a.noteRestarting(states); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if states[name] != slurm.PartitionUp {
			continue
		}
		if err := a.Slurm.SetPartitionState(ctx, name, slurm.PartitionDown); err != nil {
			return err
		}
	}
	// slurmctld would end the waiting prologs, and each that leaves launches its job if the nodes have come up.
	dismissed := a.Agent.LetPrologsGo()
	a.Host.Sleep(slurm.LaunchesLand + time.Duration(dismissed)*prologLeaves)
	return a.Agent.PrepareNodes(ctx)
}

// reopen gives the partitions the states that they had before quiesce.
func (a *Changer) reopen(ctx context.Context, restartOwed bool) error {
	if a.Restarting == nil {
		return nil
	}
	switch err := slurm.RestoreStates(ctx, a.Slurm, a.Restarting); {
	case err != nil:
		return err
	case restartOwed:
		return a.noteRestarting(partitionStates{})
	}
	return a.noteRestarting(nil)
}

// FinishReopening follows a crash or a failure, and needs no word from the cloud.
func (a *Changer) FinishReopening(ctx context.Context) error {
	if len(a.Restarting) == 0 {
		return nil
	}
	return a.reopen(ctx, true)
}

// restartingFile is a copy of Restarting beside the include file. An agent that
// had lost its memory would otherwise take our downs for an admin's.
func (a *Changer) restartingFile() string { return slurmconf.RestartingFile(a.IncludeFile) }

func (a *Changer) noteRestarting(states partitionStates) error {
	if a.Restarting = states; states == nil {
		return errors.Join(a.Host.RemoveFile(a.restartingFile()), a.Agent.Save())
	}
	data, err := json.Marshal(states)
	return errors.Join(err, a.Host.WriteFile(a.restartingFile(), data), a.Agent.Save())
}

// Recover believes the copy only in place of a lost memory. Beside a
// whole one, it is from a restart that another controller has finished.
func (a *Changer) Recover(memoryLost bool) error {
	data, err := a.Host.ReadFile(a.restartingFile())
	if err != nil || a.Restarting != nil || memoryLost && json.Unmarshal(data, &a.Restarting) == nil {
		return nil //nolint:nilerr // There is hardly ever a copy.
	}
	return a.Host.RemoveFile(a.restartingFile())
}
