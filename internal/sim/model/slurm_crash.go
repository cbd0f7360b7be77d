package model

import "time"

// saveDelay is the longest that slurmctld puts off a save.
const saveDelay = 5 * time.Second

// unsavedRelease is how a node was before a POWER_DOWN that isn't on disk yet.
type unsavedRelease struct {
	flags           Flags
	reason, comment string
	slurmd          *Slurmd
	savedAt         time.Time
}

// noteRelease remembers a node's state before a POWER_DOWN, for a crash to restore.
func (s *Slurm) noteRelease(n *Node) {
	if n.Up() && len(n.Jobs) == 0 && !n.Has(PowerDown) {
		n.unsaved = &unsavedRelease{n.Flags, n.Reason, n.Comment, n.Slurmd, s.clock.Now().Add(saveDelay)}
	}
}

// Unsaved says that a crash now would undo the node's release.
func (s *Slurm) Unsaved(n *Node) bool {
	return n.unsaved != nil && s.clock.Now().Before(n.unsaved.savedAt) && len(n.Jobs) == 0 &&
		n.Has(PowerDown|PoweringDown|PoweredDown) && !n.Has(PowerUp|PoweringUp)
}

// Crash ends slurmctld without a save, and returns the nodes that are up again. Of
// all that a real one forgets, this one forgets only the releases of empty nodes.
func (s *Slurm) Crash() (revived []*Node) {
	for _, n := range s.nodes {
		if !s.Unsaved(n) {
			continue
		}
		was := n.unsaved
		n.Flags, n.Reason, n.Comment, n.Slurmd = was.flags, was.reason, was.comment, was.slurmd
		revived = append(revived, n)
		if n.Slurmd.Silent {
			s.Silence(n.Slurmd)
		}
	}
	s.Stop()
	return revived
}
