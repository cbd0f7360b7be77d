package policy_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// The check never lists nodes, so compare it with one that does.
func TestNamesClashExactlyWhenTwoAreEqual(t *testing.T) {
	name := rapid.StringMatching(`[aA12]([-_]?[a012])?`)
	rapid.Check(t, func(t *rapid.T) {
		var parts []policy.Partition
		seen, clash := map[string]bool{}, false
		use := func(name string) { clash, seen[name] = clash || seen[name], true }
		for _, partition := range rapid.SliceOfNDistinct(name, 1, 4, strings.ToLower).Draw(t, "partitions") {
			p := policy.Partition{Name: partition}
			for _, poolName := range rapid.SliceOfN(name, 1, 5).Draw(t, "pools") {
				pool := policy.Pool{Name: poolName, MaxNodes: rapid.IntRange(1, 12).Draw(t, "nodes")}
				p.Pools = append(p.Pools, pool)
				use(p.NodeSet(pool))
				for n := range pool.MaxNodes {
					use(string(p.NodeName(pool, n+1)))
				}
			}
			parts = append(parts, p)
		}
		if err := policy.CheckTogether(parts); (err != nil) != clash {
			t.Fatalf("got %v; want a clash: %v", err, clash)
		}
	})
}

func TestDefaultMemoryLetsJobsFillEveryType(t *testing.T) {
	for _, smt := range []bool{true, false} {
		p := mustRead(t, "p.yaml", fmt.Sprintf(`{partition: a, smt: %v, pools: ["*"], exclude: ["mac*", "*.metal*"]}`, smt))[0].Partition
		for _, pool := range p.Pools {
			if p.DefaultMemPerCPU < 1 || p.DefaultMemPerCPU*pool.CPUs() > pool.RealMemory || pool.RealMemory >= pool.Type.MemoryMiB {
				t.Errorf("%d MiB per CPU doesn't fit %+v", p.DefaultMemPerCPU, pool)
			}
		}
	}
}

func TestEditedFilesAreReadOrRefusedWithAPlace(t *testing.T) {
	cat := catalog.Builtin()
	samples := rapid.SampledFrom([]string{
		`{"partition": "a", "idle_timeout": "5m", /* c */ "pools": ["c5.*", {"instance_type": "r7a.large", "max_nodes": 3}]}`,
		"partition: a\nsmt: no\npools:\n  - &p {instance_type: c5.large}\n  - <<: *p\n    name: b\nmemory_headroom: 5%\n",
		`{"partition": "a", "slurm": {"MaxTime": "1-0", "AllowGroups": "a,b"}, "startup_slo": {"percentile": "p90"}, "tags": {"k": 1}, "pools": "c5.large"}`,
		"partition: a\npools:\n  instance_type: c5.large\n  alternatives: m5.large\n  disk: {iops: 4000}\n  schedules:\n    - {days: fri-mon, from: 08:00, warm_nodes: 1}\n",
	})
	scraps := rapid.SampledFrom(append(strings.Split("{}[]:,\"'\\/*&!|>?#%-. \t\n0é", ""), "", "- ", "? ", ": ", "---\n", "!!str ", "<<: ", "null"))
	rapid.Check(t, func(t *rapid.T) {
		text := samples.Draw(t, "sample")
		for range rapid.IntRange(1, 4).Draw(t, "edits") {
			from := rapid.IntRange(0, len(text)).Draw(t, "from")
			to := min(len(text), from+rapid.IntRange(0, 8).Draw(t, "cut"))
			text = text[:from] + scraps.Draw(t, "scrap") + text[to:]
		}
		docs, err := policy.Read(cat, policy.File{Name: "edited", Data: []byte(text)})
		problems, _ := errors.AsType[policy.Problems](err)
		if (len(docs) == 0) == (len(problems) == 0) {
			t.Fatalf("%q gave %d policies and error %v", text, len(docs), err)
		}
		for _, p := range problems {
			if p.Line < 1 || p.Column < 1 || !strings.Contains(p.Message, "; ") || strings.Contains(p.String(), "\n") {
				t.Fatalf("%q gave %q; want one line with a place and a fix", text, p)
			}
		}
		for _, doc := range docs {
			again, err := policy.Read(cat, policy.File{Name: "stored", Data: doc.JSON})
			if diff := cmp.Diff([]policy.Document{doc}, again); diff != "" {
				t.Fatalf("%q reads back differently: %v\n%s", text, err, diff)
			}
		}
	})
}
