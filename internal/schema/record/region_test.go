package record_test

import (
	"fmt"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func TestRegionJudgesPolicies(t *testing.T) {
	builtin := catalog.Builtin()
	r := record.Region{
		Name:    "eu-west-1",
		Offered: map[string][]string{"m7a.large": {"a", "b"}, "m7a.xlarge": {"c", "d"}, "r7a.large": {"b"}, "m7g.large": {"a"}},
		Subnets: []string{"subnet-0000000a", "subnet-0000000b"}, Zones: map[string]string{"subnet-0000000a": "a", "subnet-0000000b": "b"},
		Architectures: []catalog.Arch{catalog.X86},
	}
	for _, name := range []string{"m7a.large", "m7a.xlarge", "m7g.large", "r7a.large"} {
		found, _ := builtin.Lookup(name)
		r.Types = append(r.Types, found)
	}
	const fix = ` to "subnets", or remove or "exclude" the type`
	for pools, want := range map[string]string{
		`"m7a.large", "r7a.*"`: "<nil>",
		`"m7a.*", "m7g.large"`: "partition p, pool m7a-xlarge: m7a.xlarge isn't offered in a or b, where the pool's subnets are; add a subnet in c or d" + fix +
			"\npartition p, pool m7g-large: m7g.large is arm64, and the stack has no image for that; give the pool an \"image\", or the stack one",
		`{"instance_type": "m7a.large", "alternatives": ["r7a.large"], "subnets": ["subnet-0000000a"]}`: "partition p, pool m7a-large: r7a.large isn't offered in a, where the pool's subnets are; add a subnet in b" + fix,

		`{"instance_type": "m7a.xlarge", "subnets": ["subnet-0000000a", "subnet-0000000f"]}`: "<nil>",
		`{"instance_type": "m7g.large", "image": "ami-00000001"}`:                            "<nil>",

		`"C7A.large"`: "f:1:30: pools[0]: c7a.large isn't offered in eu-west-1; choose another type",
		`"m7a.larg"`:  `f:1:30: pools[0]: unknown type "m7a.larg"; did you mean "m7a.large"?`,
	} {
		docs, err := policy.Read(r.Catalog(builtin), policy.File{Name: "f", Data: []byte(`{"partition": "p", "pools": [` + pools + `]}`)})
		if err = r.Explain(builtin, err); err == nil {
			err = r.Check(docs[0].Partition)
			if before := (record.Region{}).Check(docs[0].Partition); before != nil {
				t.Errorf("%s: before any survey, got %v", pools, before)
			}
		}
		if got := fmt.Sprint(err); got != want {
			t.Errorf("%s:\n got %s\nwant %s", pools, got, want)
		}
	}
}
