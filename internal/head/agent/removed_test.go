package agent

import (
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestOnlyARemovedNodeIsReportedGone(t *testing.T) {
	for _, tt := range []struct {
		why     string
		node    lifecycle.NodeName
		applied bool
		gone    bool
	}{
		{"nothing has it", "p-n-9", true, true},
		{"a policy may yet bring it", "p-n-9", false, false},
		{"the include file has it", "p-n-2", true, false},
		{"Slurm has it", "theirs", true, false},
		{"it has a wake", "p-n-7", true, false},
	} {
		r := startWithPolicy(t)
		r.must(r.slurm.Start([]byte("NodeName=theirs CPUs=1\nPartitionName=p\n")))
		a := r.agent
		if !tt.applied {
			a.config.Want(nil)
		}
		a.Nodes["p-n-7"] = noderules.Node{NodeState: events.NodeState{Node: "p-n-7", Wake: "w", Power: events.PoweredUp}}
		a.take(delivery{Instructions: events.Instructions{Nodes: []events.Desire{{Node: tt.node, Wake: "restored", State: events.Up}}}})
		if _, err := a.watch(t.Context()); err != nil {
			t.Fatal(err)
		}
		if report := a.outbox.changes[tt.node]; (report.Power == events.PoweredDown && report.Wake == "") != tt.gone {
			t.Errorf("%s, and the report is %+v", tt.why, report)
		}
	}
}
