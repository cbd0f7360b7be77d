package plan

import (
	"cmp"
	"maps"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// After a breaker trips, its pool is closed, and then tries one node at a time.
// At last it opens, or a pool that only gets multi-node jobs could never recover.
// The first two are counted in cool-downs.
const (
	breakerClosed = 5
	breakerProbes = 20
	breakerKept   = 24 * time.Hour
)

// breakers counts the failed boots of the nodes that this run has read. A node
// that came up beside or after the last of them clears its pool.
func (r round) breakers(l record.Ledger, nodes []record.Node) map[string]record.Breaker {
	breakers := map[string]record.Breaker{}
	maps.Copy(breakers, l.Breakers)
	for _, n := range nodes {
		pool, f := n.Slurm.Pool, n.Wake.Failure
		if f.BrokeAt.After(l.Breakers[pool].At) {
			b := breakers[pool]
			if b.Failures++; f.BrokeAt.After(b.At) {
				b.Reason, b.At, b.ResumedAt = cmp.Or(f.ForSlurm, f.Reason), f.BrokeAt, n.Wake.ResumedAt
			}
			breakers[pool] = b
		}
	}
	for _, n := range nodes {
		if b := breakers[n.Slurm.Pool]; b.Failures > 0 && n.Wake.RegisteredAt.After(b.ResumedAt) {
			b.Failures = 0
			breakers[n.Slurm.Pool] = b
		}
	}
	maps.DeleteFunc(breakers, func(_ string, b record.Breaker) bool { return !r.stands(l.Partition, b.At, b.At.Add(breakerKept)) })
	return orNil(breakers)
}

// breakerLimit keeps a broken image from being launched again and again.
func (r round) breakerLimit(b record.Breaker) (events.Limit, bool) {
	limit := events.Limit{Reason: "its pool's boots keep failing: " + b.Reason}
	age := r.now.Sub(b.At)
	if age >= breakerClosed*r.site.CoolDown {
		limit.Awake, limit.UntilUp = 1, true
	}
	return limit, b.Tripped() && age < breakerProbes*r.site.CoolDown
}
