package tune_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/tune"
)

// randomSweep has two pools, in one partition or two, and a few kinds of job.
func randomSweep(t *testing.T, seed uint64) tune.Input {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(options ...int) int { return options[random.IntN(len(options))] }
	const small, big = `{"instance_type": "c7a.large", "max_nodes": 3}`, `{"instance_type": "m7a.xlarge", "max_nodes": 2}`
	text := fmt.Sprintf(`{"partition": "p", "pools": [%s, %s]}`, small, big)
	if seed%3 == 0 {
		text = fmt.Sprintf(`[{"partition": "p", "pools": [%s]}, {"partition": "q", "pools": [%s]}]`, small, big)
	}
	var history []waves
	for _, cpus := range []int{1, 2, 2, 4} {
		history = append(history, waves{
			first: random.IntN(2 * hour), every: pick(400, 1000, 3000, 9000), count: pick(2, 4, 7), jobs: pick(1, 1, 2),
			length: pick(60, 300, 900), cpus: cpus, partition: map[bool]string{false: "p", true: "q"}[cpus > 2],
		})
	}
	return sweepOf(t, text, "", history...)
}

// compareWithEnumeration wants the search to choose as well as trying every policy does, for several targets.
func compareWithEnumeration(t *testing.T, in tune.Input, replays int) {
	in.MaxReplays = 100_000
	all := sweep(t, in)
	in.MaxReplays = replays
	for _, target := range []string{"0s", "1m", "p50=0s", "mean=20s", "max=1m"} {
		var err error
		in.Goal, err = tune.ParseGoal(target)
		check(t, err)
		found := sweep(t, in)
		if !all.Exhaustive || found.Exhaustive || len(found.Trials) > replays {
			t.Fatalf("the search tried %d policies, and the enumeration %d", len(found.Trials), len(all.Trials))
		}
		cheapest, want := in.Goal.Choose(all.Trials)
		if want == nil {
			continue // No policy meets it, so the search can't either.
		}
		t.Logf("%s: %d of %d policies", target, len(found.Trials), len(all.Trials))
		if got := found.Chosen; got == nil || got.CostUSD > cheapest.CostUSD*1.01 || nodes(got) > nodes(want) {
			t.Errorf("%s\nTrying all gives %s, at %v USD.", found.Verdict(), want, want.CostUSD)
		}
	}
}

func nodes(t *tune.Trial) int {
	if t.AsWritten {
		return 0
	}
	return t.StaticNodes + t.SpareNodes + t.WarmNodes
}

func TestTheSearchAgreesWithEnumeration(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("small ", seed), func(t *testing.T) {
			in := randomSweep(t, seed)
			in.Ranges = tune.Ranges{IdleTimeouts: []tune.Timeout{tune.Timeout(time.Minute), tune.Timeout(30 * time.Minute)}, SpareNodes: []int{0, 1}, WarmNodes: []int{0, 1, 2}}
			compareWithEnumeration(t, in, 300)
		})
	}
	// Each of these takes thousands of replays.
	larger, err := strconv.ParseUint(cmp.Or(os.Getenv("LARGER_SWEEPS"), "0"), 10, 64)
	check(t, err)
	for seed := range larger {
		t.Run(fmt.Sprint("large ", seed), func(t *testing.T) {
			in := randomSweep(t, 100+seed)
			in.Ranges = tune.Ranges{SpareNodes: []int{0, 1, 2}, WarmNodes: []int{0, 1, 2}}
			if strings.HasPrefix(string(in.Files[0].Data), "[") {
				in.Ranges.IdleTimeouts, _ = tune.ParseTimeouts("1m,15m,1h")
			}
			compareWithEnumeration(t, in, 540)
		})
	}
}

func TestASearchKeepsToItsReplaysAndIgnoresTheCores(t *testing.T) {
	in := sweepOf(t, `{"partition": "p", "pools": ["[cm]7a.*"]}`, "10s", waves{every: 3 * hour, count: 4, jobs: 3, length: 600, cpus: 2})
	in.MaxReplays = tune.FewestReplays
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := sweep(t, in)
	runtime.GOMAXPROCS(8)
	if many := sweep(t, in); len(one.Trials) > in.MaxReplays || one.Missed() || fmt.Sprint(one.Trials) != fmt.Sprint(many.Trials) {
		t.Errorf("one core tried %v\nand eight %v", one.Trials, many.Trials)
	}
}
