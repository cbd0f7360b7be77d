package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// way is one way to launch a pool's instances.
type way struct {
	instanceType catalog.InstanceType
	market       lifecycle.Market
	subnets      []string
}

// search is what narrows the ways that a launch may take.
type search struct {
	partition string
	pool      policy.Pool
	markets   []lifecycle.Market
	subnets   []string
	// Cool-downs up to after don't count.
	after time.Time
}

func (r round) searchOf(partition string, pool policy.Pool) search {
	s := search{partition: partition, pool: pool, markets: pool.Markets(), subnets: r.site.Subnets}
	if len(pool.Launch.Subnets) > 0 {
		s.subnets = pool.Launch.Subnets
	}
	return s
}

// searchFor keeps a multi-node job in the zone of its nodes that are up.
func (r round) searchFor(n record.Node) search {
	pool, _ := r.pool(n)
	s := r.searchOf(n.Slurm.Partition, pool)
	s.after = n.Wake.StartedOverAt
	subnet := r.state.Nodes[n.Slurm.Job.Peer].Wake.Subnet
	if batchOf(n).gang != "" && subnet != "" && (len(pool.Launch.Subnets) == 0 || slices.Contains(s.subnets, subnet)) {
		s.subnets = []string{subnet}
	}
	return s
}

// nextWay is the first that isn't cooling down: other zones come before other
// types, and all types before another market. With none, it lists what is in the way.
func (r round) nextWay(s search) (_ way, obstacles []record.CoolDown, ok bool) {
	for _, market := range s.markets {
		for _, t := range s.pool.Types() {
			w := way{t, market, s.subnets}
			open := true
			for _, c := range r.ledgers[s.partition].CoolDowns {
				if !open || !c.At.After(s.after) || !cools(c, w, s.pool) {
					continue
				}
				left := slices.DeleteFunc(slices.Clone(w.subnets), func(subnet string) bool { return slices.Contains(c.Subnets, subnet) })
				if len(c.Subnets) == 0 || len(left) < len(w.subnets) {
					w.subnets, open = left, len(c.Subnets) > 0 && len(left) > 0
					obstacles = append(obstacles, c)
				}
			}
			if open {
				return w, nil, true
			}
		}
	}
	return way{}, obstacles, false
}

func cools(c record.CoolDown, w way, pool policy.Pool) bool {
	return c.InstanceType == "" ||
		c.InstanceType == w.instanceType.Name && c.Market == w.market && c.Scope == scopeOf(reservationFor(pool, w), pool.Launch.PlacementGroup)
}

// judgeSupply fails a wake that has run out of ways to launch, so that Slurm
// can put its jobs elsewhere now.
func (r round) judgeSupply(n record.Node) record.Failure {
	if !awaitsLaunch(n) || !n.Slurm.Requeueable || !r.admitted(n) || r.warmFor(n, nil) != "" {
		return record.Failure{}
	}
	_, obstacles, ok := r.nextWay(r.searchFor(n))
	if ok {
		return record.Failure{}
	}
	f := record.Failure{Reason: describeObstacles(obstacles), OfBoot: true, IfRequeueable: true, ClosesPoolAt: r.now}
	pool, _ := r.pool(n)
	if _, _, elsewhere := r.nextWay(r.searchOf(n.Slurm.Partition, pool)); elsewhere {
		// Only its job's zone is full. The job backs off, and the pool stays open to others.
		f.ClosesPoolAt, f.KeepsHold, f.ReopenAt = time.Time{}, true, r.now.Add(r.site.CoolDown)
	}
	return f
}

// startOver has a wake go through its ways again after a wait, where failing
// it would end a job that Slurm can't requeue.
func (r round) startOver(n record.Node) record.Wake {
	w := n.Wake
	if awaitsLaunch(n) && !n.Slurm.Requeueable && r.admitted(n) && !r.now.Before(w.RetryAt) {
		if _, _, ok := r.nextWay(r.searchFor(n)); !ok {
			w = r.retryLater(w)
			w.StartedOverAt = r.now
		}
	}
	return w
}

func (r round) retryLater(w record.Wake) record.Wake {
	w.RetryAt = r.now.Add(backoff(w.Retries))
	w.Retries++
	return w
}

// describeObstacles puts the causes first, because `sinfo -R` cuts a reason short.
func describeObstacles(obstacles []record.CoolDown) string {
	var causes, ways []string
	add := func(list *[]string, word string) {
		if word = strings.TrimSpace(word); word != "" && !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
	}
	for _, c := range obstacles {
		add(&causes, c.Cause)
		add(&ways, c.InstanceType+" "+string(c.Market))
	}
	reason := strings.Join(causes, ", ")
	if len(ways) > 0 {
		reason += " for " + strings.Join(ways, ", ")
	}
	return oneLine(reason)
}
