package importer_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestYAMLSlipsAreRefused(t *testing.T) {
	sound := queues("{Name: q, " + small + "}")
	const families = "slurm:\n  InstanceConfig:\n    Include:\n      InstanceFamilies:\n        - r7a\n"
	for _, c := range []struct{ config, want string }{
		{families + "          - m7i\n        - c7a\n", `config:5:9: "r7a - m7i" runs over several lines, and would be one value; give each item`},
		{families + "          - m7i: {UseSpot: true}\n        - c7a\n", `config:5:9: "r7a - m7i: {UseSpot: true}" runs over several lines`},
		{families + "        \t- m7i\n", "config:6:10: invalid YAML: a tab is used to indent; indent with spaces"},
		{sound + "Ta\tgs: []\n", `config:4:1: "Ta gs" has a tab inside; remove the tab`},
		{resources("{Name: r, InstanceType: c5.large, MaxCount: 1\t0}"), `"1 0" has a tab inside`},
		{sound + "Tags: [{Key:team}]\n", `config:4:9: no space follows the colon after "Key", so YAML reads no key here; add the space`},
		{sound + "Tags: [{Key: team Value: dv}]\n", `config:4:14: invalid YAML: "team Value: dv" has a key inside a value; add the comma`},
		{sound + "Image: {Os: rocky]9}\n", `config:4:13: invalid YAML: "rocky]9" has a stray bracket or comma; remove it`},
		{sound + "Region: ,eu-west-1\n", `config:4:9: invalid YAML: ",eu-west-1" has a stray bracket or comma`},
	} {
		if _, err := tryImport(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v\nwant %q", c.config, err, c.want)
		}
	}
}

func TestValidYAMLIsNoSlip(t *testing.T) {
	for _, rest := range []string{
		"Note: |\n  a: b\n  - c\td\n  \t- e: f\n",
		"Note: >- # folded\n  a: b\n  - c\n",
		"Note: 'a: b\n  - c'\n",
		"Note: one sentence - on\n  two lines\n",
		"Note:\tx\t# a\tb\n",
		"Note:\n  ? a\n",
		"Note: {a: &x b, c: !!str d, e: '', f: [], g: {}}\n",
		"Note: r7[ai]{1,2}\n",
		`Note: {"a":1, b: s3://c/d, e: [arn:aws:f, 08:00], g:, h: }` + "\n",
		"Note: {a:\n  b, c: # d\n  e}\n",
		"Note: &a !!str b\nOther: {c: *a, <<: {d: e}}\n",
	} {
		if _, err := tryImport(queues("{Name: q, "+small+"}") + rest); err != nil {
			t.Errorf("%s\ngot %v", rest, err)
		}
	}
}

// ParallelCluster allows 50 queues and 50 compute resources.
func TestLargestConfigsImport(t *testing.T) {
	var tags, shared, wide []string
	for i := range 40 {
		tags = append(tags, fmt.Sprintf("{Key: %s%d, Value: %s}", strings.Repeat("k", 120), i, strings.Repeat("v", 256)))
	}
	for i := range 50 {
		shared = append(shared, fmt.Sprintf("{Name: q%d, Tags: *tags, CustomActions: *actions, %s}", i, small))
		wide = append(wide, fmt.Sprintf("{Name: q%d, CustomActions: {OnNodeStart: {Args: [%s]}}, %s}", i, strings.Repeat("a, ", 1500), small))
	}
	anchors := "Tags: &tags [" + strings.Join(tags, ", ") + "]\nHeadNode: {CustomActions: &actions {OnNodeStart: {Args: [" + strings.Repeat("a", 50_000) + "]}}}\n"
	for name, config := range map[string]string{"3 MiB through aliases": anchors + queues(shared...), "150,000 tokens": queues(wide...)} {
		if result, err := tryImport(config); err != nil || len(result.Policies) != 50 {
			t.Errorf("%s: got %d partitions and the error %v; want 50", name, len(result.Policies), err)
		}
	}
}
