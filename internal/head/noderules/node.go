// Package noderules is the agent's rules for one Slurm node. It has no I/O and
// no clock, so the agent and the replay of a job history can both run it.
//
// After each reading of Slurm, settle any doubt that Node.UseInDoubt finds. Then call Node.Observe,
// Node.ObserveQueue if the jobs were read too, and Node.Step. Carry out the Action, and read again.
// Only a gate's limit needs more than one node: PastLimit takes a pool.
package noderules

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Node is what the agent remembers about a node: its report, and what the
// cloud needn't know. Its JSON is stored in the agent's state file.
type Node struct {
	events.NodeState
	// Waker is the job in NodeState.Job, until that job starts.
	Waker Waker `json:"waker,omitzero"`
	// LastBusyAt is Slurm's LastBusyTime at the last reading.
	LastBusyAt time.Time `json:"last_busy_at,omitzero"`
	// OldReason is the node's reason while it had no hold. Later versions of
	// Slurm keep a reason after RESUME, and append their own to it.
	OldReason string `json:"old_reason,omitempty"`
	// EvictedAt is when a drain or a down of ours took jobs off the node.
	EvictedAt time.Time `json:"evicted_at,omitzero"`
	Underuse  Underuse  `json:"underuse,omitzero"`
	// Market is that of the wake's instance. It is empty until the cloud names one, and after the state file was lost.
	Market lifecycle.Market `json:"market,omitempty"`
	// DownAfterReboot is as Slurm showed it during the last `scontrol reboot`.
	DownAfterReboot bool `json:"down_after_reboot,omitempty"`

	// These record commands that were sent during the wake. They outlast a phase.
	PowerDownSent bool `json:"power_down_sent,omitempty"`
	UndrainSent   bool `json:"heard_again,omitempty"`
	JobsWarned    bool `json:"jobs_warned,omitempty"`

	// fencedAt is when this agent first saw the node powering down. It isn't
	// stored, because the next agent may have another clock.
	fencedAt time.Time
	// answered says that the wake's instance had booted when the node was last up. lacksDrain is set while its fence needs a drain.
	answered, lacksDrain bool
	// completingSeenAt is since when the node has shown COMPLETING, with no other job known to be there.
	completingSeenAt time.Time
	// called is set on a sleeping node that is to be woken to stand by. It is a pointer because few of 10,000 nodes have one.
	called *Call
}

// Phase is how far a node is in its cycle. It is derived, and never stored.
type Phase string

// The phases, in their usual order. Asleep and LeftFenced have no wake.
const (
	// Asleep is powered down, whether open or closed.
	Asleep Phase = "asleep"
	// Allocated has been given a job, and Slurm will resume it within a second.
	Allocated Phase = "allocated"
	// PoweringUp has been resumed, and its slurmd hasn't registered.
	PoweringUp Phase = "powering-up"
	// Up has registered.
	Up Phase = "up"
	// PowerDownPending is up, and Slurm will power it down once it is empty.
	PowerDownPending Phase = "power-down-pending"
	// FenceUnsaved is powering down, but a crash of slurmctld could bring it back up.
	FenceUnsaved Phase = "fence-unsaved"
	// Fenced is powering down, so it can get no job and its instance may go.
	Fenced Phase = "fenced"
	// PoweredDown has lost its fence or timed out its boot, but its wake isn't over.
	PoweredDown Phase = "powered-down"
	// LeftFenced is still powering down after its wake, because of a gate or an admin's hold.
	LeftFenced Phase = "left-fenced"
)

// Phase derives the node's phase.
func (n *Node) Phase() Phase {
	switch {
	case n.Wake == "" && n.Power == events.PoweringDown:
		return LeftFenced
	case n.Wake == "":
		return Asleep
	case n.Early:
		return Allocated
	case n.Power == events.PoweringUp:
		return PoweringUp
	case n.Power == events.PoweredDown:
		return PoweredDown
	case n.Unsaved:
		return FenceUnsaved
	case n.Power == events.PoweringDown:
		return Fenced
	case n.Leaving:
		return PowerDownPending
	}
	return Up
}

// enter moves the node to a power state, and resets the data that belongs to one.
func (n *Node) enter(power events.Power) {
	if power == n.Power {
		return
	}
	n.Power = power
	n.Requeueable, n.JobHasInstance, n.Reclaims = false, false, 0
	n.Withheld, n.Stays, n.Shortage, n.Fleet = "", false, "", events.Fleet{}
	n.Unsaved, n.fencedAt = false, time.Time{}
	n.CompletingAt, n.completingSeenAt = time.Time{}, time.Time{}
	if power == events.PoweredUp || power == events.PoweringDown {
		n.ReleasedAt = time.Time{}
	}
}

// forgetWake resets the data that belongs to a wake.
func (n *Node) forgetWake() {
	*n = Node{OldReason: n.OldReason, NodeState: events.NodeState{
		Node: n.Node, Partition: n.Partition, Pool: n.Pool, Stamp: n.Stamp, Power: n.Power, Hold: n.Hold,
	}}
}

// WorthStoring says whether the next agent needs this record. It needs an
// admin's hold too, because Slurm may erase one while no agent runs.
func (n *Node) WorthStoring() bool {
	return n.Phase() != Asleep || n.Hold.By == events.HeldByAdmin
}
