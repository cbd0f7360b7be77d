package record

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A cluster has one of each record in this file, in its state table.

// AgentSilentAfter is three missed snapshots.
const AgentSilentAfter = 3 * time.Minute

// Agent is what the head node's agent last said about itself.
type Agent struct {
	Meta
	Epoch          int64  `json:"epoch"`
	ProgramVersion string `json:"release,omitempty"`
	// Pong is the last ping that has come back from it.
	Pong string `json:"pong,omitempty"`
	// SentAt is by the head node's clock and SeenAt by the cloud's.
	SentAt time.Time          `json:"sent_at"`
	SeenAt time.Time          `json:"seen_at"`
	Config events.ConfigState `json:"config"`
	// Unused are the suspected orphans that no node used at SentAt.
	Unused []lifecycle.InstanceID `json:"unused,omitempty"`
	// Gates has, by partition, the At of the gate that Slurm's nodes follow.
	Gates map[string]time.Time `json:"gates,omitempty"`
}

// Pace shares Route 53's rate limit among all the functions that run at once.
type Pace struct {
	Meta
	// NextAt is the first turn that nobody has taken.
	NextAt time.Time `json:"next_at"`
}

// Watch is what the monitor has to remember between sweeps.
type Watch struct {
	Meta
	// CountedTo has, by partition, the newest resume that a sweep found past its
	// target. A wake resumed by then has been counted against the SLO.
	CountedTo map[string]time.Time `json:"counted_to,omitempty"`
	// HeldSince has when a sweep first saw each instance under an admin's hold.
	HeldSince map[lifecycle.InstanceID]time.Time `json:"held_since,omitempty"`
}

// Deployed has the digest of each policy that the stack's settings last pushed.
type Deployed struct {
	Meta
	Digests map[string]string `json:"digests,omitempty"`
}
