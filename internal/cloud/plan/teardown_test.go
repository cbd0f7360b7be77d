package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// The rules of Next are told as stories in ../reconcile/testdata, where the rounds run.

func TestTeardown(t *testing.T) {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	now := began.Add(time.Minute)
	fresh, earlier, silent := record.Agent{SeenAt: now}, record.Agent{SeenAt: began}, record.Agent{SeenAt: began.Add(-time.Hour)}
	node := func(slurm events.NodeState) []record.Node {
		n := record.Node{Name: "n", Slurm: slurm}
		n.Wake.Wake, n.Wake.InstanceID = "w", "i-1"
		return []record.Node{n}
	}
	idle, busy, held := node(events.NodeState{}), node(events.NodeState{Busy: true}), node(events.NodeState{Hold: events.Hold{By: events.HeldByAdmin}})

	for _, c := range []struct {
		story string
		force bool
		agent record.Agent
		nodes []record.Node
		state record.InstanceState
		want  string
	}{
		{"a job refuses it", false, fresh, busy, record.Running, "jobs are on 1"},
		{"even if EC2 lists nothing", false, fresh, busy, "", "jobs are on 1"},
		{"so does doubt", false, silent, idle, record.Running, "the agent is silent"},
		{"a head node that went first doesn't", false, silent, nil, record.Terminated, "{[] } <nil>"},
		{"an idle node goes through Slurm", false, fresh, idle, record.Running, "{[] Slurm to release n}"},
		{"an admin's empty node can take no job", false, fresh, held, record.Running, "{[i-1] EC2"},
		{"an orphan waits for fresh word", false, earlier, nil, record.Running, "{[] the agent's next snapshot}"},
		{"and then goes", false, fresh, nil, record.Running, "{[i-1] EC2"},
		{"force ends jobs", true, silent, busy, record.Running, "{[i-1] EC2"},
		{"but still waits for an instance that EC2 doesn't show yet", true, silent, busy, "", "{[] a launch in flight}"},
		{"and for one that is shutting down", true, silent, busy, record.ShuttingDown, "{[] EC2"},
	} {
		var listed []record.Sighting
		if c.state != "" {
			listed = []record.Sighting{{ID: "i-1", State: c.state}}
		}
		step, err := plan.Teardown{Force: c.force, BeganAt: began}.Next(c.agent, c.nodes, listed, now)
		if got := fmt.Sprint(step, err); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.story, got, c.want)
		}
	}
}
