package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/shared/policy"
)

// Target is a pool whose static, spare and warm nodes are varied.
type Target struct {
	Partition string `json:"partition"`
	Pool      string `json:"pool"`
}

func (t Target) String() string { return t.Partition + "/" + t.Pool }

// varied is a target, with what the history says of it.
type varied struct {
	Target
	pool policy.Pool
	// written is its figures under the policy as written.
	written simulate.Pool
	// mostNodes is the most static or spare nodes that its jobs could use, and mostWarm the most warm ones.
	mostNodes, mostWarm    int
	hourlyUSD, standingUSD float64
}

// pickPools takes the named pools, or else every pool that jobs could use. Those with the most jobs
// come first, and then the cheapest, because a search that runs out of replays leaves the last.
// It leaves out the unused pools that have no price, whose static nodes would look free.
func pickPools(in Input, base simulate.Result) (pools []varied, unpriced []string, _ error) {
	demands, err := simulate.Demands(in.Replay)
	if err != nil {
		return nil, nil, err
	}
	jobs := in.Replay.History.Jobs
	for i, p := range in.Replay.Prices.Priced(in.Replay.Policies) {
		hasJobs := slices.ContainsFunc(demands[i], func(d simulate.Demand) bool { return d.Jobs > 0 })
		for j, pool := range p.Pools {
			v := newVaried(p, pool, base, demands[i][j], jobs[len(jobs)-1].Arrival())
			keepsNodes := pool.StaticNodes+pool.SpareNodes+pool.WarmNodes > 0
			matters := demands[i][j].Jobs > 0 || (hasJobs && keepsNodes)
			switch {
			case len(in.Pools) > 0:
				if slices.ContainsFunc(in.Pools, func(name string) bool { return isNamed(name, p, pool) }) {
					pools = append(pools, v)
				}
			case matters && v.hourlyUSD == 0 && v.written.Jobs == 0:
				unpriced = append(unpriced, v.String())
			case matters:
				pools = append(pools, v)
			}
		}
	}
	slices.SortStableFunc(pools, func(a, b varied) int {
		return cmp.Or(cmp.Compare(b.written.Jobs, a.written.Jobs), cmp.Compare(a.hourlyUSD, b.hourlyUSD))
	})
	return pools, unpriced, nil
}

func newVaried(p policy.Partition, pool policy.Pool, base simulate.Result, d simulate.Demand, lastArrival time.Time) varied {
	v := varied{Target: Target{p.Name, pool.Name}, pool: pool, hourlyUSD: pool.HourlyUSD(pool.Type.Name, pool.Markets()[0], "")}
	v.written = usageOf(base, v.Target)
	v.mostNodes = max(d.Nodes, v.written.PeakBusyNodes)
	v.mostWarm = min(v.mostNodes, d.OneNodeJobs) // A job of several nodes takes no warm instance.
	mayStayOff := p.MaxHourlyUSD > 0 || p.MaxMonthlyUSD > 0 || len(pool.Schedules) > 0 || base.Spot != nil
	if !mayStayOff {
		v.standingUSD = v.hourlyUSD * min(lastArrival.Sub(base.From), base.To.Sub(base.From)).Hours()
	}
	return v
}

// usageOf is zero for a pool that the replay didn't use.
func usageOf(r simulate.Result, t Target) simulate.Pool {
	for _, p := range r.Partitions {
		for _, pool := range p.Pools {
			if t == (Target{p.Name, pool.Name}) {
				return pool
			}
		}
	}
	return simulate.Pool{}
}

func isNamed(name string, p policy.Partition, pool policy.Pool) bool {
	name = strings.TrimPrefix(name, p.Name+"/")
	return name == pool.Name || name == pool.Type.Name
}

func checkNames(policies []policy.Partition, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(policies, func(p policy.Partition) bool {
			return slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return isNamed(name, p, pool) })
		}) {
			return fmt.Errorf("--pool: the policies have no pool %q; give one such as %s", name, Target{policies[0].Name, policies[0].Pools[0].Name})
		}
	}
	return nil
}
