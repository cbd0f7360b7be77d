package tune_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/tune"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const plain = `{"partition": "p", "pools": ["c7a.medium"]}`

// run tunes a policy for three jobs of 100 s, at 0, 400 and 4000 s. A node boots in 100 s, and costs 1 USD a second.
// Each release adds the 6 s that Slurm may take to save it.
func run(t *testing.T, text, target string, ranges tune.Ranges) tune.Report {
	t.Helper()
	prices, err := cost.Prices{Catalog: catalog.Builtin()}.With("prices", []byte("c7a.medium,3600\nc7a.large,7200\nc7a.metal-48xl,9000"))
	check(t, err)
	jobs, err := jobhistory.Read("jobs", strings.NewReader("Submit,Elapsed\n0,100\n400,100\n4000,100\n"), jobhistory.Options{})
	check(t, err)
	goal, err := tune.ParseGoal(target)
	check(t, err)
	progress := 1
	r, err := tune.Run(t.Context(), tune.Input{
		Replay: simulate.Input{History: jobs, Prices: prices, Boots: simulate.FixedBoots(100*time.Second, "given")},
		Files:  []policy.File{{Name: "policy", Data: []byte(text)}}, Ranges: ranges, Goal: goal, Progress: func(done, _ int) { progress = done },
	})
	check(t, err)
	if progress != len(r.Trials) {
		t.Errorf("progress reached %d of %d", progress, len(r.Trials))
	}
	return r
}

func few() tune.Ranges {
	timeouts := []tune.Timeout{tune.Timeout(time.Minute), tune.Timeout(5 * time.Minute)}
	return tune.Ranges{IdleTimeouts: timeouts, StaticNodes: []int{0, 1}, SpareNodes: []int{0}, WarmNodes: []int{0}}
}

func TestFrontierWorkedOutByHand(t *testing.T) {
	r := run(t, plain, "mean=70s", few())
	var got []string
	for _, trial := range r.Frontier {
		got = append(got, fmt.Sprintf("%s: %v USD, %.0f s", trial, trial.CostUSD, trial.Wait.Mean))
	}
	want := []string{
		"idle_timeout 1m in p: 798 USD, 100 s",
		"idle_timeout 5m in p: 1312 USD, 67 s",
		"idle_timeout 1m in p; static_nodes 1 in p/c7a-medium: 4100 USD, 0 s",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	if r.Chosen != r.Frontier[1] || r.CostUSD != 1912 {
		t.Errorf("chose %v, against %v USD as written", r.Chosen, r.CostUSD)
	}
}

func TestSpareNodesAreVariedAndWritten(t *testing.T) {
	ranges := few()
	ranges.StaticNodes, ranges.SpareNodes = []int{0}, []int{0, 1}
	r := run(t, `{"partition": "p", "purchase": "spot", "pools": ["c7a.medium"]}`, "max=0s", ranges)
	written, err := r.Policy("best.json")
	check(t, err)
	if r.Chosen.SpareNodes != 1 || r.Chosen.Standby.Spare.CostUSD == 0 || !strings.Contains(string(written), `"spare_nodes": 1`) {
		t.Errorf("chose %v, with %+v, and wrote %s", r.Chosen, r.Chosen.Standby, written)
	}
}

func TestATargetThatNothingMeets(t *testing.T) {
	ranges := few()
	ranges.StaticNodes = []int{0}
	if r := run(t, plain, "10s", ranges); !r.Missed() || !strings.HasPrefix(r.Verdict(), "No policy that was tried has a p90 wait of at most 10s. The shortest is 1m40s") {
		t.Errorf("the verdict is %q", r.Verdict())
	}
}

func TestAPolicyThatStarvesJobsIsKeptOffTheFrontier(t *testing.T) {
	jobs, err := jobhistory.Read("jobs", strings.NewReader("Submit,Elapsed,CPUs,Nodes\n0,100,1,1\n4000,100,2,1\n"), jobhistory.Options{})
	check(t, err)
	r, err := tune.Run(t.Context(), tune.Input{
		Replay: simulate.Input{History: jobs, Prices: cost.Prices{Catalog: catalog.Builtin()}, Boots: simulate.FixedBoots(time.Minute, "given")},
		Files:  []policy.File{{Name: "policy", Data: []byte(`{"partition": "p", "max_hourly_usd": 0.11, "pools": ["c7a.medium", "c7a.large"]}`)}},
		Ranges: few(), Pools: []string{"c7a-medium"},
	})
	check(t, err)
	for _, trial := range r.Frontier {
		if trial.Jobs != 2 {
			t.Errorf("%s ran %d jobs", trial, trial.Jobs)
		}
	}
	if notes := strings.Join(r.Assumptions, "\n"); !strings.Contains(notes, "leaves more jobs unrun (2)") {
		t.Errorf("the assumptions are:\n%s", notes)
	}
}

func TestTheRestOfAPolicyStaysAsWritten(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"best.json", `// Ours.
[{
  "partition": "p", "default": true,
  "pools": [
    {"instance_type": "c7a.medium", "tags": {"a": "b"}},
    {"instance_type": "c7a.large", "idle_timeout": "1h"}
  ] // Two.
}]`, `// Ours.
[{
  "partition": "p", "default": true,
  "pools": [
    {"instance_type": "c7a.medium", "tags": {"a": "b"}, "static_nodes": 1},
    {"instance_type": "c7a.large", "idle_timeout": "1m"}
  ], // Two.
  "idle_timeout": "1m"
}]`},
		{"best.json", `{"partition": "p", "static_nodes": 12, "idle_timeout": "never", "pools": ["c7a.medium"]}`,
			`{"partition": "p", "static_nodes": 1, "idle_timeout": "1m", "pools": [{"instance_type":"c7a.medium", "max_nodes": 12}]}`},
		{"best.json", `{"partition": "p", "purchase": "on-demand", "pools": ["c7a.me*"]}`,
			`{"partition": "p", "purchase": "on-demand", "pools": ["c7a.me*",{"instance_type":"c7a.medium", "static_nodes": 1}], "idle_timeout": "1m"}`},
		{"best.yaml", "# Ours.\npartition: p\nidle_timeout: 1h # Long.\npools:\n  - instance_type: c7a.medium\n    max_nodes: 3\n",
			"# Ours.\npartition: p\nidle_timeout: 1m # Long.\npools:\n  - instance_type: c7a.medium\n    max_nodes: 3\n    static_nodes: 1\n"},
	} {
		got, err := run(t, c.text, "0s", few()).Policy(c.name)
		check(t, err)
		if diff := cmp.Diff(c.want, string(got)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestUsualRangesSuitThePool(t *testing.T) {
	for text, want := range map[string]int{plain: 7 * 2 * 2 * 2, `{"partition": "p", "purchase": "spot", "pools": ["c7a.medium"]}`: 7 * 2 * 2} {
		if got := len(run(t, text, "", tune.Ranges{}).Trials); got != want {
			t.Errorf("%s: %d trials, want %d", text, got, want)
		}
	}
}

func TestRanges(t *testing.T) {
	timeouts, err := tune.ParseTimeouts("30s,5m..16m:5m,never")
	if got := fmt.Sprint(timeouts); err != nil || got != "[30s 5m 10m 15m never]" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, text := range []string{"-1", "4..2", "0..4:0", "a", "0..99999999"} {
		if counts, err := tune.ParseCounts(text); err == nil {
			t.Errorf("%s gave %v", text, counts)
		}
	}
}
