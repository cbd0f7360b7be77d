package noderules

import (
	"cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

// Behind the fence, Slurm ignores only a boot that began within the global SuspendTimeout of the release.
// Where a site keeps that short, a slow instance could bring its node back up and take a job while the
// cloud terminates it. So such a node is drained, and its release counts only once Slurm has saved that too.

// answers says that a node which is up shows no sign of a reboot.
func answers(shown slurm.Node) bool {
	return !shown.Has(slurm.NotResponding, slurm.Down, slurm.Rebooting)
}

// fenceLacksDrain leaves out a node with jobs, which a drain would evict, and one that an admin's hold keeps jobs off.
func (n *Node) fenceLacksDrain(r Reading, shown slurm.Node) bool {
	mayRegister := r.ShortFence && !n.answered
	return mayRegister && !shown.Has(slurm.Drain) && !shown.Busy() && n.Hold.By != events.HeldByAdmin
}

// stepFenceUnsaved waits for Slurm's save, after the drain if one is needed.
func (n *Node) stepFenceUnsaved(in *Input) Action {
	if n.lacksDrain {
		return n.drain(in, ourMark+cmp.Or(n.Hold.Reason, "its last instance is being ended"))
	}
	return Action{LookAgainAt: n.fencedAt.Add(slurm.SavedWithin)}
}
