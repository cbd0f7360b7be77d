// Package preview says what a change of policy would do to nodes, instances, slurmctld and the bill, for
// `nodewake policy plan` and before a push.
package preview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// Action is what happens to a partition or a pool.
type Action string

// The actions.
const (
	Add    Action = "add"
	Change Action = "change"
	Remove Action = "remove"
	Keep   Action = "keep"
)

// Totals sums up a change for a pool, a partition or the cluster.
type Totals struct {
	NodesAdded    int `json:"nodes_added"`
	NodesRemoved  int `json:"nodes_removed"`
	NodesReshaped int `json:"nodes_reshaped"`
	Cost
	UndoesResize bool `json:"undoes_resize"`
}

// Summary is the output of `policy plan`.
type Summary struct {
	Totals
	RestartsSlurmctld bool        `json:"restarts_slurmctld"`
	Partitions        []Partition `json:"partitions"`
	// Assumptions states what the costs are based on.
	Assumptions []string `json:"assumptions"`
}

// Partition is the change of one partition.
type Partition struct {
	Name   string `json:"partition"`
	Action Action `json:"action"`
	Totals
	// MaxHourlyUSD is the budget after the change, which caps the worst cost.
	MaxHourlyUSD float64 `json:"max_hourly_usd,omitempty"`
	Fields       []Field `json:"changes"`
	// Pools leaves out those that stay as they are.
	Pools []Pool `json:"pools"`
}

// Pool is the change of one pool.
type Pool struct {
	Name   string `json:"pool"`
	Action Action `json:"action"`
	Totals
	// Added and Removed are node lists as Slurm writes them.
	Added   string  `json:"added,omitempty"`
	Removed string  `json:"removed,omitempty"`
	Fields  []Field `json:"changes"`
	// LeavesBlock is the id of a Capacity Block that the pool stops using.
	LeavesBlock string `json:"leaves_block,omitempty"`
}

// Input is a change to sum up.
type Input struct {
	// Before and After are the records of the whole cluster.
	Before, After []record.Partition
	Partitions    []string
	// Resized has, by partition, the pools whose static_nodes come from a resize.
	Resized map[string][]string
	// Prices says where the types' prices come from, if not from the built-in catalogue.
	Prices string
	// SpotPricedAt is when the pools' spot prices were read, if they have any.
	SpotPricedAt time.Time
}

// Of sums up a change.
func Of(in Input) Summary {
	before, _ := record.InForce(in.Before)
	after, _ := record.InForce(in.After)
	s := Summary{RestartsSlurmctld: !slurmconf.SameButForWeights(slurmconf.Render(before), slurmconf.Render(after))}
	var pools []policy.Pool
	for _, name := range in.Partitions {
		old, next := named(before, name), named(after, name)
		p := comparePartitions(name, old, next, in.Resized[name])
		s.Partitions, s.Totals = append(s.Partitions, p), s.plus(p.Totals)
		pools = slices.Concat(pools, old.Pools, next.Pools)
	}
	s.Assumptions = assumptions(pools, in)
	return s
}

// named is zero for a partition that isn't there.
func named(partitions []policy.Partition, name string) policy.Partition {
	if i := slices.IndexFunc(partitions, func(p policy.Partition) bool { return p.Name == name }); i >= 0 {
		return partitions[i]
	}
	return policy.Partition{}
}

func comparePartitions(name string, old, next policy.Partition, resized []string) Partition {
	p := Partition{Name: name, MaxHourlyUSD: next.MaxHourlyUSD, Fields: []Field{}, Pools: []Pool{}}
	if old.Name != "" && next.Name != "" {
		p.Fields = partitionFields(old, next)
	}
	rules := poolRules()
	for _, pair := range pairUp(old, next) {
		pool := comparePools(rules, policy.Partition{Name: name}, pair[0], pair[1])
		pool.compareLayouts(old.Layout(pair[0]), next.Layout(pair[1]), min(pair[0].MaxNodes, pair[1].MaxNodes))
		pool.UndoesResize = slices.Contains(resized, pool.Name) && pair[0].StaticNodes != pair[1].StaticNodes
		if id := pair[0].Launch.CapacityReservation; pair[0].Prepaid() && id != pair[1].Launch.CapacityReservation {
			pool.LeavesBlock = id
		}
		p.Totals = p.plus(pool.Totals)
		if pool.Action != Keep {
			p.Pools = append(p.Pools, pool)
		}
	}
	p.Action = action(old.Name, next.Name, len(p.Fields)+len(p.Pools))
	return p
}

// pairUp gives each pool before and after, as zero where it doesn't exist.
func pairUp(old, next policy.Partition) (pairs [][2]policy.Pool) {
	for _, pool := range next.Pools {
		was, _ := old.Pool(pool.Name)
		pairs = append(pairs, [2]policy.Pool{was, pool})
	}
	for _, was := range old.Pools {
		if _, kept := next.Pool(was.Name); !kept {
			pairs = append(pairs, [2]policy.Pool{was, {}})
		}
	}
	return pairs
}

func comparePools(rules []rule[policy.Pool], in policy.Partition, old, next policy.Pool) Pool {
	p := Pool{Name: cmp.Or(next.Name, old.Name), Fields: []Field{}}
	p.Cost = poolCost(old, next)
	p.NodesAdded, p.NodesRemoved = max(0, next.MaxNodes-old.MaxNodes), max(0, old.MaxNodes-next.MaxNodes)
	p.Added, p.Removed = nodeList(in.NodeSet(next), old.MaxNodes+1, next.MaxNodes), nodeList(in.NodeSet(old), next.MaxNodes+1, old.MaxNodes)
	if old.Name == next.Name {
		p.Fields = poolFields(rules, old, next)
		if old.Shape() != next.Shape() {
			p.NodesReshaped = min(old.MaxNodes, next.MaxNodes)
		}
	}
	p.Action = action(old.Name, next.Name, len(p.Fields))
	return p
}

// compareLayouts detects a change of CPU layout that no pool field shows, as when the partition becomes exclusive.
func (p *Pool) compareLayouts(old, next policy.Layout, nodesInBoth int) {
	if old == next || nodesInBoth == 0 || p.NodesReshaped > 0 {
		return
	}
	p.Fields = append(p.Fields, Field{"sockets:cores:threads", old.String(), next.String(), Reshapes})
	p.Action, p.NodesReshaped = Change, nodesInBoth
}

func action(oldName, newName string, changes int) Action {
	switch {
	case oldName == "" && newName != "":
		return Add
	case oldName != "" && newName == "":
		return Remove
	case changes > 0:
		return Change
	}
	return Keep
}

func nodeList(nodeSet string, first, last int) string {
	switch {
	case first > last:
		return ""
	case first == last:
		return fmt.Sprintf("%s-%d", nodeSet, first)
	}
	return fmt.Sprintf("%s-[%d-%d]", nodeSet, first, last)
}

func (t Totals) plus(other Totals) Totals {
	return Totals{
		t.NodesAdded + other.NodesAdded, t.NodesRemoved + other.NodesRemoved, t.NodesReshaped + other.NodesReshaped,
		t.Cost.plus(other.Cost), t.UndoesResize || other.UndoesResize,
	}
}

func assumptions(pools []policy.Pool, in Input) []string {
	all := []string{"On-demand prices are from " + cmp.Or(in.Prices, "the built-in list for us-east-1") + "."}
	if slices.ContainsFunc(pools, func(p policy.Pool) bool { return p.OwnHourlyUSD > 0 }) {
		all = append(all, "A pool with hourly_usd pays that for its own type on demand.")
	}
	if slices.ContainsFunc(pools, func(p policy.Pool) bool { return len(p.SpotUSD) > 0 }) {
		all = append(all, fmt.Sprintf("Standing spot nodes are at EC2's prices of %s. At worst, spot costs the list price or max_spot_usd.", text.Moment(in.SpotPricedAt)))
	}
	var unpriced []string
	for _, pool := range pools {
		for _, t := range pool.Types() {
			if pool.CeilingUSD(t.Name) == 0 && !pool.Prepaid() {
				unpriced = append(unpriced, t.Name)
			}
		}
	}
	slices.Sort(unpriced)
	if len(unpriced) > 0 {
		all = append(all, "The costs leave out types with no known price: "+text.List(slices.Compact(unpriced), 20)+".")
	}
	if slices.ContainsFunc(pools, func(p policy.Pool) bool { return p.MostWarmNodes() > 0 }) {
		all = append(all, fmt.Sprintf("Warm disks are at gp3's list price of $%.2f a GiB-month, plus any extra IOPS and throughput.", policy.DiskUSDPerGiB))
	}
	if slices.ContainsFunc(pools, func(p policy.Pool) bool { return p.MostWarmNodes() > 0 && p.Launch.Disk.SizeGiB == 0 }) {
		all = append(all, fmt.Sprintf("Where the image decides a disk's size, it is taken as %d GiB, plus the memory of an instance that hibernates.", policy.AssumedImageGiB))
	}
	return all
}
