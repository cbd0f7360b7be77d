package policy_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const everySlurmKey = "testdata/every-slurm-key.yaml"

func TestEverySlurmKeyIsSampled(t *testing.T) {
	text, err := os.ReadFile(everySlurmKey)
	if err != nil {
		t.Fatal(err)
	}
	docs := mustRead(t, everySlurmKey, string(text))
	for _, key := range policy.SlurmKeys() {
		if !slices.ContainsFunc(docs, func(d policy.Document) bool { return d.Partition.Slurm[key] != "" }) {
			t.Errorf("%s lacks %s", everySlurmKey, key)
		}
	}
}

func TestSlurmSettingsTakeSlurmsSpelling(t *testing.T) {
	got := partition(t, `pools: c7a.large, slurm: {maxtime: 36h, default_time: 90, ALLOWGROUPS: [dv, "pd, sw", dv], lln: true, hidden: no,
		oversubscribe: "force:2", maxmempernode: 1.5G, maxnodes: infinite, preemptmode: requeue, cpubind: Core, allowqos: high}`).Slurm
	want := map[string]string{
		"MaxTime": "1-12:00:00", "DefaultTime": "90", "AllowGroups": "dv,pd,sw", "LLN": "YES", "Hidden": "NO", "OverSubscribe": "FORCE:2",
		"MaxMemPerNode": "1536", "MaxNodes": "UNLIMITED", "PreemptMode": "REQUEUE", "CpuBind": "core", "AllowQos": "high",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Past the limit, Slurm would give each job that names no memory more CPUs, or refuse it.
func TestDefaultMemoryKeepsToSlurmsLimit(t *testing.T) {
	for settings, want := range map[string]int{"MaxMemPerCPU: 1G": 1024, "MaxMemPerNode: 2G": 2048, "MaxMemPerCPU: 0": 7608, "MaxMemPerCPU: 1T": 7608} {
		if got := partition(t, "pools: r7a.large, slurm: {"+settings+"}").DefaultMemPerCPU; got != want {
			t.Errorf("with %s the default is %d MiB; want %d", settings, got, want)
		}
	}
}

func TestNoSlurmValueLeavesItsPlaceInTheLine(t *testing.T) {
	cat := catalog.Builtin()
	pieces := rapid.SampledFrom([]string{
		"dv", "1", "0", "YES", "core", "CPU=1", "2h", "1-0", ":", ",", "[1-2]", " ", "\t", "\n", "\r", "#", `"`, `\`, "\u2028", "\u212a", " Nodes=ALL",
	})
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		value, _ := json.Marshal(strings.Join(rapid.SliceOfN(pieces, 1, 3).Draw(t, "value"), ""))
		for _, key := range policy.SlurmKeys() {
			text := fmt.Appendf(nil, `{"partition": "a", "pools": ["c7a.large"], "slurm": {%q: %s}}`, key, value)
			docs, err := policy.Read(cat, policy.File{Name: "p.json", Data: text})
			if err != nil {
				continue
			}
			accepted++
			got := docs[0].Partition.Slurm[key]
			if got == "" || strings.ContainsAny(got, `#"\`) || strings.ContainsFunc(got, func(r rune) bool { return r <= ' ' || r > '~' }) {
				t.Fatalf("%s: %s is stored as %q", key, value, got)
			}
		}
	})
	if accepted == 0 {
		t.Error("no value was accepted, so none was checked")
	}
}
