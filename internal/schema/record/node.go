package record

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Node is what the cloud knows about one Slurm node.
type Node struct {
	Meta
	Name lifecycle.NodeName `json:"node"`
	// State and Reason are what `nodewake status` shows.
	State  lifecycle.State `json:"state"`
	Reason string          `json:"reason,omitempty"`
	// BootLog is the end of the output of its last boot, if that failed.
	BootLog string `json:"boot_log,omitempty"`
	// Slurm is the newest state that the agent has reported.
	Slurm events.NodeState `json:"slurm"`
	// Wake is the one that Slurm knows of, if any.
	Wake Wake `json:"wake,omitzero"`
	// Ended are wakes that Slurm is done with. Each stays here until it has
	// no instance left, and then moves to the lifecycles table.
	Ended []Wake `json:"ended,omitempty"`
	Spent Spent  `json:"spent,omitzero"`
	Tally Tally  `json:"tally,omitzero"`
	// Shortage is the last that the node met. It outlasts the wake, which may end between two sweeps.
	Shortage Shortage `json:"shortage,omitzero"`
	// Sent is the last desire that went to the agent, and SentEpoch the
	// agent's epoch at that time.
	Sent      events.Desire `json:"sent,omitzero"`
	SentEpoch int64         `json:"sent_epoch,omitempty"`
}

// Wake is a lifecycle in progress.
type Wake struct {
	lifecycle.Lifecycle
	// OpenAttempt is the launch whose outcome the wake waits for. While it is
	// set, no other starts.
	OpenAttempt lifecycle.AttemptID `json:"open_attempt,omitempty"`
	ClaimedAt   time.Time           `json:"claimed_at,omitzero"`
	// Claims counts the attempts that the wake has joined, to keep their ids apart.
	Claims  int       `json:"claims,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Retries counts the waits before another attempt, which grow.
	Retries int `json:"retries,omitempty"`
	// OverBudget is set while the wake waits for room.
	OverBudget bool `json:"over_budget,omitempty"`
	// AdmittedAt is when the cloud heard of the wake, or when it was last over
	// the budget, put off or out of capacity. Its boot_timeout runs from then.
	AdmittedAt time.Time `json:"admitted_at,omitzero"`
	// OverSpotCap is set once EC2 has refused the wake's capped price. It then needs a full share of the budget.
	OverSpotCap bool `json:"over_spot_cap,omitempty"`
	// HighestPrice is the most that the launch of its spot instance offered to pay an hour, or 0 for no limit.
	HighestPrice float64 `json:"highest_price,omitempty"`
	// StartedOverAt is when the wake last ran out of launch options, and had
	// to keep trying. The wake ignores the cool-downs that began up to then.
	StartedOverAt time.Time `json:"started_over_at,omitzero"`
	// PutOff, when set, says why the wake launches nothing for now.
	PutOff string `json:"put_off,omitempty"`
	// Waited is set once a shortage, the budget or the price limit has held the launch back.
	Waited bool `json:"waited,omitempty"`
	// WarmClaim is the warm instance whose start the wake waits for. While it
	// is set, no launch starts.
	WarmClaim lifecycle.InstanceID `json:"warm_claim,omitempty"`
	// Fingerprint stands for the settings that the instance was launched with.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Block is the id of the Capacity Block that the instance is in.
	Block string `json:"block,omitempty"`
	// Outdated says that, at the last sweep, its pool had other settings.
	Outdated bool `json:"outdated,omitempty"`
	// ProgramVersion is the version that the instance's boot program reported.
	ProgramVersion string `json:"release,omitempty"`
	// WasStatic is set once the node has been static during this wake.
	WasStatic bool   `json:"was_static,omitempty"`
	Subnet    string `json:"subnet,omitempty"`
	Address   string `json:"address,omitempty"`
	// BootingAgainAt is since when Slurm has shown the node as powering up, though it had registered.
	BootingAgainAt time.Time `json:"booting_again_at,omitzero"`
	// HeldAt is since when an admin has had the node drained or down.
	HeldAt time.Time `json:"held_at,omitzero"`
	// NoPolicyAt is since when no stored policy has had the node's pool.
	NoPolicyAt time.Time `json:"no_policy_at,omitzero"`
	// RebalanceAt is the instance's. A notice before SparedUntil doesn't close the node.
	RebalanceAt time.Time `json:"rebalance_at,omitzero"`
	SparedUntil time.Time `json:"spared_until,omitzero"`
	// GaveUpOnJobs is set once the agent has been told to clear jobs that are stuck in COMPLETING.
	GaveUpOnJobs bool `json:"gave_up_on_jobs,omitempty"`
	// InstanceGone is set once EC2 has shown the instance going.
	InstanceGone bool    `json:"instance_gone,omitempty"`
	Failure      Failure `json:"failure,omitzero"`
}

// Awake says whether Slurm knows of a wake of the node.
func (n *Node) Awake() bool { return n.Wake.Wake != "" }

// Wakes lists the ended wakes and then the current one.
func (n Node) Wakes() []Wake {
	if !n.Awake() {
		return n.Ended
	}
	return append(slices.Clone(n.Ended), n.Wake)
}

// HasInstance says whether the wake has a live instance, or may yet get one
// from a launch in flight.
func (w *Wake) HasInstance() bool {
	return w.Pending() || (w.InstanceID != "" && !w.InstanceGone)
}

// Pending says that a launch or a start is under way for the wake.
func (w *Wake) Pending() bool { return w.OpenAttempt != "" || w.WarmClaim != "" }

// Began is false for the wake that the agent makes up for a node which it finds
// powering down and knows nothing else about. Such a wake is no lifecycle.
func (w Wake) Began() bool { return !w.ResumedAt.IsZero() || w.InstanceID != "" }

// Addresses maps nodes to the IPv4 addresses that their names resolve to.
type Addresses map[lifecycle.NodeName]string
