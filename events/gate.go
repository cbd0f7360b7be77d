package events

import (
	"slices"
	"time"
)

// Gate is the desired state of a partition's sleeping nodes: which are closed,
// and which are to wake with no job. One message stands for any number of nodes.
type Gate struct {
	Partition string `json:"partition"`
	// At orders the gates of one partition.
	At     time.Time `json:"at"`
	Limits []Limit   `json:"limits,omitempty"`
	// Static has, by pool, how many of its first nodes are kept up.
	Static map[string]int `json:"static,omitempty"`
}

// Limit closes sleeping nodes. It never affects one that is awake.
type Limit struct {
	// Pools is empty for all of the partition's.
	Pools []string `json:"pools,omitempty"`
	// Awake is how many nodes of each pool may be awake. The first sleeping
	// nodes stay open to make up that number, and the rest are closed.
	Awake int `json:"awake"`
	// UntilUp counts a node towards Awake only until it is up.
	UntilUp bool   `json:"until_up,omitempty"`
	Reason  string `json:"reason"`
}

// Limit finds the first limit on a pool.
func (g Gate) Limit(pool string) (Limit, bool) {
	for _, l := range g.Limits {
		if len(l.Pools) == 0 || slices.Contains(l.Pools, pool) {
			return l, true
		}
	}
	return Limit{}, false
}
