package status

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// SparePool counts a pool's spare nodes.
type SparePool struct {
	Pool   string `json:"pool"`
	Wanted int    `json:"wanted"`
	// Ready counts the idle nodes, static ones included, up to Wanted.
	Ready   int `json:"ready"`
	Booting int `json:"booting"`
}

// standbyOf is zero unless the node is on its way up, or idle.
func standbyOf(r *record.Node) lifecycle.Standby {
	if r.State == lifecycle.Waking || r.State == lifecycle.Booting || r.State == lifecycle.Idle {
		return r.Slurm.Standby
	}
	return lifecycle.Standby{}
}

// addStandby counts each partition's nodes that stand by, and each pool's spare nodes.
func (s *Status) addStandby(partitions []record.Partition, now time.Time) {
	type poolName struct{ partition, pool string }
	spare, standing := map[poolName]SparePool{}, map[string]StandbyNodes{}
	for _, n := range s.Nodes {
		pool, counted := spare[poolName{n.Partition, n.Pool}], standing[n.Partition]
		isSpare := n.Standby.Purpose == lifecycle.Spare
		if isSpare {
			counted.Spare++
		}
		switch {
		case n.Standby.Purpose != "" && !isSpare:
			counted.Ahead++
		case n.State == lifecycle.Idle:
			pool.Ready++
		case isSpare:
			pool.Booting++
		}
		spare[poolName{n.Partition, n.Pool}], standing[n.Partition] = pool, counted
	}
	wanted := map[string][]SparePool{}
	for _, p := range partitions {
		for _, pool := range p.Policy.Pools {
			count, has := pool.At(now).SpareNodes, spare[poolName{p.Name, pool.Name}]
			if count > 0 && !p.Deleted {
				wanted[p.Name] = append(wanted[p.Name], SparePool{pool.Name, count, min(has.Ready, count), has.Booting})
			}
		}
	}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.Spare, p.StandbyNodes = wanted[p.Name], standing[p.Name]
	}
}

// StandbyNodes counts the nodes that are up, or on their way, for spare_nodes and for wake_ahead.
type StandbyNodes struct {
	Spare int `json:"spare"`
	Ahead int `json:"ahead"`
}

func (p SparePool) note() string {
	note := fmt.Sprintf("has %d of %d spare nodes ready in pool %s", p.Ready, p.Wanted, p.Pool)
	if p.Booting > 0 {
		note += fmt.Sprintf(", and %d booting", p.Booting)
	}
	return note
}
