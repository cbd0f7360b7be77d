package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (r *round) pickNewestReports() {
	for i := range r.seen.Slurm {
		report := &r.seen.Slurm[i]
		if other := r.reports[report.Node]; other == nil || report.Stamp.After(other.Stamp) {
			r.reports[report.Node] = report
		}
	}
}

// isNews says that there is a report on a node, and that no newer one came first.
func isNews(n *record.Node, report *events.NodeState) bool {
	return report != nil && report.Stamp.After(n.Slurm.Stamp)
}

// applyReport stores the agent's report on a node, and begins or ends wakes to match.
func (r *round) applyReport(n *record.Node, report *events.NodeState) {
	if !isNews(n, report) || !understood(report) {
		return
	}
	pool := poolOf(n)
	forgetRestoredLaunch(n, report)
	n.Slurm = *report
	if report.Partition == "" { // The node has been removed.
		n.Slurm.Partition, n.Slurm.Pool, n.Slurm.Shape = pool.partition, pool.name, pool.shape
	}
	w := &n.Wake
	newWake := n.Awake() && w.Wake != report.Wake
	if newWake && !r.mayStillServe(w, report) {
		n.Ended, *w = append(n.Ended, *w), record.Wake{}
	}
	// An agent that lost its state takes the id in the node's comment, even if the node was resumed again meanwhile.
	resumedAgain := report.RegisteredAt.IsZero() && !w.RegisteredAt.IsZero()
	if (newWake || resumedAgain) && report.Power == events.PoweringUp {
		// The instance is carried over, and has to register afresh. It gets no second boot_timeout.
		w.RegisteredAt, w.JobStartedAt = time.Time{}, time.Time{}
		if w.Failure.Cause != registerTimeout {
			w.Failure = record.Failure{}
		}
	}
	if w.Wake == "" && report.Power == events.PoweringUp {
		w.AdmittedAt = r.now // An outage may have held the report up for longer than boot_timeout.
	}
	if report.Wake != "" {
		copySlurmFacts(&w.Lifecycle, &n.Slurm)
	}
}

// forgetRestoredLaunch drops the open launch of a wake that the same agent has since finished. No wake
// finishes with a launch open, so the record is from a backup. If the new wake took that launch's
// instance, another restore could end it with the old wake. It becomes an orphan instead.
func forgetRestoredLaunch(n *record.Node, report *events.NodeState) {
	wokeAfresh := report.Power == events.PoweringUp && report.Wake != n.Wake.Wake && report.Replaces == "" && report.Instance == ""
	if wokeAfresh && report.Stamp.Epoch == n.Slurm.Stamp.Epoch && n.Wake.InstanceID == "" {
		n.Wake.OpenAttempt, n.Wake.ClaimedAt = "", time.Time{}
	}
}

// endMismatchedWake believes Slurm where the node's comment names another instance
// than the wake does, which only lost or restored tables bring about. The wake's
// instance was never told its name. It moves to an ended wake, to be terminated.
func endMismatchedWake(n *record.Node) {
	w := &n.Wake
	if n.Slurm.Instance != "" && w.InstanceID != "" && w.InstanceID != n.Slurm.Instance {
		w.Wake += lifecycle.WakeID("-" + w.InstanceID)
		n.Ended, *w = append(n.Ended, *w), record.Wake{}
		copySlurmFacts(&w.Lifecycle, &n.Slurm)
	}
}

// understood guards against reading a report that we can't place, such as one
// from a later version, as "no wake".
func understood(report *events.NodeState) bool {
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
func (r *round) mayStillServe(old *record.Wake, report *events.NodeState) bool {
	if report.Wake == "" || !old.HasInstance() || r.state.Instances.Get(old.InstanceID).Owner == record.OwnedByTermination {
		return false
	}
	if report.Instance != "" && report.Instance != old.InstanceID {
		return false // Slurm names another, so this record is from a backup.
	}
	replaced := report.Replaces == old.Wake && report.Power == events.PoweringUp
	return !replaced || old.RegisteredAt.IsZero()
}

func copySlurmFacts(l *lifecycle.Lifecycle, report *events.NodeState) {
	l.Node, l.Wake, l.Partition, l.Pool = report.Node, report.Wake, report.Partition, report.Pool
	foreseen := report.StandbyUse.WokenFor != "" && report.Job.AllocatedAt.IsZero() // That job only has its nodes launch together.
	if job := report.Job; job.ID != "" && !foreseen {
		l.Job, l.SubmittedAt, l.AllocatedAt, l.JobStartedAt = job.ID, job.SubmittedAt, job.AllocatedAt, job.StartedAt
	}
	l.ResumedAt = firstKnown(report.ResumedAt, l.ResumedAt)
	l.RegisteredAt = firstKnown(l.RegisteredAt, report.RegisteredAt)
	l.IdleAt, l.ReleasedAt = report.IdleAt, report.ReleasedAt
	l.IdledSeconds = max(l.IdledSeconds, report.IdledSeconds)
	l.Standby, l.StandbyUse = report.Standby, mergeStandbyUse(l.StandbyUse, report.StandbyUse)
	if !l.IdleAt.IsZero() {
		l.IdleAt = latest(l.IdleAt, l.JobStartedAt) // A very short job's stamps can cross.
	}
}
