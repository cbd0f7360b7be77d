package reconcile_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

func policyWithNodes(name string, nodes int) string {
	return fmt.Sprintf(`{"partition":%q,"pools":["c7a.large"],"max_nodes":%d}`, name, nodes)
}

func (s *stage) wantHistory(want ...string) {
	s.t.Helper()
	var got []string
	for _, r := range s.Revisions {
		got = append(got, fmt.Sprint(r.Partition, r.Number, " ", r.Source, " ", r.Text))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("the history is %q, want %q", got, want)
	}
}

func TestEachChangeGetsOneEntryWhateverCrashesOrRaces(t *testing.T) {
	cat := catalog.Builtin()
	for call, crashed := 1, true; crashed; call++ {
		for _, after := range []bool{false, true} {
			s := newStage(t, cat)
			s.play("policy a " + policyWithNodes("a", 2) + "\npolicy b " + policyWithNodes("b", 2))
			delete(s.PolicyTable, "a")
			s.PolicyTable["b"] = record.PushedPolicy{Partition: "b", Text: policyWithNodes("b", 1), Origin: record.Origin{Source: record.ByPush}}

			s.calls, s.crashAt, s.crashAfter = 0, call, after
			s.play("sweep")
			crashed, s.crashAt = s.calls >= call, 0
			var racers sync.WaitGroup
			for range 4 {
				racers.Go(func() { _ = s.control.Sweep(t.Context()) })
			}
			racers.Wait()
			s.wantHistory("a1 raw item "+policyWithNodes("a", 2), "a2 delete ", "b1 raw item "+policyWithNodes("b", 2), "b2 push "+policyWithNodes("b", 1))
		}
	}
}

func TestSweepForgetsWhatHasGoneWithoutReadingTheRegion(t *testing.T) {
	s := newStage(t, catalog.Builtin())
	s.play("policy a " + policyWithNodes("a", 2) + "\npolicy a " + policyWithNodes("a", 1))
	if s.play("sweep"); !s.PartitionTable["a"].Changing() || s.regionReads != 2 {
		t.Errorf("two pushes and a sweep read the region %d times, and left %+v", s.regionReads, s.PartitionTable["a"])
	}
	var agent record.Agent
	_, agent.Config.Applied = record.InForce([]record.Partition{s.PartitionTable["a"]})
	s.AgentRecord = agent
	if s.play("sweep"); s.PartitionTable["a"].Changing() || s.regionReads != 2 {
		t.Errorf("the region was read %d times, and the agent's word left %+v", s.regionReads, s.PartitionTable["a"])
	}
}
