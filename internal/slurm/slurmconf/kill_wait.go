package slurmconf

import "time"

// KillWait is how long a requeued job has between SIGTERM and SIGKILL. It is EC2's two minutes
// of warning, less the time that the warning takes to reach the job. Slurm has it only for the whole cluster.
const KillWait = 110 * time.Second
