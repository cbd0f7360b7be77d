package reconcile_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// busyAndBooting has p-n-1 run a job on i-1, while p-n-2 boots on i-2.
func busyAndBooting(t *testing.T, cat *catalog.Catalog) *stage {
	s := newStage(t, cat)
	s.play(`policy p {"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.large"}]}
		slurm p-n-1 powering-up wake=a busy job=1
		slurm p-n-1 powered-up wake=a busy instance=i-1
		slurm p-n-2 powering-up wake=a busy job=2`)
	if s.NodeTable["p-n-1"].State != lifecycle.Busy || s.NodeTable["p-n-2"].Wake.InstanceID != "i-2" {
		t.Fatalf("the nodes are %+v", s.NodeTable)
	}
	return s
}

func (s *stage) ended(id string) bool {
	return slices.ContainsFunc(s.story, func(line string) bool {
		words := strings.Fields(line)
		return words[0] == "terminate" && slices.Contains(words, id)
	})
}

// Only Slurm's word on a node can end its instance.
func FuzzSlurmEvent(f *testing.F) {
	for _, node := range []string{
		`"node": "p-n-2", "power": "powering-down", "wake": "a2"`,
		`"node": "p-n-3", "power": "powering-down", "wake": "a1", "instance": "i-1"`,
		`"node": "p-n-3", "power": "powering-up", "wake": "b", "replaces": "a1", "job": {"id": "3", "nodes": -2, "peer": "p-n-1"}`,
		`"node": "p-n-1", "power": "powered-up", "wake": "b", "hold": {"by": "slurm", "reason": "Not responding"}`,
		`"node": "p-n-1", "power": "from-a-later-release"`,
	} {
		f.Add(fmt.Appendf(nil, `{"version": 1, "epoch": 2, "config": {}, "unused": ["i-1"],
			"nodes": [{"partition": "p", "pool": "n", "stamp": {"epoch": 2, "seq": 1}, %s}]}`, node))
	}
	cat := catalog.Builtin()
	f.Fuzz(func(t *testing.T, detail []byte) {
		s := busyAndBooting(t, cat)
		_ = s.control.SlurmEvent(t.Context(), lambdaevents.EventBridgeEvent{Detail: detail}) // It may be refused.
		if err := s.control.Sweep(t.Context()); err != nil {
			t.Fatalf("the next sweep failed: %v", err)
		}
		var report events.Report
		_ = json.Unmarshal(detail, &report)
		letGo := slices.ContainsFunc(report.Nodes, func(n events.NodeState) bool {
			return n.Node == "p-n-1" && (n.Power.Released() || n.Replaces == "a1" || n.Instance != "" && n.Instance != "i-1")
		})
		if s.ended("i-1") && !letGo {
			t.Fatalf("the busy instance was ended:\n%s", strings.Join(s.story, "\n"))
		}
	})
}

// No event from EC2 ends an instance that Slurm is using, or records a stranger's.
func FuzzEC2Event(f *testing.F) {
	f.Add([]byte(`{"instance-id": "i-1", "state": "stopped"}`), false)
	f.Add([]byte(`{"instance-id": "i-2", "instance-action": "terminate"}`), true)
	f.Add([]byte(`{"instance-id": "i-stranger", "state": "running"}`), false)
	f.Add([]byte(`{}`), true)
	cat := catalog.Builtin()
	f.Fuzz(func(t *testing.T, detail []byte, warning bool) {
		s, kind := busyAndBooting(t, cat), events.InstanceStateChanged
		if warning {
			kind = events.SpotWarning
		}
		_ = s.control.EC2Event(t.Context(), lambdaevents.EventBridgeEvent{DetailType: string(kind), Time: s.now, Detail: detail})
		if err := s.control.Sweep(t.Context()); err != nil || s.ended("i-1") || s.ended("i-2") || len(s.InstanceTable) != 2 {
			t.Fatalf("the sweep gave %v, with %d instances recorded:\n%s", err, len(s.InstanceTable), strings.Join(s.story, "\n"))
		}
	})
}

// FuzzWhatANodeWrites marks every text of i-2's report, and looks for the mark
// in all that leads to a command line, to slurm.conf or to another node.
func FuzzWhatANodeWrites(f *testing.F) {
	f.Add("no mount", true)
	f.Add("\" State=RESUME NodeName=p-n-1\n$(reboot)\x1b[2J\x00", true)
	f.Add("p-n-1", false)
	const mark = "FROM-THE-NODE"
	cat := catalog.Builtin()
	f.Fuzz(func(t *testing.T, text string, fails bool) {
		s, text := busyAndBooting(t, cat), mark+text
		report := record.BootReport{
			Instance: "i-2", ProgramVersion: text, Log: text, KernelStartedAt: s.now, WarmedAt: s.now,
			Steps: []lifecycle.Step{{Name: text, StartedAt: s.now}}, Units: []lifecycle.Unit{{Name: text}},
		}
		if fails {
			report.Error = text
		}
		s.ReportTable["i-2"] = report
		s.play("sweep")
		if !strings.Contains(fmt.Sprint(s.NodeTable["p-n-2"]), mark) {
			t.Fatal("the report was never read")
		}

		if beyond := fmt.Sprint(s.sent, s.gates, s.PartitionTable, s.AttemptTable, s.zone, s.NodeTable["p-n-1"], s.InstanceTable["i-1"]); strings.Contains(beyond, mark) {
			t.Fatalf("the node's text reached %s", beyond)
		}
		if s.ended("i-1") || s.NodeTable["p-n-1"].State != lifecycle.Busy {
			t.Fatalf("the other node is %+v", s.NodeTable["p-n-1"])
		}
	})
}
