package preview_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/admin/preview"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// read uses made-up types, whose prices are easy to add up.
func read(t *testing.T, name, fields string) policy.Partition {
	t.Helper()
	var types []catalog.InstanceType
	for name, usd := range map[string]float64{"c7a.large": 0.1, "c7i.large": 0.1, "m7i.large": 0.2, "r7i.large": 0.5, "new.large": 0} {
		types = append(types, catalog.InstanceType{Name: name, Arch: catalog.X86, Cores: 1, ThreadsPerCore: 2, MemoryMiB: 4096, Spot: true, Hibernation: true, HourlyUSD: usd})
	}
	docs, err := policy.Read(catalog.New(types), policy.File{Data: fmt.Appendf(nil, `{"partition":%q,%s}`, name, fields)})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0].Partition
}

// compare has it that each pool named base was resized.
func compare(before, after []policy.Partition) preview.Summary {
	in := preview.Input{Resized: map[string][]string{}}
	records := func(partitions []policy.Partition) (records []record.Partition) {
		for _, p := range partitions {
			records = append(records, record.Partition{Name: p.Name, Digest: "d", Policy: p})
			if !slices.Contains(in.Partitions, p.Name) {
				in.Partitions, in.Resized[p.Name] = append(in.Partitions, p.Name), []string{"base"}
			}
		}
		return records
	}
	in.Before, in.After = records(before), records(after)
	return preview.Of(in)
}

func TestTheStandingCostHasTheSpareNodesThatStaticOnesDontCover(t *testing.T) {
	before := read(t, "p", `"pools":[{"instance_type":"c7a.large","static_nodes":2,"spare_nodes":1}]`)
	after := read(t, "p", `"pools":[{"instance_type":"c7a.large","static_nodes":2,"spare_nodes":3,"schedules":[{"days":"mon","spare_nodes":5}]}]`)
	s := compare([]policy.Partition{before}, []policy.Partition{after})
	if s.Standing != (preview.Amount{Before: 0.2, After: 0.3, Change: 0.1}) || s.Scheduled.After != 0.5 {
		t.Errorf("got %+v", s.Cost)
	}
}

func TestSummary(t *testing.T) {
	same := read(t, "same", `"pools":[{"name":"base","instance_type":"c7a.large","static_nodes":1}]`)
	s := compare([]policy.Partition{same, read(t, "sim", `"pools":[
		{"name":"base","instance_type":"c7a.large","static_nodes":16}, "c7i.large", "m7i.large"]`),
	}, []policy.Partition{same, read(t, "sim", `"max_hourly_usd":5,"pools":[
		{"name":"base","instance_type":"c7a.large","static_nodes":14,"idle_timeout":"1h","image":"ami-0123456789abcdef0"},
		{"instance_type":"c7i.large","alternatives":["r7i.large"],"max_nodes":11,
			"schedules":[{"days":"mon-wed","from":"08:00","to":"19:30","timezone":"UTC","static_nodes":5}]}]`),
		read(t, "web", `"pools":[{"instance_type":"new.large","warm_nodes":2},
		{"instance_type":"c7a.large","warm_nodes":5,"warm_mode":"hibernate","disk":{"size_gib":96}}]`),
	})
	asJSON, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	for path, got := range map[string]string{"testdata/plan.txt": s.Text(), "testdata/plan.json": string(asJSON) + "\n"} {
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
		}
	}
	if got, want := s.Risks(), []string{"removes 12 nodes", "reshapes 10 nodes", "undoes a resize"}; !slices.Equal(got, want) {
		t.Errorf("the risks are %q, want %q", got, want)
	}
	if s := compare([]policy.Partition{same}, []policy.Partition{same}); s.Text() != "Partition same: no change\n" || s.Risks() != nil {
		t.Errorf("no change gave %q and %q", s.Text(), s.Risks())
	}
}

func TestMakingAPartitionExclusiveCanReshapeItsNodes(t *testing.T) {
	large, _ := catalog.Builtin().Lookup("c6i.32xlarge")
	shared := policy.Partition{Name: "mpi", Pools: []policy.Pool{{Name: "n", Type: large, SMT: true, MaxNodes: 3}}}
	exclusive := shared
	exclusive.Exclusive = true
	pools := compare([]policy.Partition{shared}, []policy.Partition{exclusive}).Partitions[0].Pools
	want := []preview.Field{{Name: "sockets:cores:threads", Old: "128:1:1", New: "2:32:2", Effect: preview.Reshapes}}
	if len(pools) != 1 || pools[0].NodesReshaped != 3 || !slices.Equal(pools[0].Fields, want) {
		t.Errorf("got %+v, want 3 nodes reshaped by %+v", pools, want)
	}
}
