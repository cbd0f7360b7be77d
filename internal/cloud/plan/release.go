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
func (r *round) fenced(slurm *events.NodeState) bool {
	if slurm.Busy || slurm.Unsaved {
		return false
	}
	if slurm.Power == events.PoweredDown {
		return slurm.Hold.By == events.HeldByAdmin
	}
	return slurm.Power == events.PoweringDown && r.now.Sub(slurm.ReleasedAt) < fenceTrust
}

// releaseInstances hands to termination the instances of a node's ended wakes,
// and that of its current wake once the node is fenced.
func (r *round) releaseInstances(next instances, n *record.Node) {
	for w := range wakesOf(n) {
		released := w != &n.Wake || r.fenced(&n.Slurm)
		if instance := next.get(w.InstanceID); released && instance.Owner == record.OwnedByNode && instance.Node == n.Name {
			instance = next.edit(instance)
			instance.Owner, instance.Reason = record.OwnedByTermination, releaseReason(w)
		}
	}
}

// archiveEnded moves out the ended wakes that have no instance left.
func archiveEnded(n *record.Node) (archive []lifecycle.Lifecycle) {
	var keep []record.Wake
	for i := range n.Ended {
		w := &n.Ended[i]
		if w.HasInstance() {
			keep = append(keep, *w)
		} else if w.Began() {
			w.Reason = releaseReason(w)
			archive = append(archive, w.Lifecycle)
		}
	}
	n.Ended = keep
	return archive
}
