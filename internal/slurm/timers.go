package slurm

import "time"

// callTimeout is well above Slurm's own retries when slurmctld doesn't answer.
const callTimeout = time.Minute

// SavedWithin is how long a crash of slurmctld can still undo an update of a
// node. Slurm puts a save off for up to 5 s, and then has to write it.
const SavedWithin = 6 * time.Second

// LaunchesLand is how long slurmctld gets, before a restart, to launch the jobs that it has just placed.
const LaunchesLand = 500 * time.Millisecond
