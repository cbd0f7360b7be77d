package reconcile_test

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// checkDue holds the planner to its promise that, without news, nothing changes before Plan.Due.
func (s *stage) checkDue() {
	state, seen := s.wholeState()
	for _, p := range state.Partitions {
		if slices.ContainsFunc(p.Policy.Pools, func(pool policy.Pool) bool { return len(pool.Schedules) > 0 }) {
			return // Due leaves schedules out.
		}
	}
	atRest := plan.Next(s.control.Stack, state, seen, s.now)
	if !atRest.Done() {
		return // The story has left work for its next sweep.
	}
	first := slices.MinFunc(append(slices.Collect(maps.Values(atRest.Due)), s.now.AddDate(1, 0, 0)), time.Time.Compare)
	if early := plan.Next(s.control.Stack, state, seen, first.Add(-time.Nanosecond)); !early.Done() {
		s.t.Errorf("at %v nothing was due before %v, yet there is work by then: %+v", s.now, first, early)
	}
}

func (s *stage) wholeState() (plan.State, plan.Observation) {
	state := plan.NewState()
	state.Orders = &s.OrdersRecord
	copyRecords(state.Partitions, s.PartitionTable)
	copyRecords(state.Nodes, s.NodeTable)
	copyRecords(state.Attempts, s.AttemptTable)
	copyRecords(state.Instances, s.InstanceTable)
	for name := range state.Partitions {
		state.Ledgers[name] = &record.Ledger{Partition: name}
	}
	copyRecords(state.Ledgers, s.LedgerTable)
	return state, plan.Observation{Whole: true}
}

func copyRecords[K ~string, R any](into plan.Records[K, R], table map[K]R) {
	for key, stored := range table {
		into[key] = &stored
	}
}
