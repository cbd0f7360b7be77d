package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func newestReports(reports []events.NodeState) map[lifecycle.NodeName]events.NodeState {
	newest := make(map[lifecycle.NodeName]events.NodeState, len(reports))
	for _, report := range reports {
		if report.Stamp.After(newest[report.Node].Stamp) {
			newest[report.Node] = report
		}
	}
	return newest
}

// hear takes in the agent's report on a node, unless a newer one came first.
func (r round) hear(n record.Node, report events.NodeState) record.Node {
	if !report.Stamp.After(n.Slurm.Stamp) || !understood(report) {
		return n
	}
	if report.Partition == "" { // The node has been removed.
		report.Partition, report.Pool, report.Shape = n.Slurm.Partition, n.Slurm.Pool, n.Slurm.Shape
	}
	n.Slurm = report
	if n.Awake() && n.Wake.Wake != report.Wake {
		if r.mayStillServe(n.Wake, report) {
			n.Wake = carryOver(n.Wake, report)
		} else {
			n.Ended, n.Wake = append(n.Ended, n.Wake), record.Wake{}
		}
	}
	// An agent that lost its state takes the id in the node's comment, even if the node was resumed again meanwhile.
	if report.RegisteredAt.IsZero() && !n.Wake.RegisteredAt.IsZero() {
		n.Wake = carryOver(n.Wake, report)
	}
	if report.Wake != "" {
		n.Wake.Lifecycle = withSlurmFacts(n.Wake.Lifecycle, report)
	}
	return n
}

// disown takes Slurm's word where a wake's comment names another instance than
// its record does, which only lost or restored tables bring about. The record's
// one was never told its name, and is let go as if it had had a wake of its own.
func disown(n record.Node) record.Node {
	if wrong := n.Wake; n.Slurm.Instance != "" && wrong.InstanceID != "" && wrong.InstanceID != n.Slurm.Instance {
		wrong.Wake += lifecycle.WakeID("-" + wrong.InstanceID)
		n.Ended, n.Wake = append(n.Ended, wrong), record.Wake{Lifecycle: withSlurmFacts(lifecycle.Lifecycle{}, n.Slurm)}
	}
	return n
}

// cede has an ended wake give up the instance that the node's comment names. A
// wake from a backup can learn of it only after the next has begun.
func cede(ended record.Wake, n record.Node) record.Wake {
	if n.Awake() && ended.InstanceID == n.Slurm.Instance {
		ended.InstanceID = ""
	}
	return ended
}

// understood guards against reading a report that we can't place, such as one
// from a later release, as "no wake".
func understood(report events.NodeState) bool {
	switch report.Power {
	case events.PoweredDown, events.PoweringDown:
		return report.Wake != "" || !report.Busy
	case events.PoweringUp, events.PoweredUp:
		return report.Wake != ""
	}
	return false
}

// mayStillServe says whether an old wake's instance could be, or become, the
// one behind the node's new wake. An agent that lost its state issues new ids
// for nodes that are up, and a slow instance can register for a later wake. Only
// an instance that had registered before Slurm resumed the node again is safe
// to end: Slurm ignores it from then on, for its boot is older than the resume.
func (r round) mayStillServe(old record.Wake, report events.NodeState) bool {
	if report.Wake == "" || !old.HoldsInstance() ||
		r.state.Instances[old.InstanceID].Owner == record.OwnedByTermination {
		return false
	}
	if report.Instance != "" && report.Instance != old.InstanceID {
		return false // Slurm names another, so this record is from a backup.
	}
	replaced := report.Replaces == old.Wake && report.Power == events.PoweringUp
	return !replaced || old.RegisteredAt.IsZero()
}

// carryOver hands a wake's instance and history to the wake that follows it.
func carryOver(w record.Wake, report events.NodeState) record.Wake {
	if report.Power == events.PoweringUp {
		w.Failure = record.Failure{}
		w.RegisteredAt, w.JobStartedAt = time.Time{}, time.Time{}
	}
	return w
}

func withSlurmFacts(l lifecycle.Lifecycle, report events.NodeState) lifecycle.Lifecycle {
	l.Node, l.Wake, l.Partition, l.Pool = report.Node, report.Wake, report.Partition, report.Pool
	if job := report.Job; job.ID != "" {
		l.Job, l.SubmittedAt, l.AllocatedAt, l.JobStartedAt = job.ID, job.SubmittedAt, job.AllocatedAt, job.StartedAt
	}
	l.ResumedAt = firstKnown(report.ResumedAt, l.ResumedAt)
	l.RegisteredAt = firstKnown(l.RegisteredAt, report.RegisteredAt)
	l.IdleAt, l.ReleasedAt = report.IdleAt, report.ReleasedAt
	l.IdledSeconds = max(l.IdledSeconds, report.IdledSeconds)
	if !l.IdleAt.IsZero() {
		l.IdleAt = latest(l.IdleAt, l.JobStartedAt) // A very short job's stamps can cross.
	}
	return l
}

func firstKnown(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	return a
}
