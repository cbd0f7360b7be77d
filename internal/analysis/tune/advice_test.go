package tune_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/tune"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const hour = 3600

// waves is some waves of like jobs, as lines of a history. The times are in seconds.
type waves struct {
	first, every, count int
	jobs, length, cpus  int
	partition           string
}

func (w waves) String() (lines string) {
	for i := range w.count {
		lines += strings.Repeat(fmt.Sprintf("%d,%d,%d,%s\n", w.first+i*w.every, w.length, w.cpus, w.partition), w.jobs)
	}
	return lines
}

// sweepOf has list prices and a boot of 90 s.
func sweepOf(t *testing.T, text, target string, history ...waves) tune.Input {
	t.Helper()
	lines := "Submit,Elapsed,CPUs,Partition\n"
	for _, w := range history {
		lines += w.String()
	}
	jobs, err := jobhistory.Read("jobs", strings.NewReader(lines), jobhistory.Options{})
	check(t, err)
	goal, err := tune.ParseGoal(target)
	check(t, err)
	return tune.Input{
		Replay: simulate.Input{History: jobs, Prices: cost.Prices{Catalog: catalog.Builtin()}, Boots: simulate.FixedBoots(90*time.Second, "given")},
		Files:  []policy.File{{Name: "policy", Data: []byte(text)}}, Goal: goal,
	}
}

func sweep(t *testing.T, in tune.Input) tune.Report {
	t.Helper()
	r, err := tune.Run(t.Context(), in)
	check(t, err)
	return r
}

// wantAdvice also replays the policy that would be written.
func wantAdvice(t *testing.T, in tune.Input, want string) tune.Report {
	t.Helper()
	r := sweep(t, in)
	if r.Chosen == nil || r.Chosen.String() != want {
		t.Fatalf("%s\nwant %s", r.Verdict(), want)
	}
	written, err := r.Policy("best.yaml")
	check(t, err)
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "best.yaml", Data: written})
	check(t, err)
	for _, doc := range docs {
		in.Replay.Policies = append(in.Replay.Policies, doc.Partition)
	}
	again, err := simulate.Run(t.Context(), in.Replay)
	check(t, err)
	if again.CostUSD != r.Chosen.CostUSD || again.Wait != r.Chosen.Wait {
		t.Errorf("advised %v USD and %+v, but this gives %v and %+v:\n%s", r.Chosen.CostUSD, r.Chosen.Wait, again.CostUSD, again.Wait, written)
	}
	return r
}

func TestAdviceTakesThePoolsThatSuitTheJobs(t *testing.T) {
	// No idle timeout that is tried bridges the three hours between these.
	pairs := waves{every: 3 * hour, count: 12, jobs: 2, length: 600, cpus: 2}
	for _, c := range []struct {
		name, policy, target string
		history              []waves
		want                 string
	}{
		{"the busiest pool is a large one that small jobs shared for an hour", `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", "c7a.16xlarge"]}`, "10s",
			[]waves{pairs, {first: 1500, count: 1, jobs: 1, length: hour, cpus: 32}, {first: 1800, every: 20, count: 30, jobs: 1, length: 600, cpus: 1}},
			"static_nodes 2 in p/c7a-large"},
		// One node of four CPUs costs less than two of two, and is never the cheapest for one job.
		{"the best pool never woke", `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", {"instance_type": "c7a.xlarge", "hourly_usd": 0.15}]}`, "10s",
			[]waves{pairs}, "static_nodes 1 in p/c7a-xlarge"},
		{"jobs need two pools at once", `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", "c7a.4xlarge"]}`, "max=0s",
			[]waves{pairs, {every: 3 * hour, count: 12, jobs: 1, length: 600, cpus: 16}},
			"static_nodes 2 in p/c7a-large; static_nodes 1 in p/c7a-4xlarge"},
		// Two nodes of half the size cost the same, but one node is simpler.
		{"a glob", `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.*"]}`, "10s", []waves{pairs}, "static_nodes 1 in p/c7a-xlarge"},
		{"each partition has its own best", `[{"partition": "p", "pools": ["c7a.large"]}, {"partition": "q", "pools": ["c7a.4xlarge"]},
			{"partition": "r", "pools": ["c7a.8xlarge"]}, {"partition": "unused", "static_nodes": 1, "pools": ["c7a.medium"]}]`, "10s",
			[]waves{
				{every: 3 * hour, count: 12, jobs: 2, length: 600, cpus: 2, partition: "p"},
				{every: 1800, count: 20, jobs: 1, length: 60, cpus: 16, partition: "q"},
				{every: 12 * hour, count: 3, jobs: 1, length: 600, cpus: 32, partition: "r"},
			},
			"static_nodes 2 in p/c7a-large; idle_timeout 30m in q; idle_timeout 1m in r"},
		{"static nodes that no job fits", `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", {"instance_type": "c7a.medium", "static_nodes": 3}]}`, "5m",
			[]waves{pairs}, "static_nodes 0 in p/c7a-medium"},
	} {
		t.Run(c.name, func(t *testing.T) { wantAdvice(t, sweepOf(t, c.policy, c.target, c.history...), c.want) })
	}
}

// longJobs run for 40 hours each, ten minutes apart, so that no setting changes the bill by much.
func longJobs() waves {
	return waves{every: 40*hour + 600, count: 12, jobs: 4, length: 40 * hour, cpus: 64}
}

const large = `{"partition": "p", "idle_timeout": "5m", "pools": ["c7a.16xlarge"]}`

func TestWarmNodesThatSaveNextToNothingAreNotAdvised(t *testing.T) {
	r := wantAdvice(t, sweepOf(t, large, "1m", longJobs()), "idle_timeout 15m in p")
	if saving := 1 - r.Cheapest.CostUSD/r.Chosen.CostUSD; r.Cheapest.WarmNodes != 4 || saving <= 0 || saving > 0.005 {
		t.Errorf("the cheapest has %s and saves %v; want four warm nodes that save under 0.5%%", r.Cheapest, saving)
	}
	if !strings.Contains(r.Verdict(), "simplest within 1% of the cheapest") {
		t.Errorf("the verdict is %q", r.Verdict())
	}
}

func TestWarmNodesThatSaveMoreAreAdvised(t *testing.T) {
	shorter := waves{every: hour + 600, count: 12, jobs: 4, length: hour, cpus: 64}
	wantAdvice(t, sweepOf(t, large, "1m", shorter), "idle_timeout 1m in p; warm_nodes 4 in p/c7a-16xlarge")
}

func TestAPolicyThatIsNearlyTheCheapestStaysAsWritten(t *testing.T) {
	if r := wantAdvice(t, sweepOf(t, large, "2m", longJobs()), "the policy as written"); r.Cheapest == r.Chosen {
		t.Error("no policy was cheaper, so nothing was passed over")
	}
}

func TestAnUnusedPoolWithNoPriceIsNotTakenForFree(t *testing.T) {
	in := sweepOf(t, `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", "new.large"]}`, "0s", waves{every: 3 * hour, count: 3, jobs: 1, length: 600, cpus: 2})
	priced, _ := catalog.Builtin().Lookup("c7a.large")
	unpriced := priced
	unpriced.Name, unpriced.HourlyUSD = "new.large", 0
	in.Replay.Prices.Catalog = catalog.New([]catalog.InstanceType{priced, unpriced})
	r := sweep(t, in)
	if r.Chosen.String() != "static_nodes 1 in p/c7a-large" || !slices.ContainsFunc(r.Notes(), func(note string) bool { return strings.Contains(note, "stay as written: p/new-large") }) {
		t.Errorf("%s\n%q", r.Verdict(), r.Notes())
	}
}

func TestGivenCountsAreNotForcedOnEveryPool(t *testing.T) {
	in := sweepOf(t, `{"partition": "p", "idle_timeout": "1m", "pools": ["c7a.large", "c7a.16xlarge"]}`, "0s", waves{every: 3 * hour, count: 3, jobs: 2, length: 600, cpus: 2})
	in.Ranges.StaticNodes = []int{2}
	wantAdvice(t, in, "static_nodes 2 in p/c7a-large")
}

func TestNoWarmNodesAreTriedForJobsOfSeveralNodes(t *testing.T) {
	r := sweep(t, sweepOf(t, `{"partition": "p", "pools": ["c7a.large"]}`, "", waves{every: 3 * hour, count: 3, jobs: 1, length: 600, cpus: 4}))
	if r.Wakes != 6 || slices.ContainsFunc(r.Trials[1:], func(t *tune.Trial) bool { return t.WarmNodes > 0 }) {
		t.Errorf("three jobs woke %d nodes, and the sweep tried %v", r.Wakes, r.Trials)
	}
}
