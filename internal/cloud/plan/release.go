package plan

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// fenced says that no job is on the node and none can reach its instance. This
// is the one condition under which a current wake's instance is ended.
//
// While a node is powering down, Slurm ignores its registrations. Once it is
// powered down, a registration would revive it, so the agent is first asked to
// power it down again, unless an admin's hold keeps jobs away as it is. A
// release that a crash of slurmctld could undo is no fence yet.
func (r round) fenced(slurm events.NodeState) bool {
	if slurm.Busy || slurm.Unsaved {
		return false
	}
	if slurm.Power == events.PoweredDown {
		return slurm.Hold.By == events.HeldByAdmin
	}
	return slurm.Power == events.PoweringDown && r.now.Sub(slurm.ReleasedAt) < fenceTrust
}

// unwanted lists the wakes of a node whose instances are to be ended.
func (r round) unwanted(n record.Node) []record.Wake {
	if n.Awake() && r.fenced(n.Slurm) {
		return n.Wakes()
	}
	return n.Ended
}

// archiveEnded moves out the ended wakes that have no instance left.
func archiveEnded(n record.Node) (record.Node, []lifecycle.Lifecycle) {
	var keep []record.Wake
	var archive []lifecycle.Lifecycle
	for _, w := range n.Ended {
		switch {
		case w.HoldsInstance():
			keep = append(keep, w)
		case w.Began():
			w.Reason = releaseReason(w)
			archive = append(archive, w.Lifecycle)
		}
	}
	n.Ended = keep
	return n, archive
}
