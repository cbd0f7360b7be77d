package importer

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/policy"
)

// strategy is what one of EC2's allocation strategies becomes.
type strategy struct {
	allocation policy.Allocation
	caveat     string
}

func strategies() map[string]strategy {
	const noPriorities = "nodewake gives EC2 no priorities among types or subnets, so this is "
	return map[string]strategy{
		"lowest-price":                   {policy.LowestPrice, ""},
		"capacity-optimized":             {policy.CapacityOptimized, ""},
		"price-capacity-optimized":       {policy.PriceCapacityOptimized, ""},
		"prioritized":                    {policy.InOrder, noPriorities + "in-order: types in turn, each in all subnets at once"},
		"capacity-optimized-prioritized": {policy.CapacityOptimized, noPriorities + "capacity-optimized"},
		"diversified":                    {policy.PriceCapacityOptimized, "nodewake doesn't spread a launch over types, so this is price-capacity-optimized"},
	}
}

// allocation converts a strategy. A config that names none means lowest-price, which matters only among several types.
func (im *importer) allocation(n *value, g group) []setting[Pool] {
	if g.purchase == policy.CapacityBlock {
		n.whyUnused = "a Capacity Block has one type and one zone"
		return nil
	}
	if !n.given() && len(g.types) < 2 {
		return nil
	}
	all := strategies()
	chosen := all[im.choice(n, "lowest-price", slices.Sorted(maps.Keys(all))...)]
	if !n.given() && g.purchase == policy.Spot {
		chosen.caveat = `the old tool's default is lowest-price, so that is the "allocation"; price-capacity-optimized is reclaimed less often`
	}
	s := set(n, func(p *Pool) { p.Allocation = chosen.allocation })
	s.caveat = chosen.caveat
	return []setting[Pool]{s}
}

func (im *importer) spotPrice(n *value, purchase policy.Purchase) []setting[Pool] {
	if !n.given() {
		return nil
	}
	usd, err := strconv.ParseFloat(im.text(n), 64)
	switch {
	case err != nil || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0):
		im.expected(n, "US dollars an hour, such as 0.25")
	case purchase != policy.Spot:
		n.whyUnused = "the queue buys no spot instances"
	case usd == 0:
		n.whyUnused = "ParallelCluster takes 0 for no limit"
	default:
		return []setting[Pool]{set(n, func(p *Pool) { p.MaxSpotUSD = usd })}
	}
	return nil
}

// reservation converts a CapacityReservationTarget. EC2 launches outside a
// group that is full, and refuses a launch into one reservation that is.
func (im *importer) reservation(target *value, purchase policy.Purchase) []setting[Pool] {
	id := firstGiven(target.at("CapacityReservationId"), target.at("CapacityReservationResourceGroupArn"))
	// Left out, the id would have the pool buy beside a reservation that is paid for. A pool in
	// a Capacity Block stays closed instead.
	if id.placeholder != "" && purchase == policy.OnDemand {
		im.expected(id, "an id")
	}
	return im.id(id, func(p *Pool, id string) {
		p.CapacityReservation = id
		if p.ReservesGroup() && purchase == policy.OnDemand {
			p.ReservationUse = policy.ReservationFirst
		}
	})
}

// noteBlocks says what a queue's pools in Capacity Blocks still need.
func (im *importer) noteBlocks(queue *value, p Partition) {
	at := queue.at("CapacityType")
	for _, pool := range p.Pools {
		if pool.Purchase != policy.CapacityBlock {
			continue
		}
		if pool.CapacityReservation == "" {
			im.note(at, `put the Capacity Block's id in "capacity_reservation"; until then the pool stays closed`, pool.InstanceType)
		}
		if !limitsTime(p.Slurm) {
			im.note(at, `no job starts whose time limit passes the block's end, so jobs need --time, or the policy a DefaultTime under "slurm"`)
		}
	}
}

// limitsTime says that a partition's settings give a time limit to a job that names none.
func limitsTime(settings map[string]string) bool {
	for key, limit := range settings {
		isLimit := strings.EqualFold(key, "DefaultTime") || strings.EqualFold(key, "MaxTime")
		if isLimit && strings.ContainsAny(limit, "0123456789") {
			return true
		}
	}
	return false
}
