// Package lifecycle defines the names and ids that all parts of nodewake share,
// and describes one node's life from its wake to its release.
package lifecycle

import (
	"strconv"
	"strings"
)

// NodeName is Slurm's name for a node: <partition>-<pool>-<n>.
type NodeName string

// Index is the number that ends the name, or 0 if none does.
func (n NodeName) Index() int {
	index, _ := strconv.Atoi(string(n[strings.LastIndexByte(string(n), '-')+1:]))
	return index
}

// WakeID identifies one wake of one node. Only the agent issues them, and
// they carry no order.
type WakeID string

// InstanceID is EC2's name for a machine.
type InstanceID string

// AttemptID identifies one launch call, and is that call's client token.
type AttemptID string

// JobID is a Slurm job as squeue prints it: "7", or "7_3" for an array task.
type JobID string

// Market is how an instance is bought.
type Market string

// The markets.
const (
	OnDemand Market = "on-demand"
	Spot     Market = "spot"
	// CapacityBlock is capacity that was paid for in advance, from a start to an end.
	CapacityBlock Market = "capacity-block"
)

// State is a node's state as `nodewake status` shows it.
type State string

// The states of a node.
const (
	Off       State = "off"
	Waking    State = "waking"
	Booting   State = "booting"
	Idle      State = "idle"
	Busy      State = "busy"
	Draining  State = "draining"
	Releasing State = "releasing"
	Closed    State = "closed"
)
