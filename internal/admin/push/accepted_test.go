package push_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/resize"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// mistake is a policy that is refused as new, but that a stack may have in force.
type mistake struct {
	record.PushedPolicy
	refusal string
}

func eachMistake(t *testing.T, test func(*testing.T, mistake)) {
	for refusal, field := range map[string]string{
		"give a percentage above 1":   `"startup_slo":{"percentile":0.9}`,
		"names another instance type": `"features":["r7a.large"]`,
		"holds one instance type":     `"capacity_reservation":"cr-0abc"`,
	} {
		text := `{"partition":"p","memory_headroom":"1G","pools":["c7a.large","m7a.large"],` + field + "}"
		t.Run(refusal, func(t *testing.T) { test(t, mistake{record.PushedPolicy{Partition: "p", Text: text}, refusal}) })
	}
}

// inForce gives tables as a stack without the checks left them.
func (m mistake) inForce(t *testing.T) *tables {
	docs, err := policy.ReadAccepted(catalog.Builtin(), policy.Item(m.Text))
	must(t, err)
	s := newTables(t)
	s.putRaw(m.PushedPolicy)
	s.PartitionTable["p"] = record.Partition{Name: "p", Policy: docs[0].Partition, Revision: 1, Digest: m.Digest()}
	s.Revisions = []record.Revision{{Partition: "p", Number: 1, Text: m.Text}}
	return s
}

func (s *tables) wantVerdict(revision int, refusal string) {
	s.t.Helper()
	s.accept()
	p := s.PartitionTable["p"]
	rejectedAsWanted := (p.Rejected.Reason == "") == (refusal == "") && strings.Contains(p.Rejected.Reason, refusal)
	if p.Revision != revision || !rejectedAsWanted {
		s.t.Errorf("got revision %d and the rejection %q; want %d and %q", p.Revision, p.Rejected.Reason, revision, refusal)
	}
}

func TestANewItemGetsEveryCheck(t *testing.T) {
	eachMistake(t, func(t *testing.T, m mistake) {
		for _, source := range []record.Source{"", record.ByPush, record.ByStack, record.ByResize, record.ByRollback} {
			s := newTables(t)
			m.Origin.Source = source
			s.PolicyTable["p"] = m.PushedPolicy
			s.wantVerdict(0, m.refusal)
		}
	})
}

func TestAChangedRawItemGetsEveryCheck(t *testing.T) {
	eachMistake(t, func(t *testing.T, m mistake) {
		s := newTables(t, nodes(1))
		s.putRaw(m.PushedPolicy)
		s.wantVerdict(1, m.refusal)

		s = m.inForce(t)
		s.wantVerdict(1, "")
		s.putRaw(record.PushedPolicy{Partition: "p", Text: strings.Replace(m.Text, "1G", "2G", 1)})
		s.wantVerdict(1, m.refusal)
		s.putRaw(m.PushedPolicy)
		s.wantVerdict(1, "")
	})
}

func TestAPolicyInForceCanBeResizedAndRolledBackTo(t *testing.T) {
	eachMistake(t, func(t *testing.T, m mistake) {
		s := m.inForce(t)
		text, err := resize.Static(catalog.Builtin(), m.Text, s.PartitionTable["p"].Policy.Pools[0], 2)
		must(t, err)
		s.stores(s.read().Resize(s.Revisions[0], text, "c7a-large", 0, 2))
		s.wantVerdict(2, "")
		s.stores(s.read().Put(nodes(1)))
		s.wantVerdict(3, "")
		s.stores(s.read().Restore(s.Revisions[0]))
		s.wantVerdict(4, "")
		s.stores(s.read().Delete("p"))
		s.wantVerdict(5, "")
		s.report(applies)
		s.wantVerdict(5, "")
		s.stores(s.read().Restore(s.Revisions[1]))
		s.wantVerdict(6, "")
		if static := s.PartitionTable["p"].Policy.Pools[0].StaticNodes; static != 2 {
			t.Errorf("the resized revision came back with %d static nodes, want 2", static)
		}
	})
}

func TestAPolicyInForceIsRepricedAndUpgraded(t *testing.T) {
	eachMistake(t, func(t *testing.T, m mistake) {
		s := m.inForce(t)
		in := admission.Submissions{Stored: s.PartitionTable.All(), Pushed: s.PolicyTable.All(), Builtin: catalog.Builtin()}
		in.Agent.Config.FitRules = events.FitKnowsWholeNodes
		in.Stored = in.After(admission.Upgrade(in, time.Now()))
		in.Region.Types, _ = in.Builtin.Match("[cm]7a.large")
		in.Region.Types[0].HourlyUSD = 9
		in.Stored = in.After(admission.Reprice(in, time.Now()))
		in.Stored = in.After(admission.Accept(in, time.Now()))
		p := in.Stored[0]
		got := fmt.Sprintf("revision %d, %g USD, %d MiB, rejected %q", p.Revision, p.Policy.Pools[0].Type.HourlyUSD, p.Policy.Pools[0].RealMemory, p.Rejected.Reason)
		if want := `revision 2, 9 USD, 3072 MiB, rejected ""`; got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	})
}
