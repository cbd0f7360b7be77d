package slurmconf_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// FuzzPolicy follows a file from its bytes to slurm.conf.
func FuzzPolicy(f *testing.F) {
	for _, seed := range []string{
		`{"partition": "a", "idle_timeout": "5m", /* c */ "pools": ["c7a.?xlarge", {"instance_type": "g5.xlarge", "features": ["x"], "max_nodes": 3}]}`,
		"partition: a\nsmt: no\npools:\n  - &p {instance_type: c5.large}\n  - <<: *p\n    name: b\nmemory_headroom: 5%\n",
		`[{"partition": "a", "slurm": {"MaxTime": "1-0", "AllowGroups": "a,b", "TRESBillingWeights": "CPU=1.0,Mem=0.25G"}, "tags": {"k": 1}, "pools": "c5.large"}]`,
		"partition: a\npools:\n  instance_type: c5.large\n  alternatives: m5.large\n  schedules:\n    - {days: fri-mon, from: 08:00, to: 19:00, warm_nodes: 1}\n",
		`{"partition": "a", "slurm": {"AllowGroups": "a\nInclude /etc/passwd"}, "features": "x State=DOWN #", "pools": "c5.large"}`,
	} {
		f.Add([]byte(seed))
	}
	cat := catalog.Builtin()
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, err := policy.Read(cat, policy.File{Name: "fuzzed", Data: data})
		problems, _ := errors.AsType[policy.Problems](err)
		if (len(docs) == 0) == (len(problems) == 0) {
			t.Fatalf("gave %d policies and the error %v", len(docs), err)
		}
		for _, p := range problems {
			if p.Line < 1 || p.Column < 1 || strings.ContainsAny(p.String(), "\n\r\x1b") {
				t.Fatalf("gave %q; want one plain line with a place", p)
			}
		}
		var partitions []policy.Partition
		for _, doc := range docs {
			again, err := policy.Read(cat, policy.File{Name: "stored", Data: doc.JSON})
			if diff := cmp.Diff([]policy.Document{doc}, again); diff != "" {
				t.Fatalf("it reads back differently: %v\n%s", err, diff)
			}
			partitions = append(partitions, doc.Partition)
		}
		if len(partitions) > 0 {
			wantOnlyItsOwnLines(t, partitions)
		}
	})
}

// A setting has no blank, comment sign, backslash or open quote, with which it could reach past its place.
var setting = regexp.MustCompile(`^([A-Za-z]+)=("[^\x00-\x20\x7f"#\\]*"|[^\x00-\x20\x7f"#\\]+)$`)

func wantOnlyItsOwnLines(t *testing.T, partitions []policy.Partition) {
	want, got := map[string]int{"PartitionName": len(partitions)}, map[string]int{}
	for _, p := range partitions {
		want["NodeName"] += len(p.Pools)
		want["NodeSet"] += len(p.Pools)
	}
	for line := range strings.SplitSeq(string(slurmconf.Render(partitions)), "\n") {
		if line == "" || strings.HasPrefix(line, "#") && !strings.HasSuffix(line, `\`) {
			continue
		}
		keys := map[string]bool{}
		for i, field := range strings.Split(line, " ") {
			match := setting.FindStringSubmatch(field)
			if match == nil || keys[strings.ToLower(match[1])] {
				t.Fatalf("%q is no plain setting, or a second of its key, in %q", field, line)
			}
			if keys[strings.ToLower(match[1])] = true; i == 0 {
				got[match[1]]++
			}
		}
	}
	got["NodeSet"] = max(got["NodeSet"], want["NodeSet"]) // A set whose name another has is left out.
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("lines, -want +got:\n%s", diff)
	}
}
