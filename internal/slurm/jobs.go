package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// JobKey is a job's own number, which an array task also has.
type JobKey string

// JobState is a job's state as squeue spells it out.
type JobState string

// The job states that nodewake acts on.
const (
	JobPending     JobState = "PENDING"
	JobConfiguring JobState = "CONFIGURING"
	JobRunning     JobState = "RUNNING"
	JobSuspended   JobState = "SUSPENDED"
	JobCompleting  JobState = "COMPLETING"
	JobCompleted   JobState = "COMPLETED"
)

// Job is one job as slurmctld sees it.
type Job struct {
	Key   JobKey
	ID    lifecycle.JobID
	State JobState
	Batch bool
	// Requeueable says that Slurm would run the job again if its node failed.
	Requeueable bool
	Restarts    int
	// SubmittedAt and StartedAt are in whole seconds. StartedAt is the time of
	// allocation until the job's nodes are up, and then that of its real start.
	SubmittedAt time.Time
	StartedAt   time.Time
	Nodes       []lifecycle.NodeName
}

// Heterogeneous says that the job is one component of several, which start together.
func (j Job) Heterogeneous() bool { return strings.Contains(string(j.ID), "+") }

// Leader is the job's key, or for a component of a heterogeneous job, the first component's.
func (j Job) Leader() JobKey {
	if leader, _, found := strings.Cut(string(j.ID), "+"); found {
		return JobKey(leader)
	}
	return j.Key
}

// WholeID names all of a job's components. Slurm refuses to requeue one alone.
func (j Job) WholeID() lifecycle.JobID {
	id, _, _ := strings.Cut(string(j.ID), "+")
	return lifecycle.JobID(id)
}

// jobColumns has no field that a user can fill with text.
const jobColumns = "JobID:|,JobArrayID:|,State:|,BatchFlag:|,RestartCnt:|,SubmitTime:|,StartTime:|,NodeList:|,Requeue:|"

// ConfiguringJobs lists the jobs that have nodes but haven't started.
func (c Client) ConfiguringJobs(ctx context.Context) ([]Job, error) {
	jobs, err := c.jobs(ctx, "--states=CONFIGURING")
	return slices.DeleteFunc(jobs, func(j Job) bool { return j.State != JobConfiguring }), err
}

// Jobs lists those of the jobs that Slurm still knows.
func (c Client) Jobs(ctx context.Context, keys []JobKey) ([]Job, error) {
	var all []Job
	for chunk := range slices.Chunk(keys, jobsPerCall) {
		jobs, err := c.jobs(ctx, "--states=all", jobsFilter(chunk))
		if err != nil && !isUnknownJob(err) {
			return nil, err
		}
		all = append(all, jobs...)
	}
	return all, nil
}

// jobsPerCall keeps a list of jobs within the size of one argument.
const jobsPerCall = 5000

// jobsFilter takes in all the components of a heterogeneous job whose leader it names.
func jobsFilter(keys []JobKey) string {
	list := make([]string, len(keys))
	for i, key := range keys {
		list[i] = string(key)
	}
	return "--jobs=" + strings.Join(list, ",")
}

func isUnknownJob(err error) bool { return strings.Contains(err.Error(), "Invalid job id") }

func (c Client) jobs(ctx context.Context, filters ...string) ([]Job, error) {
	out, err := c.run(ctx, "squeue", append([]string{"--all", "--noheader", "--Format=" + jobColumns}, filters...)...)
	if err != nil {
		return nil, err
	}
	return parseJobs(out)
}

func parseJobs(out string) ([]Job, error) {
	var jobs []Job
	for line := range strings.Lines(out) {
		f := strings.Split(strings.TrimSpace(line), "|")
		if len(f) != strings.Count(jobColumns, "|")+1 {
			return nil, fmt.Errorf("squeue printed a line that isn't in the format asked for: %.200q", line)
		}
		job, err := parseJob(f)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// parseJob reads the fields of jobColumns.
func parseJob(f []string) (Job, error) {
	restarts, errRestarts := strconv.Atoi(f[4])
	nodes, errNodes := hostlist.Expand(f[7])
	if err := errors.Join(errRestarts, errNodes); err != nil {
		return Job{}, fmt.Errorf("squeue's line for job %s: %w", f[0], err)
	}
	return Job{
		Key: JobKey(f[0]), ID: lifecycle.JobID(f[1]), State: JobState(f[2]), Batch: f[3] != "0", Restarts: restarts,
		SubmittedAt: seconds(f[5]), StartedAt: seconds(f[6]), Nodes: nodes, Requeueable: f[3] != "0" && f[8] == "1",
	}, nil
}

// StartNow skips the two-minute requeue delay. The delay keeps a job's next run clear
// of its last, so skip it only if the job never launched, or that run is known to be over.
func (c Client) StartNow(ctx context.Context, id lifecycle.JobID) error {
	return c.updatePending(ctx, "update", "JobId="+string(id), "StartTime=now")
}

// SaveState has slurmctld write its jobs and nodes to disk now. No command asks
// for just that, but any update of a job does it. If the job has ended, that made Slurm save.
func (c Client) SaveState(ctx context.Context, running lifecycle.JobID) error {
	_, err := c.touchJob(ctx, string(running), JobRunning)
	return err
}

// touchJob sets one of a job's fields to the value that it has, if the job is in a state.
func (c Client) touchJob(ctx context.Context, id string, state JobState) (touched bool, _ error) {
	out, err := c.run(ctx, "squeue", "--all", "--noheader", "--states="+string(state), "--jobs="+id, "--Format=Requeue:")
	requeue := strings.Fields(out)
	if err != nil || len(requeue) != 1 {
		return false, err
	}
	_, err = c.run(ctx, "scontrol", "update", "JobId="+id, "Requeue="+requeue[0])
	return true, err
}

// Requeue sends a batch job SIGTERM, and SIGKILL after KillWait, and has it run
// again. A job that was signalled first could exit, and so never be requeued.
// Without "Incomplete", Slurm would revive a job that has just ended or been cancelled.
func (c Client) Requeue(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scontrol", "requeue", "Incomplete", string(id))
	return err
}
