package agent

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestOnlyARemovedNodeIsReportedGone(t *testing.T) {
	for _, tt := range []struct {
		why     string
		node    lifecycle.NodeName
		applied events.ConfigVersion
		gone    bool
	}{
		{"nothing has it", "p-n-9", "v", true},
		{"a policy may yet bring it", "p-n-9", "older", false},
		{"the include file has it", "p-n-2", "v", false},
		{"Slurm has it", "theirs", "v", false},
		{"it has a wake", "p-n-3", "v", false},
	} {
		clock := model.NewClock(time.Unix(1_800_000_000, 0))
		s := model.NewSlurm(clock)
		a := newAgent(Config{StateDir: t.TempDir(), Slurm: s, Log: slog.New(slog.DiscardHandler)}, &modelHost{clock: clock})
		a.config = configuration{wanted: "v", applied: tt.applied, places: map[lifecycle.NodeName]place{"p-n-2": {partition: "p", pool: "n"}}}
		if err := errors.Join(a.begin(), s.Start([]byte("NodeName=theirs CPUs=1\nPartitionName=p\n"))); err != nil {
			t.Fatal(err)
		}
		a.Nodes["p-n-3"] = tracked{NodeState: events.NodeState{Node: "p-n-3", Wake: "w", Power: events.PoweredUp}}
		a.take(delivery{Instructions: events.Instructions{Nodes: []events.Desire{{Node: tt.node, Wake: "restored", State: events.Up}}}})
		if _, err := a.watch(t.Context()); err != nil {
			t.Fatal(err)
		}
		if report := a.outbox.changes[tt.node]; (report.Power == events.PoweredDown && report.Wake == "") != tt.gone {
			t.Errorf("%s, and the report is %+v", tt.why, report)
		}
	}
}
