package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Run is a job, with what it takes to follow it through a requeue.
type Run struct {
	Job
	// BatchHost is the node that its script was started on.
	BatchHost lifecycle.NodeName
	// Exclusive says that it takes whole nodes.
	Exclusive bool
	// EligibleAt is its begin time.
	EligibleAt time.Time
	// Priority is 0 while it is held.
	Priority int
	// FitsNoNode says that the hold is Slurm's own, for BadConstraints. Any update lifts it.
	FitsNoNode  bool
	User, Group int
	Account     string
}

// Runs lists those of the jobs that Slurm still knows, with all their components.
func (c Client) Runs(ctx context.Context, keys []JobKey) (runs []Run, _ error) {
	ofJob := strings.Split(strings.TrimSuffix(jobColumns, ":|"), ":|,")
	columns := append(slices.Clone(ofJob), "BatchHost", "OverSubscribe", "EligibleTime", "PriorityLong", "UserID", "GroupID", "Account", "Reason")
	for chunk := range slices.Chunk(keys, jobsPerCall) {
		// Without --array, squeue folds a requeued task into the line of those that never ran.
		rows, err := c.listJobs(ctx, columns, "--states=all", "--array", jobsFilter(chunk))
		if err != nil && !isUnknownJob(err) {
			return nil, err
		}
		for _, field := range rows {
			fields := make([]string, len(ofJob))
			for i, column := range ofJob {
				fields[i] = field(column)
			}
			job, err := parseJob(fields)
			if err != nil {
				return nil, err
			}
			runs = append(runs, Run{
				Job: job, BatchHost: lifecycle.NodeName(strings.TrimPrefix(field("BatchHost"), "n/a")), Exclusive: field("OverSubscribe") == "NO",
				EligibleAt: seconds(field("EligibleTime")), FitsNoNode: field("Reason") == "BadConstraints",
				Priority: number(field("PriorityLong")), User: number(field("UserID")), Group: number(field("GroupID")), Account: field("Account"),
			})
		}
	}
	return runs, nil
}

// RequeueAll is Requeue for many jobs, whose time to save their work runs out while scontrol starts up for each.
// One that Slurm refuses doesn't stop the others.
func (c Client) RequeueAll(ctx context.Context, ids []lifecycle.JobID) error {
	const perCall = 100 // scontrol still asks slurmctld once for each, and all must fit in callTimeout.
	var errs []error
	for chunk := range slices.Chunk(ids, perCall) {
		list := make([]string, len(chunk))
		for i, id := range chunk {
			list[i] = string(id)
		}
		errs = append(errs, c.Requeue(ctx, lifecycle.JobID(strings.Join(list, ","))))
	}
	return errors.Join(errs...)
}

// Revive has a batch job that has ended run again. Slurm would do that even to a cancelled one.
func (c Client) Revive(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scontrol", "requeue", string(id))
	return err
}

// Wedged recognises a requeue that Slurm left unfinished, as it does before 23.11.11 if the job's last node goes
// down while it is completing. An exclusive job then keeps that node's GRES as its request, and may never fit a node again.
func (r Run) Wedged() bool { return r.State == JobPending && r.BatchHost != "" && r.Exclusive }

// Unwedge has Slurm requeue a pending job once more, which it does only to one that has ended. Any
// update then lifts the hold that Slurm puts on a job that fits no node.
func (c Client) Unwedge(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scancel", string(id))
	if err = cmp.Or(err, c.Revive(ctx, id)); err != nil {
		return err
	}
	return c.updatePending(ctx, "update", "JobId="+string(id), "Requeue=1")
}

// ErrEnded says that a job had ended before a signal could reach any part of it.
var ErrEnded = errors.New("the job has ended")

// Signal sends a signal, named without SIG, once to a job's script and to each of its steps.
func (c Client) Signal(ctx context.Context, job Job, signal string) error {
	targets, err := c.signalTargets(ctx, job, signal)
	for i, flags := range targets {
		_, sendErr := c.run(ctx, "scancel", slices.Concat(flags, []string{"--signal=" + signal, string(job.WholeID())})...)
		if i == 0 && foundEnded(sendErr) {
			return fmt.Errorf("%w: %w", ErrEnded, sendErr)
		}
		err = cmp.Or(err, sendErr)
	}
	return err
}

// foundEnded reads scancel's error. If the job ends after scancel has listed it, there is no message, and the status is Slurm's error number.
func foundEnded(err error) bool {
	const alreadyDone = 2021
	exit, exited := errors.AsType[*exec.ExitError](err)
	return exited && (isUnknownJob(err) || exit.ExitCode() == alreadyDone%256)
}

// signalTargets gives scancel's flags for each call. --full reaches the script and its children, and the steps
// only through their sruns. Those pass on USR1 and USR2, and answer TERM and most others by killing the step.
func (c Client) signalTargets(ctx context.Context, job Job, signal string) ([][]string, error) {
	steps, script, scriptAndChildren := []string{}, []string{"--batch"}, []string{"--full"}
	if !job.Batch {
		return [][]string{steps}, nil
	}
	if signal == "USR1" || signal == "USR2" {
		return [][]string{scriptAndChildren}, nil
	}
	out, err := c.run(ctx, "squeue", "--all", "--noheader", "--steps", "--format=%i", jobsFilter([]JobKey{job.Leader()}))
	if err != nil {
		return nil, err
	}
	ofThisJob := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(string(job.WholeID())) + `(\+\d+)?\.\d`)
	if ofThisJob.MatchString(out) {
		return [][]string{script, steps}, nil
	}
	return [][]string{scriptAndChildren}, nil
}

// requeueDelay is how long Slurm keeps a requeued job from starting, which is a second more than it is set to.
func requeueDelay(settings map[string]string) time.Duration {
	const unset = 120
	delay := unset
	for _, setting := range []struct{ key, item string }{{"AuthInfo", "cred_expire"}, {"SchedulerParameters", "requeue_delay"}} {
		if found := regexp.MustCompile(`(?i)\b` + setting.item + `=(\d+)`).FindStringSubmatch(settings[setting.key]); found != nil {
			delay = number(found[1])
		}
	}
	return time.Duration(delay+1) * time.Second
}
