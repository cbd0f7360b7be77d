package reconfig

import (
	"encoding/json"
	"errors"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

type partitionStates = map[string]slurm.PartitionState

// Memory is the part of the agent's state file that is about the config.
type Memory struct {
	Restart UnfinishedRestart `json:"restarting,omitzero"`
	// Drained lists the deleted partitions that were up until the agent drained them.
	Drained []string `json:"drained_partitions,omitempty"`
	// Installed is a digest of the include file and of the wanted file, as of the last install.
	Installed string `json:"installed,omitempty"`
}

// UnfinishedRestart is what a crash during a restart of slurmctld leaves to do.
// In JSON it is just Reopen, and is present if Owed is set.
type UnfinishedRestart struct {
	// Owed is set from before the include file changes until slurmctld runs with it.
	Owed bool
	// Reopen has the states to give back to the partitions. It is replaced, never modified.
	Reopen partitionStates
}

// MarshalJSON writes an object even if there is nothing to reopen.
func (r UnfinishedRestart) MarshalJSON() ([]byte, error) {
	if r.Reopen == nil {
		return []byte("{}"), nil
	}
	return json.Marshal(r.Reopen)
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (r *UnfinishedRestart) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, &r.Reopen)
	r.Owed = r.Reopen != nil
	return err
}

// saveRestart also keeps a copy beside the include file. Without it, an agent that
// had lost its state file would take the partitions that we set down for an admin's doing.
func (c *Changer) saveRestart(r UnfinishedRestart) error {
	c.memory.Restart = r
	path := slurmconf.RestartingFile(c.IncludeFile)
	if !r.Owed {
		return errors.Join(c.Host.RemoveFile(path), c.Agent.Save())
	}
	data, err := json.Marshal(r)
	return errors.Join(err, c.Host.WriteFile(path, data), c.Agent.Save())
}

// Recover reads saveRestart's copy if the state file was lost. A copy that a whole state
// file doesn't know of is from a restart that another controller has finished, and is removed.
func (c *Changer) Recover(memoryLost bool) error {
	path := slurmconf.RestartingFile(c.IncludeFile)
	data, err := c.Host.ReadFile(path)
	if err != nil || c.memory.Restart.Owed {
		return nil //nolint:nilerr // There is hardly ever a copy.
	}
	if memoryLost && json.Unmarshal(data, &c.memory.Restart) == nil {
		return nil
	}
	return c.Host.RemoveFile(path)
}
