package plan

import (
	"cmp"
	"maps"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// breakers counts the failed boots of the nodes that this run has read. A node
// that registered after the last of them was resumed resets its pool's count.
func (r *round) breakers(l *record.Ledger, nodes []*record.Node) map[string]record.Breaker {
	breakers := maps.Clone(l.Breakers)
	for _, n := range nodes {
		pool, f := n.Slurm.Pool, &n.Wake.Failure
		if !f.AtIf(record.CountsForBreaker).After(l.Breakers[pool].At) {
			continue
		}
		b := breakers[pool]
		b.Failures++
		if f.At.After(b.At) {
			b.Reason, b.At, b.ResumedAt = cmp.Or(f.ForSlurm, f.Reason), f.At, n.Wake.ResumedAt
		}
		put(&breakers, pool, b)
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

// breakerLimit keeps a broken image from being launched again and again. The
// pool is closed at first, and then wakes one node at a time. At last it opens,
// or a pool that only gets multi-node jobs could never recover.
func (r *round) breakerLimit(b record.Breaker) (events.Limit, bool) {
	if !b.Tripped() || r.reached(b.At.Add(r.timers.breakerProbes)) {
		return events.Limit{}, false
	}
	limit := events.Limit{Reason: "its pool's boots keep failing: " + b.Reason}
	if r.reached(b.At.Add(r.timers.breakerClosed)) {
		limit.Awake, limit.UntilUp = 1, true
	}
	return limit, true
}
