package reclaim

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Input is what a job's next step depends on, besides its record.
type Input struct {
	// Components is the job as Slurm shows it, leader first. It is empty if Slurm has forgotten the job.
	Components []slurm.Run
	// Dependants need only be read for a job that MayShowAsEnded.
	Dependants []slurm.Dependant
	// RequeueDelay tells Slurm's own delay from a begin time that someone has set.
	RequeueDelay time.Duration
	Now          time.Time
}

// Phase is how far a job is in a reclaim. It is derived, and never stored.
type Phase string

// The phases, in their usual order.
const (
	// Unsorted has other nodes to go on with, and may have --no-kill.
	Unsorted Phase = "unsorted"
	// Spared has --no-kill, and will go on without the node.
	Spared Phase = "spared"
	// RunningOn can't be requeued, so it runs for as long as it can.
	RunningOn Phase = "running-on"
	// Warned can be requeued, and has yet to be told.
	Warned Phase = "warned"
	// Checkpointing has been signalled ahead of its requeue.
	Checkpointing Phase = "checkpointing"
	// Exited has ended since that signal, with its work undone whatever its exit status.
	Exited Phase = "exited"
	// Lost has lost an instance, and Slurm is about to deal with it.
	Lost Phase = "lost"
	// Broken shows as running, but Slurm has taken its script's node, or requeued only some of its components.
	Broken Phase = "broken"
	// Stopping may still have processes, so no other run may start.
	Stopping Phase = "stopping"
	// Wedged is pending, but Slurm has left its requeue unfinished.
	Wedged Phase = "wedged"
	// Requeued is back in the queue.
	Requeued Phase = "requeued"
	// Over needs nothing more.
	Over Phase = "over"
)

// Phase derives the job's phase.
func (j *Job) Phase(in *Input) Phase {
	anyIs := func(is func(slurm.Run) bool) bool { return slices.ContainsFunc(in.Components, is) }
	if len(in.Components) == 0 || in.Now.Sub(j.lastNotice()) > followedFor {
		return Over
	}
	leader := in.Components[0]
	requeued := anyIs(func(r slurm.Run) bool { return r.Restarts > j.Restarts })
	stillRuns := anyIs(func(r slurm.Run) bool { return !r.Over() && r.Restarts == j.Restarts })
	queued := leader.State == slurm.JobPending && leader.Restarts == j.Restarts+1
	switch {
	case requeued && stillRuns && leader.Restarts > j.Restarts:
		return Broken
	case stillRuns && j.Told == Cancelling && !requeued:
		return Over // It was wedged, and has started before it could be cancelled.
	case stillRuns && !leader.Over():
		return j.runningPhase(in)
	case stillRuns, anyIs(func(r slurm.Run) bool { return r.State == slurm.JobCompleting }):
		return Stopping
	case j.Told == Cancelling && !requeued && leader.State == slurm.JobCancelled:
		return Exited
	case (queued || j.Told == Cancelling) && leader.Requeueable && anyIs(slurm.Run.Wedged):
		return Wedged
	case queued && j.anyNotice(func(n Notice) bool { return n.ShuttingDown != "" }):
		return Stopping
	case queued:
		return Requeued
	case (j.Told == Signalling || j.Told == Signalled) && !requeued && leader.Requeueable && endedByItself(leader.State):
		return Exited
	}
	return Over
}

// endedByItself leaves out a job that was cancelled or preempted, or ran out of time.
func endedByItself(state slurm.JobState) bool {
	return slices.Contains([]slurm.JobState{slurm.JobCompleted, "FAILED", "OUT_OF_MEMORY"}, state)
}

func (j *Job) runningPhase(in *Input) Phase {
	leader := in.Components[0]
	notice, threatened := j.firstNotice(in)
	lostScript := j.Notices[leader.BatchHost].Gone && !slices.Contains(leader.Nodes, leader.BatchHost)
	halfRequeued := slices.ContainsFunc(in.Components, func(r slurm.Run) bool { return r.Restarts > j.Restarts })
	couldShrink := j.couldShrink(in)
	switch {
	case leader.Requeueable && (lostScript || halfRequeued):
		return Broken
	case !threatened:
		return Over
	case notice.Gone:
		return Lost
	case couldShrink && j.Survival == Shrinks:
		return Spared
	case couldShrink && j.Survival == SurvivalUnknown && in.Now.Sub(j.FoundAt) < noKillKnownWithin:
		return Unsorted
	case !leader.Requeueable:
		return RunningOn
	case j.Told == Signalled:
		return Checkpointing
	}
	return Warned
}

// couldShrink says that --no-kill would save the job. Slurm also keeps one that has lost its script's node, but to no purpose.
func (j *Job) couldShrink(in *Input) bool {
	leader := in.Components[0]
	stays := func(name lifecycle.NodeName) bool {
		_, goes := j.Notices[name]
		return !goes
	}
	if leader.Batch && !stays(leader.BatchHost) {
		return false
	}
	return !slices.ContainsFunc(in.Components, func(r slurm.Run) bool {
		return r.State == slurm.JobConfiguring || len(r.Nodes) == 1 || !slices.ContainsFunc(r.Nodes, stays)
	})
}

// firstNotice is the earliest among the nodes that the job still has.
func (j *Job) firstNotice(in *Input) (first Notice, found bool) {
	for _, component := range in.Components {
		for _, name := range component.Nodes {
			if notice, hit := j.Notices[name]; hit && (!found || notice.At.Before(first.At)) {
				first, found = notice, true
			}
		}
	}
	return first, found
}

func (j *Job) lastNotice() time.Time {
	last := j.FoundAt
	for notice := range maps.Values(j.Notices) {
		if notice.At.After(last) {
			last = notice.At
		}
	}
	return last
}
