package simulate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const week = 7 * 24 * 3600

// atListPrices replays rows of arrival, length, CPUs, nodes, GPUs and constraint.
func atListPrices(t fataler, settings, jobs string) simulate.Input {
	in := simulate.Input{Prices: cost.Prices{Catalog: catalog.Builtin()}, Boots: simulate.FixedBoots(2*time.Minute, "given")}
	rows := "Submit,Elapsed,CPUs,Nodes,GPUs,Constraints\n" + strings.ReplaceAll(jobs, " ", "\n")
	in.History = must(jobhistory.Read("jobs", strings.NewReader(rows), jobhistory.Options{}))(t)
	file := policy.File{Name: "policy", Data: []byte(`{"partition": "p", ` + settings + `}`)}
	in.Policies = []policy.Partition{must(policy.Read(in.Prices.Catalog, file))(t)[0].Partition}
	return in
}

// trickle is a job every 10 minutes for a week, from just after the first hour.
func trickle(rest string) string {
	var jobs strings.Builder
	for at := 3900; at < week; at += 600 {
		fmt.Fprintf(&jobs, " %d,%s", at, rest)
	}
	return jobs.String()
}

// The floor is what the first job and the trickle cost when each is replayed without the other.
func TestATrickleCostsLittleMoreThanItsFloor(t *testing.T) {
	const mediumAndLarge, wide = `"pools": ["c7a.medium", "c7a.16xlarge"]`, "0,3600,64,1"
	for _, c := range []struct{ name, settings, first, each string }{
		{"one-core jobs", mediumAndLarge, wide, "1200,1,1"},
		{"that last for hours", mediumAndLarge + `, "max_nodes": 30`, wide, "10800,1,1"},
		{"on two nodes", mediumAndLarge, "0,3600,128,2", "1200,2,2"},
		{"with one node in the large pool", `"pools": ["c7a.medium", {"instance_type": "c7a.16xlarge", "max_nodes": 1}]`, wide, "1200,1,1"},
		{"past a middle-sized node", `"pools": ["c7a.medium", "c7a.4xlarge", "c7a.16xlarge"]`, wide + " 0,3600,16,1", "1200,1,1"},
		{"that fit only a middle-sized node", `"pools": ["c7a.medium", "c7a.2xlarge", "c7a.16xlarge"]`, wide, "1200,4,1"},
		{"where the cheaper pool is half the size", `"pools": ["c7a.8xlarge", "c7a.16xlarge"]`, wide, "1200,1,1"},
		{"that fill the CPUs of a GPU node", `"pools": ["c7a.medium", "g5.xlarge"]`, "0,3600,1,1,1", "1100,1,1"},
		{"of one GPU each", `"pools": ["g5.xlarge", "p4d.24xlarge"]`, "0,3600,8,1,8", "1200,1,1,1"},
		{"in an exclusive partition", mediumAndLarge + `, "exclusive": true`, wide, "300,1,1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			usd := func(jobs string) float64 {
				return must(simulate.Run(t.Context(), atListPrices(t, c.settings, jobs)))(t).CostUSD
			}
			got, floor := usd(c.first+trickle(c.each)), usd(c.first)+usd(trickle(c.each))
			t.Logf("%.2f USD, %.2f times the floor", got, got/floor)
			if got > 1.5*floor {
				t.Errorf("it costs %.2f USD, over 1.5 times its floor of %.2f", got, floor)
			}
		})
	}
}

func TestALargeNodeStaysOpenWhereClosingGainsNothing(t *testing.T) {
	const mediumAndLarge, wide = `"pools": ["c7a.medium", "c7a.16xlarge"]`, "0,3600,64,1"
	for _, c := range []struct{ name, settings, jobs string }{
		{"the jobs fit no other pool", mediumAndLarge, wide + trickle("1200,2,1")},
		{"the jobs ask for its type", mediumAndLarge, wide + trickle("1200,1,1,,c7a.16xlarge")},
		{"the jobs use its GPU", `"pools": ["c7a.medium", "g5.4xlarge"]`, "0,3600,1,1,1" + trickle("500,1,1,1")},
		{"it is over a quarter full", `"pools": ["c7a.8xlarge", "c7a.16xlarge"]`, wide + trickle("1200,17,1")},
		{"an older job keeps it up", mediumAndLarge, fmt.Sprintf("0,3600,63,1 0,%d,1,1", 2*week) + trickle("1200,1,1")},
		{"the cheaper pool is too small", `"pools": [{"instance_type": "c7a.medium", "max_nodes": 1}, "c7a.16xlarge"]`, wide + trickle("1500,1,1")},
		{"the other pool costs nearly as much", `"pools": ["c7a.12xlarge", "c7a.16xlarge"]`, wide + trickle("1200,1,1")},
		{"it is static", `"pools": ["c7a.medium", {"instance_type": "c7a.16xlarge", "static_nodes": 1}]`, wide + trickle("1200,1,1")},
		{"it never idles out", mediumAndLarge + `, "idle_timeout": "never"`, wide + trickle("1200,1,1")},
	} {
		t.Run(c.name, func(t *testing.T) {
			if r := must(simulate.Run(t.Context(), atListPrices(t, c.settings, c.jobs)))(t); r.Wakes > 1 || r.Skipped > 0 {
				t.Errorf("%d nodes woke and %d jobs were skipped, want all on the first node", r.Wakes, r.Skipped)
			}
		})
	}
}

// The job of a week has the node closed as it comes.
func TestAClosedNodeOpensForJobsThatNeedIt(t *testing.T) {
	const closed = "0,3600,64,1 4000,1000,1,1 4900,604800,1,1"
	t.Run("one that can get no other node doesn't wait", func(t *testing.T) {
		in := atListPrices(t, `"pools": ["c7a.medium", {"instance_type": "c7a.16xlarge", "max_nodes": 1}]`, closed+" 6000,100,1,1 9000,100,32,1")
		if r := must(simulate.Run(t.Context(), in))(t); r.Wakes != 2 || r.Wait.Max != 120 {
			t.Errorf("%d nodes woke and a job waited %v s; want one of each pool, and no more than a boot", r.Wakes, r.Wait.Max)
		}
	})
	t.Run("only the first wakes another large node", func(t *testing.T) {
		in := atListPrices(t, `"pools": ["c7a.medium", "c7a.16xlarge"]`, closed+" 9000,100,32,1 19000,100,32,1 29000,100,32,1")
		if r := must(simulate.Run(t.Context(), in))(t); r.Wakes != 2 {
			t.Errorf("%d nodes woke, want 2", r.Wakes)
		}
	})
}

func TestShortcutsChangeNothingAboutOversizedNodes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		draw := func(options ...int) int { return rapid.SampledFrom(options).Draw(rt, "choice") }
		jobs := "0,100,16,1"
		for range rapid.IntRange(1, 30).Draw(rt, "jobs") {
			jobs += fmt.Sprintf(" %d,%d,%d,1", rapid.IntRange(0, 40).Draw(rt, "arrival")*100, draw(100, 700, 3000), draw(1, 1, 1, 1, 2, 8, 16))
		}
		settings := fmt.Sprintf(`"idle_timeout": "5m", "exclusive": %t, "max_nodes": %d, "pools": ["c7a.medium", "c7a.xlarge", "c7a.4xlarge"]`, draw(0, 0, 1) == 1, draw(1, 4))
		in := atListPrices(rt, settings, jobs)
		r := must(simulate.Run(t.Context(), in))(rt)
		if diff := cmp.Diff(r, must(simulate.Run(t.Context(), in.WithoutShortcuts()))(rt), cmp.AllowUnexported(r)); diff != "" || r.Skipped > 0 {
			rt.Fatalf("skipped %d\n%s", r.Skipped, diff)
		}
	})
}
