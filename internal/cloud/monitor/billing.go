package monitor

import (
	"cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// billed is an instance that bills, with what the records have on it.
type billed struct {
	id           lifecycle.InstanceID
	instanceType string
	// hourlyUSD is the price that its wake has kept, if any, and spot says that it is a spot price.
	hourlyUSD float64
	spot      bool
	// stored is blank for an instance that has no record.
	stored record.Instance
	// node has a wake with the instance, if any does. ended says that it isn't the current wake.
	node  *record.Node
	ended bool
}

func (b *billed) nodeName() lifecycle.NodeName {
	if b.node == nil {
		return ""
	}
	return b.node.Name
}

// billing finds the instances that bill. EC2's listing outweighs the records.
func billing(cluster record.Overview) map[lifecycle.InstanceID]*billed {
	all := map[lifecycle.InstanceID]*billed{}
	for i := range cluster.Nodes {
		n := &cluster.Nodes[i]
		for place, w := range n.Wakes() {
			if w.InstanceID != "" && !w.InstanceGone {
				all[w.InstanceID] = &billed{
					id: w.InstanceID, instanceType: w.InstanceType, node: n, ended: place < len(n.Ended),
					hourlyUSD: w.HourlyUSD, spot: w.Market == lifecycle.Spot && w.HourlyUSD > 0,
				}
			}
		}
	}
	for _, s := range cluster.Sightings {
		b := cmp.Or(all[s.ID], &billed{id: s.ID})
		b.instanceType = cmp.Or(s.InstanceType, b.instanceType)
		all[s.ID] = b
	}
	for _, s := range cluster.Sightings {
		if s.State.Going() || s.State == record.Stopped {
			delete(all, s.ID)
		}
	}
	for _, instance := range cluster.Instances {
		if b := all[instance.ID]; b != nil {
			b.stored = instance
		}
	}
	return all
}

// prices has list prices by instance type, for an instance that has no price of its own. The policies' are the region's own.
type prices struct {
	inPolicies map[string]float64
	builtin    *catalog.Catalog
}

func newPrices(partitions []record.Partition) *prices {
	p := &prices{inPolicies: map[string]float64{}}
	for _, partition := range partitions {
		for _, pool := range partition.Policy.Pools {
			for _, t := range pool.Types() {
				p.inPolicies[t.Name] = max(p.inPolicies[t.Name], cmp.Or(t.HourlyUSD, pool.CeilingUSD(t.Name)))
			}
		}
	}
	return p
}

// of gives 0 for a type that has no known price.
func (p *prices) of(b *billed) float64 {
	if usd := cmp.Or(b.hourlyUSD, p.inPolicies[b.instanceType]); usd > 0 {
		return usd
	}
	if p.builtin == nil { // Reading it takes time, and hardly any sweep needs it.
		p.builtin = catalog.Builtin()
	}
	t, _ := p.builtin.Lookup(b.instanceType)
	return t.HourlyUSD
}
