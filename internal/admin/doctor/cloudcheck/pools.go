package cloudcheck

import (
	"cmp"
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// pool is a pool in force, with the stack's subnets where it has none of its own.
type pool struct {
	policy.Pool
	partition string
	// budget is the partition's max_hourly_usd, or 0.
	budget  float64
	subnets []string
}

func (p pool) String() string { return p.partition + "/" + p.Name }

func (x *exam) pools() ([]pool, error) {
	records, err := x.partitions()
	policies, _ := record.InForce(records)
	var pools []pool
	for _, partition := range policies {
		for _, p := range partition.Pools {
			subnets := p.Launch.Subnets
			if len(subnets) == 0 {
				subnets = x.Settings.Subnets
			}
			pools = append(pools, pool{p, partition.Name, partition.MaxHourlyUSD, slices.Sorted(slices.Values(subnets))})
		}
	}
	return pools, err
}

// request builds a launch request with the settings that EC2 checks permissions against.
func (x *exam) request(p pool, market lifecycle.Market) record.LaunchRequest {
	stack := record.Template{Image: x.Settings.Images[p.Type.Arch], InstanceProfile: x.Settings.InstanceProfile, SecurityGroups: x.Settings.SecurityGroups}
	return record.LaunchRequest{
		Partition: p.partition, Pool: p.Name, InstanceType: p.Type.Name, Market: market, Count: 1, Subnets: p.subnets, Tags: p.Launch.Tags, Template: stack.With(p.Launch),
	}
}

// demand is how many vCPUs or addresses each node of a pool can use, and such a node's lowest price.
type demand struct {
	pool pool
	each int
	usd  float64
}

// peak is the most that the pools can use at once. Each pool has max_nodes, limited by its partition's budget,
// which is spent first on the pools that use the most per dollar.
func peak(demands []demand) int {
	const rounding = 1e-9
	demands = slices.Clone(demands)
	slices.SortStableFunc(demands, func(a, b demand) int { return cmp.Compare(a.usd/float64(a.each), b.usd/float64(b.each)) })
	spent, taken := map[string]float64{}, map[string]float64{}
	for _, d := range demands {
		nodes, budget, partition := float64(d.pool.MaxNodes), d.pool.budget, d.pool.partition
		if budget > 0 && d.usd > 0 {
			nodes = min(nodes, math.Floor(budget/d.usd+rounding), max(0, budget-spent[partition])/d.usd)
		}
		spent[partition] += nodes * d.usd
		taken[partition] += nodes * float64(d.each)
	}
	total := 0
	for _, amount := range taken {
		total += int(amount + rounding)
	}
	return total
}
