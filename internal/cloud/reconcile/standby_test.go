package reconcile_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
)

func TestAJobGetsTheLastRoomInABudgetBeforeASpareNode(t *testing.T) {
	s := newStage(t, catalog.Builtin())
	s.play(`policy p {"partition": "p", "max_hourly_usd": 0.15, "pools": [{"name": "n", "instance_type": "c7a.large", "spare_nodes": 1}]}`)
	report := s.change(strings.Fields("p-n-1 powering-up wake=a requeueable spare"))
	report.Nodes = append(report.Nodes, s.change(strings.Fields("p-n-2 powering-up wake=a requeueable busy job=7")).Nodes...)
	if err := s.report(report); err != nil {
		t.Fatal(err)
	}
	if spare, job := s.NodeTable["p-n-1"].Wake.InstanceID, s.NodeTable["p-n-2"].Wake.InstanceID; spare != "" || job == "" {
		t.Errorf("the spare has the instance %q, and the job %q", spare, job)
	}
}
