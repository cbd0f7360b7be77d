package model

import (
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Flags is a node's state, without the part that its jobs determine.
type Flags uint16

// The flags, as Slurm names them.
const (
	Down Flags = 1 << iota
	Drain
	NotResponding
	PowerDown
	PowerUp
	PoweredDown
	PoweringDown
	PoweringUp
	InvalidReg
)

// Resources is what a node has or a job takes of it.
type Resources struct{ CPUs, MemoryMiB, GPUs int }

func (r Resources) fits(need Resources) bool {
	return r.CPUs >= need.CPUs && r.MemoryMiB >= need.MemoryMiB && r.GPUs >= need.GPUs
}

func (r Resources) plus(other Resources, times int) Resources {
	return Resources{r.CPUs + times*other.CPUs, r.MemoryMiB + times*other.MemoryMiB, r.GPUs + times*other.GPUs}
}

// Slurmd is the daemon that one start of an instance runs for a node.
type Slurmd struct {
	Node     lifecycle.NodeName
	Instance lifecycle.InstanceID
	Address  string
	// StartedAt is also the boot time that it claims, as `slurmd -b` does.
	StartedAt time.Time
	// Silent is set once its machine has gone.
	Silent bool
	Defect Defect
}

// Node is one of Slurm's nodes. Only the model may change it.
type Node struct {
	Name lifecycle.NodeName
	// Origin is from the comment above its line.
	slurmconf.Origin
	Flags                  Flags
	Reason, Comment, Extra string
	// Slurmd is the last to have registered, until the node is powered down.
	Slurmd *Slurmd
	// Jobs wait for the node, run on it, are suspended or are completing.
	Jobs                               []*Job
	Free                               Resources
	ResumedAt, SuspendedAt, LastBusyAt time.Time

	line  *nodeLine
	index int
	// available is its bit in Slurm's avail_node_bitmap, which the flags don't determine.
	available bool
	// completing and suspended count its jobs in those states.
	completing, suspended int
	passDue               bool
	unsaved               *unsavedRelease
	booking               *booking
}

// Has says whether the node has any of the flags.
func (n *Node) Has(flags Flags) bool { return n.Flags&flags != 0 }

// Up says that a job could start on the node now.
func (n *Node) Up() bool {
	return n.Slurmd != nil && !n.Has(PoweredDown|PoweringDown|PoweringUp)
}

// Open says that the scheduler may give the node a job.
func (n *Node) Open() bool { return n.available }

// Size is what the node has when it is empty.
func (n *Node) Size() Resources { return n.line.size }

func (n *Node) allocated() bool { return len(n.Jobs) > n.completing+n.suspended }

// inUse says that scontrol shows CPUs or memory as allocated. A suspended job keeps only its memory.
func (n *Node) inUse() bool {
	return len(n.Jobs) > n.suspended || (n.suspended > 0 && !n.line.partition.cpusOnly)
}

func (n *Node) makeAvailable() {
	n.available = n.available || !n.Has(PowerDown|PoweringDown)
}

func (n *Node) syncAvailable() {
	if n.Has(Down | Drain | NotResponding) {
		n.available = false
	} else {
		n.makeAvailable()
	}
}

// Shown is the node as scontrol shows it.
func (n *Node) Shown() slurm.Node {
	base := slurm.Flag("IDLE")
	switch {
	case n.Has(Down):
		base = slurm.Down
	case n.allocated() && n.Free.CPUs <= 0:
		base = slurm.Allocated
	case n.allocated():
		base = slurm.Mixed
	}
	shown := slurm.Node{
		Name: n.Name, Flags: append(make([]slurm.Flag, 0, 3), base), InUse: n.inUse(),
		Load: slurm.Resources(n.line.size.plus(n.Free, -1)), Size: slurm.Resources(n.line.size),
		Reason: n.Reason, Comment: n.Comment, Extra: n.Extra, Address: string(n.Name), LastBusyAt: n.LastBusyAt,
	}
	if n.completing > 0 {
		shown.Flags = append(shown.Flags, slurm.Completing)
	}
	if n.booking != nil {
		shown.Flags = append(shown.Flags, slurm.Reserved)
		if !n.booking.ForJobs {
			shown.Flags = append(shown.Flags, slurm.Maintenance)
		}
	}
	words := [...]slurm.Flag{
		slurm.Drain, slurm.NotResponding, slurm.PowerDown, slurm.PowerUp, slurm.PoweredDown, slurm.PoweringDown, slurm.PoweringUp, slurm.InvalidReg,
	}
	for i, word := range words {
		if n.Has(Drain << i) {
			shown.Flags = append(shown.Flags, word)
		}
	}
	if n.Slurmd != nil {
		shown.Address, shown.SlurmdStartedAt = n.Slurmd.Address, n.Slurmd.StartedAt.Truncate(time.Second)
	}
	shown.Load, shown.Size = slurm.Resources(n.Size().plus(n.Free, -1)), slurm.Resources(n.Size())
	return shown
}

// changed follows every change of a node.
func (s *Slurm) changed(n *Node) {
	s.offer(n)
	if !n.passDue && (n.toResume() || n.toSuspend()) {
		n.passDue = true
		s.later(s.PowerSaveDelay, func() { s.savePower(n) })
	}
	notify(s.OnNode, n)
}
