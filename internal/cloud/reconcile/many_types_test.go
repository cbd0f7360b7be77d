package reconcile_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// slowFleet takes as long over a launch as EC2 can.
type slowFleet struct{ *fleet }

func (f slowFleet) Launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	f.w.now = f.w.now.Add(4 * time.Second)
	return f.fleet.Launch(ctx, token, req)
}

// soldOutOnSpot has a spot-then-on-demand pool of 100 types in six zones, with no spot in any.
func soldOutOnSpot(t *testing.T, allocation policy.Allocation) *stage {
	t.Helper()
	s := newStage(t, catalog.Builtin())
	s.control.Fleet = slowFleet{s.ec2}
	s.control.Stack.Subnets = []string{"subnet-a", "subnet-b", "subnet-c", "subnet-d", "subnet-e", "subnet-f"}
	var names []string
	for _, glob := range []string{"[cmr][567]a.*xlarge", "[cmr][67]i.*xlarge"} {
		types, _ := s.control.Catalog.Match(glob)
		for _, found := range types {
			names = append(names, found.Name)
		}
	}
	alternatives, _ := json.Marshal(names[:99])
	s.play(fmt.Sprintf(`policy p {"partition": "p", "purchase": "spot-then-on-demand", "allocation": %q, "pools": [{"name": "n", "instance_type": "c7a.large", "alternatives": %s}]}
ec2 refuses no-capacity InsufficientInstanceCapacity spot`, allocation, alternatives))
	if reason := s.PartitionTable["p"].Rejected.Reason; reason != "" {
		t.Fatal(reason)
	}
	return s
}

// launchCalls plays some commands, and counts their launch calls.
func (s *stage) launchCalls(commands string) int {
	return len(slices.DeleteFunc(s.play(commands), func(line string) bool { return !strings.HasPrefix(line, "launch ") }))
}

func TestALongListOfTypesEndsInOnDemand(t *testing.T) {
	s := soldOutOnSpot(t, policy.InOrder)
	// No run makes that many calls, so the sweeps carry on.
	calls := s.launchCalls("slurm p-n-1 powering-up wake=a busy requeueable job=1" + strings.Repeat("\nwait 1m\nsweep", 3))
	if market := s.NodeTable["p-n-1"].Wake.Market; market != lifecycle.OnDemand || calls != 101 {
		t.Errorf("the wake has market %q after %d calls, want on-demand after one for each type's spot", market, calls)
	}
}

func TestALedgerKeepsTheCoolDownsOfManyTypesAndZones(t *testing.T) {
	s := soldOutOnSpot(t, policy.PriceCapacityOptimized)
	if calls := s.launchCalls("slurm p-n-1 powering-up wake=a busy requeueable job=1"); calls != 3 {
		t.Errorf("the first wake took %d calls, want two for spot and one for on-demand", calls)
	}
	if calls := s.launchCalls("slurm p-n-2 powering-up wake=a busy requeueable job=2"); calls != 1 {
		t.Errorf("the second wake took %d calls, want one for on-demand", calls)
	}
}
