package record

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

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
