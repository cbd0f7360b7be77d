package events

import (
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Instructions is one SQS message to the agent.
type Instructions struct {
	Version int `json:"version"`
	// Config, when set, is the version of the policies that Slurm should run with.
	Config ConfigVersion `json:"config,omitempty"`
	// Epoch, when set, is the highest that the cloud has seen. An agent below
	// it, as after a lost disk and a clock set back, must move past it.
	Epoch int64 `json:"epoch,omitempty"`
	// Ping asks for a snapshot now, whose Pong has this value.
	Ping string `json:"ping,omitempty"`
	// Suspects are instances that no record accounts for. For a few minutes,
	// the agent's snapshots say which of them no node uses.
	Suspects []Suspect `json:"suspects,omitempty"`
	Gates    []Gate    `json:"gates,omitempty"`
	Nodes    []Desire  `json:"nodes,omitempty"`
}

// Suspect is an instance that may be an orphan.
type Suspect struct {
	Instance lifecycle.InstanceID `json:"instance"`
	Address  string               `json:"address,omitempty"`
}

// DesiredState is where the agent should steer a node.
type DesiredState string

// The desired states.
const (
	// Up keeps the node in service.
	Up DesiredState = "up"
	// Off powers the node down once it is empty.
	Off DesiredState = "off"
	// Closed drains the node, and then powers it down.
	Closed DesiredState = "closed"
)

// Desire is the desired state of one node, for one wake.
type Desire struct {
	Node     lifecycle.NodeName   `json:"node"`
	Wake     lifecycle.WakeID     `json:"wake"`
	State    DesiredState         `json:"state"`
	Reason   string               `json:"reason"`
	Instance lifecycle.InstanceID `json:"instance,omitempty"`
	// Cause and Until are as in a Limit. They say why this wake can't serve jobs, where its pool's limit may not.
	Cause WaitCause `json:"cause,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// Market, with Up, is that of Instance.
	Market lifecycle.Market `json:"market,omitempty"`
	// IdleAt, when set, limits an Off to the spell of idleness that began then.
	IdleAt time.Time `json:"idle_at,omitzero"`
	// EvenIfHeld extends an Off to a node that an admin has drained or set down. The hold stays.
	EvenIfHeld bool `json:"even_if_held,omitempty"`
	// CompletingAt, when set, gives up on the completing jobs that have been alone on the node since then.
	CompletingAt time.Time `json:"completing_at,omitzero"`
	// Shortage, with Up, says why every launch option of the wake has failed.
	Shortage string `json:"shortage,omitempty"`
	// WhileBooting limits a Closed to a node that hasn't registered meanwhile.
	WhileBooting bool `json:"while_booting,omitempty"`
	// WhileUp puts a Closed off while Slurm has lost the registration of a node with jobs, which a drain would then end.
	WhileUp bool `json:"while_up,omitempty"`
	// IfRequeueable limits a Closed to a node whose waiting jobs would survive it.
	IfRequeueable bool `json:"if_requeueable,omitempty"`
	// KeepsRequeueDelay keeps Slurm's two-minute requeue delay for the jobs that a Closed requeues.
	KeepsRequeueDelay bool `json:"keeps_hold,omitempty"`
	// Reopen withdraws a Closed: its drain is to be lifted, unless the node has begun to power down.
	Reopen bool `json:"reopen,omitempty"`
	// Interrupted says that EC2 is reclaiming Instance, so its jobs are to be
	// signalled, and requeued where they allow it.
	Interrupted bool `json:"interrupted,omitempty"`
	// ReclaimAt, with Interrupted, is when EC2 takes Instance.
	ReclaimAt time.Time `json:"reclaim_at,omitzero"`
	// InstanceGone says that the wake has no instance left: EC2 shows it
	// going, or it never had one.
	InstanceGone bool `json:"instance_gone,omitempty"`
	// InstanceShuttingDown, with InstanceGone, says that Instance was taken from under its jobs, whose processes may still run.
	InstanceShuttingDown bool `json:"instance_shutting_down,omitempty"`
	// InstanceStopped says that EC2 has shown Instance stopping. It may have been started since.
	InstanceStopped bool `json:"instance_stopped,omitempty"`
	// At orders the desires of one node.
	At time.Time `json:"at"`
}
