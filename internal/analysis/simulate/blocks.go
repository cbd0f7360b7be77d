package simulate

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// activeBlocks describes a partition's Capacity Blocks as active for longer than any history, with room for all nodes.
func activeBlocks(p *record.Partition) (blocks map[string]record.Reservation) {
	for _, pool := range p.PrepaidPools() {
		id := pool.Launch.CapacityReservation
		if id == "" {
			continue
		}
		if blocks == nil {
			blocks = map[string]record.Reservation{}
		}
		blocks[id] = record.Reservation{
			ID: id, State: record.ReservationActive, Block: true, InstanceType: pool.Type.Name,
			Count: blocks[id].Count + pool.MaxNodes, EndAt: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
		}
	}
	return blocks
}

func (c *cluster) blockAssumptions() (list []string) {
	for _, p := range c.partitions {
		for _, pool := range p.record.PrepaidPools() {
			if pool.Launch.CapacityReservation == "" {
				list = append(list, fmt.Sprintf("Pool %s names no Capacity Block, so it runs no job.", pool.Name))
			} else {
				list = append(list, fmt.Sprintf("The Capacity Block of pool %s is active throughout, and only the hours of its instances count.", pool.Name))
			}
		}
	}
	return list
}
