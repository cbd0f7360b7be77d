package plan

import (
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// maxTypesPerCall keeps an attempt, with an error for each type and zone, within the size of an item.
const maxTypesPerCall = 50

// nextCall gives the options for one launch call: the next, and where the pool lets
// EC2 choose, the others of its market that can share its launch template.
func (r *round) nextCall(s search) []option {
	first, _, ok := r.nextOption(s)
	if !ok {
		return nil
	}
	open := r.safestFirst(s, r.openOptions(s, first.market))
	first = open[0]
	if !sharesCalls(s.pool) {
		return open[:1]
	}
	open = slices.DeleteFunc(open, func(o option) bool {
		return coreCount(s.pool, o) != coreCount(s.pool, first) || reservationFor(s.pool, o) != reservationFor(s.pool, first)
	})
	return open[:min(len(open), maxTypesPerCall)]
}

// sharesCalls says that a pool's types may go in one call. A template for EFA has the network cards of one type.
func sharesCalls(pool *poolNow) bool { return pool.Allocation.LetsEC2Choose() && !pool.Launch.EFA }

// offer has a request let EC2 choose among the options of a call.
func (r *round) offer(req record.LaunchRequest, pool *poolNow, options []option, nodes []*record.Node) record.LaunchRequest {
	choices := make([]record.Choice, len(options))
	for i, o := range options {
		choices[i] = record.Choice{InstanceType: o.instanceType.Name, Subnets: o.subnets, MaxHourlyUSD: r.highestPrice(nodes, o)}
	}
	if pool.Allocation.LetsEC2Choose() {
		req.Allocation = pool.Allocation
	}
	return req.Among(choices...)
}
