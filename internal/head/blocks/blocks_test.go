package blocks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/blocks"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

func noon() time.Time { return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC) }

// poolsWith has the block pool p-n, with what a gate says of it, beside other pools.
func poolsWith(block events.Block, others ...policy.Pool) []blocks.Pool {
	own := policy.Pool{Name: "n", Purchase: policy.CapacityBlock, Launch: policy.Launch{CapacityReservation: "cr-1"}}
	partition := &record.Partition{Name: "p", Policy: policy.Partition{Name: "p", Pools: append(others, own)}}
	return blocks.Pools(map[string]*record.Partition{"p": partition}, map[string]events.Gate{"p": {Blocks: map[string]events.Block{"n": block}}})
}

func TestGuards(t *testing.T) {
	nodes := []lifecycle.NodeName{"p-n-2", "p-n-1", "p-n-large-1", "p-other-1"}
	guard := func(block events.Block, nodes []lifecycle.NodeName, now time.Time) slurm.Guard {
		t.Helper()
		guards := blocks.Guards(poolsWith(block, policy.Pool{Name: "other"}), nodes, now)
		if len(guards) != 1 {
			t.Fatalf("got %+v, want one guard", guards)
		}
		return guards[0]
	}
	block := events.Block{ID: "cr-1", JobsEndBy: noon().Add(time.Hour)}
	first := guard(block, nodes, noon())
	if diff := cmp.Diff(slurm.Guard{Name: first.Name, Nodes: []lifecycle.NodeName{"p-n-1", "p-n-2"}, StartsIn: time.Hour}, first); diff != "" {
		t.Error(diff)
	}
	if later := guard(block, nodes, noon().Add(2*time.Hour)); later.Name != first.Name || later.StartsIn != 0 {
		t.Errorf("once it has begun, the guard is %+v", later)
	}
	if stale := guard(events.Block{ID: "cr-0", JobsEndBy: block.JobsEndBy}, nodes, noon()); stale.StartsIn != 0 {
		t.Errorf("a gate for another block lets jobs in for %v", stale.StartsIn)
	}

	shown := []slurm.Reservation{{Name: "course"}, {Name: first.Name}}
	for change, next := range map[string]slurm.Guard{
		"an extension": guard(events.Block{ID: "cr-1", JobsEndBy: noon().Add(25 * time.Hour)}, nodes, noon()),
		"a resize":     guard(block, nodes[1:], noon()),
	} {
		missing, surplus := blocks.Compare([]slurm.Guard{next}, shown)
		if len(missing) != 1 || !cmp.Equal(surplus, []string{first.Name}) {
			t.Errorf("after %s, %v are to be made and %v deleted", change, missing, surplus)
		}
	}
}

func TestNote(t *testing.T) {
	open, closed := events.Block{ID: "cr-1", JobsEndBy: noon().Add(time.Hour)}, events.Block{ID: "cr-1", ClosedFor: "it has expired"}
	type job = slurm.RankedJob
	const tooLong = "pool p-n takes only jobs whose --time ends by 2026-01-01T13:00:00Z"
	for name, c := range map[string]struct {
		pools  []blocks.Pool
		change func(*job)
		want   string
	}{
		"it fits":              {poolsWith(open), func(*job) {}, ""},
		"it is too long":       {poolsWith(open), func(j *job) { j.TimeLimit = 61 * time.Minute }, tooLong},
		"it has no limit":      {poolsWith(open), func(j *job) { j.TimeLimit = 0 }, tooLong},
		"Slurm's maintenance":  {poolsWith(open), func(j *job) { j.TimeLimit, j.WaitsFor, j.LacksOpenNodes = 0, slurm.WaitsForOther, true }, tooLong},
		"the pool is closed":   {poolsWith(closed), func(*job) {}, "pool p-n is closed: it has expired"},
		"other pools are busy": {poolsWith(closed, policy.Pool{Name: "other"}), func(*job) {}, ""},
		"no other pool fits":   {poolsWith(closed, policy.Pool{Name: "other"}), func(j *job) { j.LacksOpenNodes = true }, "is closed"},
		"it is held":           {poolsWith(closed), func(j *job) { j.WaitsFor = slurm.WaitsForOther }, ""},
		"it runs":              {poolsWith(closed), func(j *job) { j.WaitsFor = "" }, ""},
		"another partition":    {poolsWith(closed), func(j *job) { j.Partitions = []string{"q"} }, ""},
	} {
		j := job{Claim: slurm.Claim{Partitions: []string{"p"}}, WaitsFor: slurm.WaitsForNodes, TimeLimit: time.Hour}
		c.change(&j)
		note := blocks.Note(c.pools, &j, noon())
		if !strings.Contains(note, c.want) || (note == "") != (c.want == "") || blocks.IsNote(note) != (note != "") {
			t.Errorf("%s: got %q, want %q", name, note, c.want)
		}
	}
}
