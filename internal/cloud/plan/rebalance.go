package plan

import (
	"fmt"
	"maps"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// A rebalance notice says that EC2 is likelier than usual to reclaim an instance. Where all of a
// pool's types and zones are tight, each new instance gets one too. So the instances that follow
// a closure are spared early notices, and no node is replaced for one twice within rebalanceCalm.

const rebalanced record.Cause = "rebalance"

// atRisk finds a node that is to get no more jobs because of a rebalance notice. An admin's keep outweighs one.
func (r *round) atRisk(n *record.Node) (string, bool) {
	w := &n.Wake
	if w.RebalanceAt.IsZero() || w.RebalanceAt.Before(w.SparedUntil) || r.kept(n) {
		return "", false
	}
	return fmt.Sprintf("EC2 is likely to reclaim instance %s", w.InstanceID), true
}

// spareIfSuccessor marks a wake that has just got its instance, if its pool has lately had a node closed for a notice.
func (r *round) spareIfSuccessor(w *record.Wake) {
	if _, lately := r.ledgers.Get(w.Partition).Rebalanced[w.Pool]; lately {
		w.SparedUntil = r.now.Add(r.timers.rebalanceCalm)
	}
}

// rebalancedPools adds the pools of the nodes that are closed for a notice to a ledger's.
func (r *round) rebalancedPools(l *record.Ledger, nodes []*record.Node) map[string]time.Time {
	pools := maps.Clone(l.Rebalanced)
	for _, n := range nodes {
		if f := &n.Wake.Failure; f.Cause == rebalanced && n.Slurm.Partition == l.Partition {
			put(&pools, n.Slurm.Pool, latest(pools[n.Slurm.Pool], f.At))
		}
	}
	maps.DeleteFunc(pools, func(_ string, at time.Time) bool { return r.reached(at.Add(r.timers.rebalanceCalm)) })
	return orNil(pools)
}
