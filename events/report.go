package events

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Report is what the agent sees in Slurm. Each node's entry stands alone, and
// a node's absence means nothing.
type Report struct {
	Version int `json:"version"`
	// Release is the agent's version of nodewake.
	Release string `json:"release,omitempty"`
	// Epoch is the sending agent's. See Stamp.
	Epoch  int64     `json:"epoch"`
	SentAt time.Time `json:"sent_at"`
	// Config is set in the first part of each snapshot.
	Config *ConfigState `json:"config,omitempty"`
	// Pong comes with Config, and is the last Ping that the agent was sent.
	Pong string `json:"pong,omitempty"`
	// Unused comes with Config, and has the suspects that no node can be running
	// on, by a reading of every node just now.
	Unused []lifecycle.InstanceID `json:"unused,omitempty"`
	// Trouble comes with Config.
	Trouble Trouble `json:"trouble,omitzero"`
	// Gates comes with Config, and has the At of each gate that Slurm's nodes follow.
	Gates map[string]time.Time `json:"gates,omitempty"`
	// Waiting comes with Config, unless the agent can't read the queue.
	Waiting Waiting     `json:"waiting,omitzero"`
	Nodes   []NodeState `json:"nodes,omitempty"`
}

// ConfigState says which policies Slurm runs with.
type ConfigState struct {
	Applied ConfigVersion `json:"applied"`
	// Lingering says which nodes Applied removes or reshapes but Slurm still
	// has as they were, and what they wait for. It is empty once there is none.
	Lingering string `json:"lingering,omitempty"`
	// Refused is a newer version that isn't applied, and Error says why.
	Refused ConfigVersion `json:"refused,omitempty"`
	Error   string        `json:"error,omitempty"`
	// FitRules is the version of the agent's test of which pending jobs need a node as it is.
	FitRules int `json:"fit_rules,omitempty"`
}

// Settled says that Slurm has exactly the nodes of a version, with none left to go or change.
func (c ConfigState) Settled(version ConfigVersion) bool {
	return c.Applied == version && c.Lingering == ""
}

// FitKnowsWholeNodes is the first FitRules that counts a whole-node job's memory for all of a node's CPUs.
const FitKnowsWholeNodes = 1

// ConfigVersion identifies one set of accepted policies.
type ConfigVersion string

// Stamp orders the states of one node. The epoch rises with each start of the
// agent and the sequence with each change, so a repeated state has the same stamp.
type Stamp struct {
	Epoch int64 `json:"epoch"`
	Seq   int64 `json:"seq"`
}

// After says whether s is the newer stamp.
func (s Stamp) After(other Stamp) bool {
	return cmp.Or(cmp.Compare(s.Epoch, other.Epoch), cmp.Compare(s.Seq, other.Seq)) > 0
}

// Power is a node's place in Slurm's power-saving cycle.
type Power string

// The power states.
const (
	PoweredDown  Power = "powered-down"
	PoweringUp   Power = "powering-up"
	PoweredUp    Power = "powered-up"
	PoweringDown Power = "powering-down"
)

// Released says that Slurm is powering the node down, or has done so.
func (p Power) Released() bool { return p == PoweringDown || p == PoweredDown }

// Holder is who took a node out of service.
type Holder string

// The holders. A health check whose reason matches unhealthy_reasons counts as Slurm.
const (
	HeldByAdmin    Holder = "admin"
	HeldBySlurm    Holder = "slurm"
	HeldByNodewake Holder = "nodewake"
)

// Hold is a drain or a down.
type Hold struct {
	By     Holder `json:"by"`
	Reason string `json:"reason"`
}

// Job is the job that woke a node.
type Job struct {
	ID lifecycle.JobID `json:"id"`
	// Nodes counts all of the job's nodes.
	Nodes int `json:"nodes"`
	// Peer is one of the job's nodes that was awake already. The rest join its zone.
	Peer        lifecycle.NodeName `json:"peer,omitempty"`
	SubmittedAt time.Time          `json:"submitted_at,omitzero"`
	AllocatedAt time.Time          `json:"allocated_at,omitzero"`
	StartedAt   time.Time          `json:"started_at,omitzero"`
}

// Joint is the id of a job that has several nodes, and is otherwise empty.
// The components of a heterogeneous job, such as 27+0 and 27+1, count as one job.
func (j Job) Joint() lifecycle.JobID {
	if leader, _, heterogeneous := strings.Cut(string(j.ID), "+"); heterogeneous {
		return lifecycle.JobID(leader)
	}
	if j.Nodes > 1 {
		return j.ID
	}
	return ""
}

// NodeState is the whole state of one node.
type NodeState struct {
	Node lifecycle.NodeName `json:"node"`
	// Partition and Pool are empty for a node that has been removed.
	Partition string `json:"partition"`
	Pool      string `json:"pool"`
	// Shape identifies the version of the pool that this node's line in Slurm's config is from.
	Shape string `json:"shape,omitempty"`
	// Retiring, when set, says why the node has to go so that its config can change.
	Retiring string `json:"retiring,omitempty"`
	Stamp    Stamp  `json:"stamp"`
	Power    Power  `json:"power"`
	// Wake lasts from the resume until the instance is known to be going.
	Wake lifecycle.WakeID `json:"wake,omitempty"`
	// Replaces is the wake that Slurm ended just before this one, if the
	// node was resumed again before that wake's instance had gone.
	Replaces lifecycle.WakeID `json:"replaces,omitempty"`
	// Instance is the one that the node's Slurm comment names.
	Instance lifecycle.InstanceID `json:"instance,omitempty"`
	// Busy is set while a job is allocated, suspended or completing there.
	Busy bool `json:"busy,omitempty"`
	// Oversized is set while only small jobs keep the node up, which cheaper pools could take.
	Oversized bool `json:"oversized,omitempty"`
	// Early is set while a node counts as powering up because it has been given
	// a job, and Slurm has yet to resume it. That takes a second at most.
	Early bool `json:"early,omitempty"`
	// Requeueable is set while the node powers up, if Slurm can requeue every
	// job that waits for it.
	Requeueable bool `json:"requeueable,omitempty"`
	// JobHasInstance is set while the node has no instance, and a job that waits for it
	// already pays for another node's.
	JobHasInstance bool `json:"pins,omitempty"`
	// Fleet is set while the node powers up, if it has to launch with other nodes.
	Fleet Fleet `json:"fleet,omitzero"`
	// Reclaims is set while the node powers up, to the most spot reclaims that a job which waits for it has had.
	Reclaims int `json:"reclaims,omitempty"`
	// RoomFor is the job for which the agent has released the node, to make room in the budget.
	RoomFor lifecycle.JobID `json:"room_for,omitempty"`
	// Withheld, when set, says why the node is to get no instance yet.
	Withheld string `json:"withheld,omitempty"`
	// Stays is set while the node powers up, if its jobs are to wait for it through a shortage.
	// The agent clears it once it knows of a shortage, if they have somewhere else to go.
	Stays bool `json:"stays,omitempty"`
	// Shortage is the last that a desire has told of, while the node powers up.
	Shortage string `json:"shortage,omitempty"`
	// Unsaved is set while the node is powering down, but a crash of slurmctld or a late boot could still put it back in service.
	Unsaved bool `json:"unsaved,omitempty"`
	// LostJobs is set once the agent has set the node down because EC2 took its instance from under its jobs.
	LostJobs bool `json:"lost_jobs,omitempty"`
	// Kept is set while Slurm's own settings exempt the node from power saving.
	Kept bool `json:"kept,omitempty"`
	// Leaving is set while Slurm puts off a power-down until the node is empty.
	Leaving      bool      `json:"leaving,omitempty"`
	Hold         Hold      `json:"hold,omitzero"`
	Job          Job       `json:"job,omitzero"`
	ResumedAt    time.Time `json:"resumed_at,omitzero"`
	RegisteredAt time.Time `json:"registered_at,omitzero"`
	// IdledSeconds adds up the spells of idleness that a job has ended.
	IdledSeconds float64 `json:"idled_s,omitempty"`
	// IdleAt is when the node last became idle. It is zero while it is busy.
	IdleAt     time.Time `json:"idle_at,omitzero"`
	ReleasedAt time.Time `json:"released_at,omitzero"`
	// UnusedAt is when the node last had work, if a job has since been given the
	// node and hasn't launched. The idle timeout then runs from here.
	UnusedAt time.Time `json:"unused_at,omitzero"`
	// Standby is set while the agent wants the node up although it has no job.
	Standby    lifecycle.Standby    `json:"standby,omitzero"`
	StandbyUse lifecycle.StandbyUse `json:"standby_use,omitzero"`
	// CompletingAt is since when the node has had completing jobs and no others.
	CompletingAt time.Time `json:"completing_at,omitzero"`
}

// IdleClock is when the node last had work. It is zero while it has some.
func (s *NodeState) IdleClock() time.Time { return cmp.Or(s.UnusedAt, s.IdleAt) }
