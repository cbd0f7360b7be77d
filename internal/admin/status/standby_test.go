package status_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

func TestSpareNodesAreCountedAndEachStandbyIsShown(t *testing.T) {
	pools := []policy.Pool{{Name: "p", MaxNodes: 9, StaticNodes: 1, SpareNodes: 4}, {Name: "none", MaxNodes: 1}}
	stored := tables{partitions: []record.Partition{{Name: "sim", Digest: "d", Policy: policy.Partition{Name: "sim", Pools: pools}}}}
	for i, n := range []struct {
		state   lifecycle.State
		purpose lifecycle.Purpose
	}{
		{lifecycle.Idle, ""}, {lifecycle.Idle, lifecycle.Spare}, {lifecycle.Booting, lifecycle.Spare},
		{lifecycle.Idle, lifecycle.BeginTime}, {lifecycle.Releasing, lifecycle.Spare}, {lifecycle.Busy, ""},
	} {
		stored.nodes = append(stored.nodes, record.Node{
			Name: lifecycle.NodeName(fmt.Sprint("sim-p-", i+1)), State: n.state,
			Slurm: events.NodeState{Partition: "sim", Pool: "p", Standby: lifecycle.Standby{Purpose: n.purpose}},
		})
	}
	got := read(t, stored)
	p := got.Partitions[0]
	if !slices.Equal(p.Notes(), []string{"has 2 of 4 spare nodes ready in pool p, and 1 booting"}) || p.StandbyNodes != (status.StandbyNodes{Spare: 2, Ahead: 1}) {
		t.Errorf("got %q and %+v", p.Notes(), p.StandbyNodes)
	}
	if ahead, releasing := got.Nodes[4], got.Nodes[5]; ahead.Standby.Purpose != lifecycle.BeginTime || releasing.Standby.Purpose != "" {
		t.Errorf("got %+v and %+v", ahead, releasing)
	}
}
