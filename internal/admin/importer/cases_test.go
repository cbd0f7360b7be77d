package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func queues(entries ...string) string {
	return "Scheduling:\n  SlurmQueues:\n    - " + strings.Join(entries, "\n    - ") + "\n"
}

func resources(entries string) string {
	return queues("{Name: q, ComputeResources: [" + entries + "]}")
}

func eda(instanceConfig string) string {
	return "slurm:\n  InstanceConfig: {NodeCounts: {DefaultMaxCount: 2}, " + instanceConfig + "}\n"
}

const small = "ComputeResources: [{Name: r, InstanceType: c5.large}]"

func TestPools(t *testing.T) {
	for name, c := range map[string]struct{ config, pools, note string }{
		"anchors and merges": {
			resources("&a {Name: a, InstanceType: c5.large, MaxCount: 3}, {<<: *a, Name: b, MinCount: 1}"),
			"q* a c5.large on-demand 0-3; q* b c5.large on-demand 1-3", "2 pools, 6 nodes"},
		"two architectures share the counts": {
			resources("{Name: r, MinCount: 3, MaxCount: 5, Instances: [{InstanceType: c6i.large}, {InstanceType: c6g.large}]}"),
			"q* r c6i.large on-demand 2-3; q* r-c6g-large c6g.large on-demand 1-2", "c6g.large can't stand in for c6i.large"},
		"too few nodes for a second pool": {
			resources("{Name: r, MaxCount: 1, Instances: [{InstanceType: c6i.large}, {InstanceType: c6g.large}]}"),
			"q* r c6i.large on-demand 0-1", "leaves none for a pool of its own: c6g.large"},
		"a limit of 0": {
			resources("{Name: a, InstanceType: c5.large}, {Name: b, InstanceType: m5.large, MaxCount: 0}"),
			"q* a c5.large on-demand 0-10", "its limit is 0 nodes: m5.large"},
		"no spot for the type": {
			queues("{Name: q, CapacityType: SPOT, ComputeResources: [{Name: a, InstanceType: c5.large}, {Name: b, InstanceType: hpc6a.48xlarge}]}"),
			"q* a c5.large spot 0-10", "doesn't sell it as spot: hpc6a.48xlarge"},
		"a name that would mislead": {
			resources("{Name: spot, InstanceType: c5.large}"), "q* c5-large c5.large on-demand 0-10", `"spot" isn't true of these`},
		"a name that Slurm reserves": {
			queues("{Name: all, " + small + "}"), "all-queue* r c5.large on-demand 0-10", "Slurm reserves the name"},
		"a later default": {
			queues("{Name: a, "+small+"}", "{Name: b, CustomSlurmSettings: {Default: YES}, "+small+"}"),
			"a r c5.large on-demand 0-10; b* r c5.large on-demand 0-10", "Slurm takes the later"},
		"the default queue is lost": {
			queues("{Name: a, ComputeResources: [{Name: r, InstanceType: p2.xlarge}]}", "{Name: b, "+small+"}"),
			"b r c5.large on-demand 0-10", "this was the default queue"},
		"a key that would steer the terminal": {
			resources(`{Name: r, InstanceType: c5.large, "\e[2J": 1}`), "q* r c5.large on-demand 0-10", `."\x1b[2J": `},
		"the nulls of an exported config": {
			resources("{Name: r, InstanceType: c5.large, Instances: null, Networking: {PlacementGroup: {Name: null}}}"),
			"q* r c5.large on-demand 0-10", "nothing to carry over:\n  Scheduling.SlurmQueues[].ComputeResources[].Instances\n"},
		"both markets by default": {
			eda("Include: {InstanceTypes: [r7a.large]}"),
			"batch* od-r7a-l r7a.large on-demand 0-2; batch* sp-r7a-l r7a.large spot 0-2", "named as in od-r7a-l"},
		"neither market": {
			eda("UseSpot: no, Include: {InstanceTypes: [r7a.large, r7a.medium: {UseOnDemand: no}]}"),
			"batch* od-r7a-l r7a.large on-demand 0-2", "UseSpot are false: r7a.medium"},
		"a vendor": {
			eda(`UseSpot: no, CpuVendor: [intel], Include: {InstanceTypes: ['r7[ai]\.large']}`),
			"batch* od-r7i-l r7i.large on-demand 0-2", "its vendor: r7a.*"},
		"a small type stays only by name": {
			eda(`UseSpot: no, Include: {InstanceTypes: [t3.small, 't3\.(nano|micro)']}`),
			"batch* od-t3-small t3.small on-demand 0-2", "under 4 GiB: t3.nano, t3.micro"},
		"an EFA where there is one": {
			eda("UseSpot: no, EnableEfa: yes, Include: {InstanceTypes: [r7a.large, r7a.48xlarge]}"),
			"batch* od-r7a-l r7a.large on-demand 0-2; batch* od-r7a-48xl r7a.48xlarge on-demand 0-2", "can't have an EFA: r7a.large\n"},
		"further queues": {
			eda("UseSpot: no, Include: {InstanceTypes: [r7a.large]}") + "  ParallelClusterConfig: {ClusterConfig: {Scheduling: {SlurmQueues: [{Name: q, " + small + "}]}}}",
			"batch* od-r7a-l r7a.large on-demand 0-2; q r c5.large on-demand 0-10", "2 partitions"},
	} {
		t.Run(name, func(t *testing.T) {
			result := mustImport(t, c.config)
			if diff := cmp.Diff(strings.Split(c.pools, "; "), outline(t, result)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if report := result.Report("config"); !strings.Contains(report, c.note) {
				t.Errorf("want %q in:\n%s", c.note, report)
			}
		})
	}
}

func TestDefaultEDATypes(t *testing.T) {
	for _, c := range []struct{ config, has, lacks string }{
		{eda("UseSpot: true"), "r7iz.4xlarge", "r7a.large"},
		{eda("UseSpot: false"), "r7a.large", "c7a.large"},
		{eda("UseSpot: true") + "  ParallelClusterConfig: {Architecture: arm64}", "x8g.medium", "r7i.large"},
		{eda(`Exclude: {InstanceFamilies: ['[^z].*']}`), "z1d.metal", "r7i.large"},
	} {
		pools := strings.Join(outline(t, mustImport(t, c.config)), "\n")
		if !strings.Contains(pools, " "+c.has+" ") || strings.Contains(pools, " "+c.lacks+" ") {
			t.Errorf("%s\nwant %s and no %s in:\n%s", c.config, c.has, c.lacks, pools)
		}
	}
}

func TestIdleTime(t *testing.T) {
	for written, want := range map[string]string{"null": "10m", "0": "0m", "45": "45m", `"45"`: "45m", "-1": "never"} {
		result := mustImport(t, queues("{Name: q, "+small+"}")+"  SlurmSettings: {ScaledownIdletime: "+written+"}")
		if got := result.Policies[0].IdleTimeout; got != want {
			t.Errorf("ScaledownIdletime %s gave %q, want %q", written, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	sound := queues("{Name: q, " + small + "}")
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	var tags strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&tags, "- {Key: k%d}\n", i)
	}
	for _, c := range []struct{ config, want string }{
		{"", "the file is empty"},
		{"# nothing\n", "the file is empty"},
		{"Region: eu-west-1", "unknown format"},
		{"some prose", "unknown format"},
		{"PK\x03\x04\x00", "not a text file"},
		{strings.Join(strings.Split(sound, ""), "\x00"), "UTF-16 without a byte order mark (it contains NUL bytes); save it as UTF-8"},
		{sound + "Partitions: []", `config:4:1: Partitions: the file is ambiguous: "Scheduling" is a key of parallelcluster`},
		{sound + "---\n" + sound, "a second YAML document"},
		{sound + sound, "config:4:1: Scheduling: duplicate key, first given on line 1"},
		{`{"Partitions": [], "Partitions": []}`, "duplicate key"},
		{`{"SlurmConf": {}}`, "give its partitions.json"},
		{`[{"partition": "p", "pools": ["c5.large"]}]`, "a nodewake policy already"},
		{"[global]\nsanity_check = true\n[cluster a]\nscheduler = slurm\n", "ParallelCluster 2"},
		{"Scheduling: {Scheduler: awsbatch}", "scales only Slurm"},
		{"Scheduling: {Scheduler: slurm}", "SlurmQueues: expected a list"},
		{"slurm: {}", "InstanceConfig: expected a mapping"},

		{sound + "${FSX}\nTags: []", "unfilled template"},
		{"{% if gpu %}\n" + sound + "{% endif %}", "unfilled template"},
		{sound + "${FSX}\n", "config:4:1: this is an unfilled template, and ${FSX} may stand for any keys"},
		{sound + "${KEY}: 1\n", "config:4:1: this is an unfilled template, and ${KEY} may stand for any keys"},
		{sound + "  SlurmSettings:\n    QueueUpdateStrategy: DRAIN\n    {{ more }}\n", "config:6:1: this is an unfilled template"},
		{sound + "Region: ${REGION}\nTags: [", "invalid YAML"},

		{"```yaml\n" + sound + "```", "remove the ``` lines"},
		{"Scheduling:\n\tScheduler: slurm", "indent with spaces"},
		{"{\"Partitions\": [\n{} {}]}", "config:2:4: invalid JSON"},
		{resources("{Name: r, InstanceType: c5.large, MaxCount: ten}"), `MaxCount: expected a whole number of 0 or more, found "ten"`},
		{resources("{Name: r, InstanceType: c5.large, MaxCount: 010}"), "MaxCount: expected a whole number"},
		{resources("{Name: r, InstanceType: c5.large, MinCount: 11}"), "MinCount: 11 nodes are to stay up, but the limit is 10"},
		{resources("{InstanceType: c5.large}"), "Name: expected a name"},
		{resources("{Name: r, InstanceType: c5.lagre}"), "the nearest name is c5.large"},
		{resources("{Name: a, InstanceType: c5.large, MaxCount: 40000}, {Name: b, InstanceType: c5.large, MaxCount: 40000}"), "Slurm holds 65536"},
		{queues("{Name: q, CapacityType: CHEAP, " + small + "}"), "CapacityType: expected one of ONDEMAND, SPOT"},
		{queues("{Name: a b, " + small + "}"), "can't be part of a host name"},
		{queues("{Name: q, "+small+"}", "{Name: q, "+small+"}"), `there is already a partition "q"; `},
		{eda("Include: {InstanceFamilies: ['*']}"), `InstanceFamilies[0]: "*" is not a short regular expression`},
		{eda("Include: {InstanceFamilies: [f1]}"), "matches nothing in nodewake's catalogue: f1"},

		{strings.Repeat("#\n", 1<<19) + sound, "over 1 MiB"},
		{"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "over 32 levels"},
		{`{"a": ` + strings.Repeat("[", 500_000), "over 32 levels"},
		{"a: &a [*a]", "over 32 levels"},
		{laughs, "over 100000 values"},
		{resources(strings.Repeat("{Name: r, InstanceType: c5.large, MaxCount: 0}, ", 500)) + "Tags:\n" + tags.String(), "too many pools and settings"},
	} {
		if _, err := tryImport(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s\ngot %v\nwant %q", c.config, err, c.want)
		}
	}
}
