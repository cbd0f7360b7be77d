package slurm

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// timeOutReboot makes a node that has rebooted for longer than limit read as it does on Slurm 24.11.
// 26.05 waits for the partition's ResumeTimeout instead of the global one, and ours is 18 hours.
func (n *Node) timeOutReboot(limit time.Duration, now time.Time) {
	if limit == 0 || n.RebootIssuedAt.IsZero() || now.Truncate(time.Second).Sub(n.RebootIssuedAt) <= limit {
		return
	}
	n.Flags = slices.DeleteFunc(slices.Clone(n.Flags), func(f Flag) bool { return f == Rebooting })
	n.Reason, n.RebootIssuedAt = n.Reason+" : reboot timed out", time.Time{}
}

// AllowReboot gives `scontrol reboot` as long as a boot may take, where Slurm's own limit is shorter.
// That one is 60 s by default, and also applies to the site's nodes.
func (n *Node) AllowReboot(slurmsLimit, bootTimeout time.Duration, now time.Time) {
	if slurmsLimit == 0 {
		return
	}
	n.timeOutReboot(max(slurmsLimit, bootTimeout), now)
	n.RebootAwaited = !n.RebootTimedOutAt.IsZero() && now.Sub(n.RebootTimedOutAt) < bootTimeout-slurmsLimit
}

// RefuseReboot turns a job away if it asks for --reboot and hasn't started, and tells its owner
// why. A job that Slurm can requeue is held, and any other is cancelled. The caller must know
// that the job can't start meanwhile.
func (c Client) RefuseReboot(ctx context.Context, key JobKey, why string) (refused bool, err error) {
	job, found, err := c.jobAwaitingReboot(ctx, key)
	if !found {
		return false, err
	}
	// An array's last task has the number of the whole array, so its key would reach the tasks that run.
	id := string(job.WholeID())
	commentErr := c.commentOn(ctx, job, why)
	if !job.Batch {
		commentErr = errors.Join(commentErr, c.TellTerminal(ctx, job.Leader(), why))
	}
	if job.Requeueable {
		_, err = c.run(ctx, "scontrol", "requeuehold", id)
	} else {
		_, err = c.run(ctx, "scancel", id)
	}
	return err == nil, errors.Join(err, commentErr)
}

// jobAwaitingReboot takes one call for a job that asks for no reboot, whose start waits for the answer.
func (c Client) jobAwaitingReboot(ctx context.Context, key JobKey) (job Job, found bool, err error) {
	out, err := c.run(ctx, "squeue", "--all", "--noheader", "--jobs="+string(key), "--Format=JobID:|,Reboot:|")
	if err != nil || !slices.Contains(strings.Fields(out), string(key)+"|1|") {
		return Job{}, false, err
	}
	jobs, err := c.Jobs(ctx, []JobKey{key})
	i := slices.IndexFunc(jobs, func(j Job) bool { return j.Key == key && j.State == JobConfiguring })
	if i < 0 {
		return Job{}, false, err
	}
	return jobs[i], true, nil
}
