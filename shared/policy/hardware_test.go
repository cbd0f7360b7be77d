package policy_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestTheSystemKeeps100MiBOfWhatTheKernelHas(t *testing.T) {
	table, err := os.ReadFile("testdata/kernel-memory.txt")
	if err != nil {
		t.Fatal(err)
	}
	kernelMiB := map[string]int{}
	var pools []string
	for line := range strings.Lines(string(table)) {
		if line == "\n" || strings.HasPrefix(line, "#") {
			continue
		}
		var instanceType string
		var mib int
		if _, err := fmt.Sscan(line, &instanceType, &mib); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		name := fmt.Sprint("n", len(pools))
		kernelMiB[name] = mib
		pools = append(pools, fmt.Sprintf("{name: %s, instance_type: %s}", name, instanceType))
	}
	for _, pool := range partition(t, "pools: ["+strings.Join(pools, ", ")+"]").Pools {
		if left := kernelMiB[pool.Name] - pool.RealMemory; left < 100 {
			t.Errorf("%s: RealMemory=%d leaves the system %d MiB", pool.Type.Name, pool.RealMemory, left)
		}
	}
}

func TestMemoryFigures(t *testing.T) {
	for fields, want := range map[string]struct{ realMemory, perCPU int }{
		`pools: c6i.large`:   {3420, 1710},
		`pools: m6i.4xlarge`: {62259, 3891}, // --mem=60G fits.
		// The alternative hides more than the pool's own type.
		`pools: {instance_type: m6i.xlarge, alternatives: g6.xlarge}`:   {14970, 3742},
		`pools: c6i.large, memory_headroom: 5%`:                         {3891, 1945},
		`pools: c6i.large, default_mem_per_cpu: 1900M`:                  {3420, 1900},
		`pools: c6i.large, default_mem_per_cpu: 1900M, exclusive: true`: {3420, 1710},
	} {
		p := partition(t, fields)
		if p.Pools[0].RealMemory != want.realMemory || p.DefaultMemPerCPU != want.perCPU {
			t.Errorf("%s: RealMemory=%d DefMemPerCPU=%d, want %+v", fields, p.Pools[0].RealMemory, p.DefaultMemPerCPU, want)
		}
	}
}

func TestLayouts(t *testing.T) {
	for fields, want := range map[string]string{
		`pools: c7a.xlarge`:                                                "1:4:1",
		`pools: m6i.xlarge`:                                                "4:1:1",
		`pools: m6i.xlarge, exclusive: true`:                               "1:2:2",
		`pools: m6i.xlarge, smt: false`:                                    "1:2:1",
		`pools: c7a.48xlarge`:                                              "2:96:1",
		`pools: hpc6a.48xlarge`:                                            "4:24:1", // Two sockets, of two NUMA nodes each.
		`pools: c6i.32xlarge`:                                              "128:1:1",
		`pools: c6i.32xlarge, smt: false`:                                  "2:32:1",
		`pools: c6i.32xlarge, exclusive: true`:                             "2:32:2",
		`pools: c6i.32xlarge, slurm: {OverSubscribe: EXCLUSIVE}`:           "2:32:2",
		`pools: p5.48xlarge, exclusive: true`:                              "1:96:2",  // Its NUMA nodes are unknown.
		`pools: c8gb.metal-48xl`:                                           "1:192:1", // So are those of this size.
		`pools: {instance_type: c7a.48xlarge, alternatives: m7a.48xlarge}`: "2:96:1",
		`pools: {instance_type: c7a.xlarge, alternatives: c6i.xlarge}`:     "4:1:1",
		`pools: {instance_type: c7a.24xlarge, alternatives: c7a.48xlarge}`: "1:96:1",
	} {
		p := partition(t, fields)
		if got := p.Layout(p.Pools[0]).String(); got != want {
			t.Errorf("%s: the layout is %s, want %s", fields, got, want)
		}
	}
}

func TestANoteSaysWhenTheDefaultMemoryJustMissesFillingAPool(t *testing.T) {
	for fields, want := range map[string]string{
		`pools: [c6i.large, c6i.8xlarge], default_mem_per_cpu: 1900M`: `can't fill c6i-large; "1710M" would`,
		`pools: [c6i.large, r6i.large], default_mem_per_cpu: 7G`:      "",
		`pools: [c6i.large, r6i.large]`:                               "",
	} {
		if notes := strings.Join(partition(t, fields).Notes(), "\n"); !strings.HasSuffix(notes, want) || (notes == "") != (want == "") {
			t.Errorf("%s: the notes are %q, want %q", fields, notes, want)
		}
	}
}
