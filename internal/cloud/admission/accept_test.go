package admission_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// judge feeds each call of Accept with the verdicts of the last.
type judge struct {
	admission.Submissions
	t *testing.T
}

func newJudge(t *testing.T) *judge {
	return &judge{admission.Submissions{Builtin: catalog.Builtin()}, t}
}

func (j *judge) sweep() []admission.Verdict {
	verdicts := admission.Accept(j.Submissions, time.Time{})
	j.Stored = j.After(verdicts)
	return verdicts
}

// put takes a policy's fields, or none to delete the item.
func (j *judge) put(name, fields string) record.Partition {
	j.Pushed = slices.DeleteFunc(j.Pushed, func(item record.PushedPolicy) bool { return item.Partition == name })
	if fields != "" {
		j.Pushed = append(j.Pushed, record.PushedPolicy{Partition: name, Text: fmt.Sprintf(`{"partition":%q,%s}`, name, fields)})
	}
	j.sweep()
	return j.record(name)
}

func (j *judge) record(name string) record.Partition {
	return j.Stored[slices.IndexFunc(j.Stored, func(p record.Partition) bool { return p.Name == name })]
}

func (j *judge) agentApplies(lingering string) {
	_, version := record.InForce(j.Stored)
	j.Agent.Config = events.ConfigState{Applied: version, Lingering: lingering}
	j.sweep()
}

func (j *judge) wantFormer(want ...string) {
	j.t.Helper()
	var got []string
	for _, pool := range j.record("p").Former {
		got = append(got, fmt.Sprintf("%s %s %d", pool.Name, pool.Type.Name, pool.MaxNodes))
	}
	if !slices.Equal(got, want) {
		j.t.Errorf("the former pools are %q, want %q", got, want)
	}
}

func (j *judge) wantRejected(p record.Partition, reason string) {
	j.t.Helper()
	if !strings.Contains(p.Rejected.Reason, reason) {
		j.t.Errorf("%s is rejected with %q, want %q", p.Name, p.Rejected.Reason, reason)
	}
}

func poolN(instanceType string, maxNodes int) string {
	return fmt.Sprintf(`"pools":[{"name":"n","instance_type":%q,"max_nodes":%d}]`, instanceType, maxNodes)
}

func TestFormerPoolsStayUntilSlurmHasLostThem(t *testing.T) {
	j := newJudge(t)
	j.put("p", poolN("c7a.large", 4))
	j.put("p", poolN("c7a.large", 8))
	j.wantFormer()
	j.agentApplies("")
	j.put("p", poolN("c7a.large", 6))
	j.put("p", poolN("c7a.large", 2))
	j.wantFormer("n c7a.large 8")
	j.put("p", poolN("c7a.xlarge", 3))
	j.put("p", poolN("c7a.large", 8))
	j.wantFormer("n c7a.xlarge 3", "n c7a.large 8")
	j.put("p", `"pools":["m7a.large"]`)
	j.wantFormer("n c7a.large 8", "n c7a.xlarge 3")
	j.agentApplies("p-n-1 has a job")
	j.wantFormer("n c7a.large 8", "n c7a.xlarge 3")
	j.agentApplies("")
	j.wantFormer()
	if p := j.record("p"); p.Revision != 7 {
		t.Errorf("7 changes made %d revisions", p.Revision)
	}
}

func TestDeletedPartitionRetiresAndLeavesATombstone(t *testing.T) {
	j := newJudge(t)
	const fields = `"default":true,"pools":["c7a.*large"]`
	first := j.put("p", fields)
	if p := j.put("p", ""); !p.Deleted || p.Revision != 2 || !cmp.Equal(p.Policy, first.Policy) {
		t.Errorf("a deletion gave %+v", p)
	}
	large, _ := j.Builtin.Lookup("c7a.large")
	j.Region.Types = []catalog.InstanceType{large}
	if p := j.put("p", fields); p.Deleted || p.Revision != 3 || !cmp.Equal(p.Policy, first.Policy) {
		t.Errorf("the same text again gave %+v, want the types that it had", p)
	}

	j.put("p", "")
	if q := j.put("q", fields); !q.Live() {
		t.Errorf("a retiring partition keeps the default: %s", q.Rejected.Reason)
	}
	j.wantRejected(j.put("p", fields), "already the default")
	j.put("p", "")
	j.wantRejected(j.put("P", poolN("c7a.large", 1)), "once they have gone")
	j.agentApplies("")
	if diff := cmp.Diff(record.Partition{Name: "p", Revision: 4}, j.record("p")); diff != "" || !j.record("P").Live() {
		t.Errorf("the name's new owner has %q; the tombstone (-want +got):\n%s", j.record("P").Rejected.Reason, diff)
	}
}

func TestRenamingAPoolOntoItsOwnNodesTakesTwoPushes(t *testing.T) {
	j := newJudge(t)
	j.put("p", `"pools":[{"name":"a_b","instance_type":"c7a.large"}]`)
	j.wantRejected(j.put("p", `"pools":[{"name":"a-b","instance_type":"c7a.large"}]`), "remove those first")
	j.wantFormer()
}

func TestRejectedItemIsReadAgainOnlyIfSomethingHasChanged(t *testing.T) {
	j := newJudge(t)
	j.wantRejected(j.put("p", `"pools":["c99g.large"]`), "unknown type")
	novel, _ := j.Builtin.Lookup("c7g.large")
	novel.Name = "c99g.large"

	// Were the item read again, this would let it in.
	j.Builtin = catalog.New([]catalog.InstanceType{novel})
	if verdicts := j.sweep(); len(verdicts) > 0 {
		t.Errorf("an idle sweep gave %+v", verdicts)
	}
	j.Region = record.Region{Meta: record.Meta{Version: 1}, Types: []catalog.InstanceType{novel}, Architectures: []catalog.Arch{catalog.X86}}
	j.sweep()
	j.wantRejected(j.record("p"), "no image")
	j.Region.Version, j.Region.Architectures = 2, []catalog.Arch{catalog.ARM}
	if j.sweep(); !j.record("p").Live() || j.NeedsRegion() {
		t.Errorf("after a survey that allows it: %+v", j.record("p"))
	}
}

func TestDefaultIsGivenUpBeforeItIsTaken(t *testing.T) {
	j := newJudge(t)
	j.put("a", poolN("c7a.large", 1))
	j.put("b", `"default":true,`+poolN("c7a.large", 1))
	j.Pushed[0].Text = strings.Replace(j.Pushed[0].Text, "{", `{"default":true,`, 1)
	j.Pushed[1].Text = strings.Replace(j.Pushed[1].Text, "true", "false", 1)
	if v := j.sweep(); len(v) != 2 || v[0].Revision.Partition != "b" || !v[1].Partition.Policy.Default {
		t.Errorf("got %+v, want b's change and then a's", v)
	}
}

func TestWhatNoItemCanHoldIsRejected(t *testing.T) {
	j := newJudge(t)
	j.wantRejected(j.put("p", poolN("c7a.large", 1)+strings.Repeat(" ", record.MaxPolicyText)), "split the partition")

	// Each version fits, but not beside those that are yet to go.
	version := func(v int) string {
		var pools []string
		for i := range 2000 {
			pools = append(pools, fmt.Sprintf(`{"name":"v%dn%d","instance_type":"c7a.large","max_nodes":1,"label":"%x"}`, v, i, sha256.Sum256(fmt.Append(nil, v, i))))
		}
		return `"pools":[` + strings.Join(pools, ",") + `]`
	}
	var p record.Partition
	for v := 0; v < 6 && p.Rejected.Reason == ""; v++ {
		p = j.put("p", version(v))
	}
	if j.wantRejected(p, "have yet to go"); p.Revision < 2 {
		t.Errorf("only %d versions were taken", p.Revision)
	}
}
