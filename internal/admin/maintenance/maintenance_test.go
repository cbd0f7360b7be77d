package maintenance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nodewake/nodewake/internal/admin/maintenance"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// tables has the partitions sim, syn and web, each with a pool n of 4 nodes.
type tables struct {
	orders  record.Orders
	nodes   []record.Node
	ledgers []record.Ledger
	agent   record.Agent
	// rival, if set, is a write that comes just before the next one.
	rival func(*record.Orders)
}

func (s *tables) Orders(context.Context) (record.Orders, error)              { return s.orders, nil }
func (s *tables) AllNodes(context.Context) ([]record.Node, error)            { return s.nodes, nil }
func (s *tables) Ledgers(context.Context, []string) ([]record.Ledger, error) { return s.ledgers, nil }
func (s *tables) Agent(context.Context) (record.Agent, error)                { return s.agent, nil }

func (s *tables) AllPartitions(context.Context) ([]record.Partition, error) {
	all := []record.Partition{{Name: "gone", Revision: 2}}
	for _, name := range []string{"sim", "syn", "web"} {
		all = append(all, record.Partition{Name: name, Digest: "d", Policy: policy.Partition{Name: name, Pools: []policy.Pool{{Name: "n", MaxNodes: 4}}}})
	}
	return all, nil
}

func (s *tables) PutOrders(_ context.Context, o record.Orders) error {
	if s.rival != nil {
		s.rival(&s.orders)
		s.rival = nil
		return record.ErrConflict
	}
	s.orders = o
	return nil
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func TestPause(t *testing.T) {
	s := &tables{rival: func(o *record.Orders) { o.Paused = []string{"gone", "web"} }}
	for _, step := range []struct {
		order        maintenance.Pause
		want, failed string
	}{
		{maintenance.Pause{Partition: "sim", On: true}, "sim web gone", "<nil>"},
		{maintenance.Pause{Partition: "gone"}, "sim web", "<nil>"},
		{maintenance.Pause{Partition: "gone", On: true}, "sim web", "give one of sim, syn, web"},
		{maintenance.Pause{Partition: "Web"}, "sim web", `did you mean "web"?`},
		{maintenance.Pause{On: true}, "sim syn web gone later", "<nil>"},
		{maintenance.Pause{Partition: "syn"}, "sim web", "<nil>"},
		{maintenance.Pause{}, "", "<nil>"},
	} {
		_, err := step.order.Store(t.Context(), s)
		wantError(t, err, step.failed)
		paused := slices.DeleteFunc([]string{"sim", "syn", "web", "gone", "later"}, func(name string) bool { return !s.orders.Pauses(name) })
		if got := strings.Join(paused, " "); got != step.want {
			t.Errorf("after %+v, %q are paused, want %q", step.order, got, step.want)
		}
	}
}

func TestPauseWaitsForTheAgentToFollowTheGate(t *testing.T) {
	for want, spoil := range map[string]func(*tables){
		"<nil>":                          func(*tables) {},
		push.ErrNoAgent.Error():          func(s *tables) { s.agent = record.Agent{} },
		"the stack to take the order":    func(s *tables) { s.ledgers = nil },
		"carry it out for partition sim": func(s *tables) { s.ledgers[0].Gate.At = s.ledgers[0].Gate.At.Add(time.Millisecond) },
		"someone else has undone this":   func(s *tables) { s.orders.PausedAll = false },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &tables{orders: record.Orders{PausedAll: true}, ledgers: []record.Ledger{{Partition: "sim", Paused: true}}}
			s.ledgers[0].Gate.At = time.Now()
			s.agent = record.Agent{Meta: record.Meta{Version: 1}, SeenAt: time.Now(), Gates: map[string]time.Time{"sim": time.Now()}}
			spoil(s)
			wantError(t, maintenance.Pause{On: true}.Await(t.Context(), s, []string{"sim"}, push.Wait{Patience: time.Minute}), want)
		})
	}
}

func TestRecycle(t *testing.T) {
	node := func(name lifecycle.NodeName, id lifecycle.InstanceID, gone bool) record.Node {
		return record.Node{Name: name, Wake: record.Wake{Lifecycle: lifecycle.Lifecycle{Wake: "w", InstanceID: id}, InstanceGone: gone}}
	}
	before := []lifecycle.InstanceID{"i-3", "i-old"}
	s := &tables{
		orders: record.Orders{Recycle: before},
		nodes:  []record.Node{node("sim-n-1", "i-1", false), node("sim-n-2", "i-2", false), node("sim-n-3", "i-3", true)},
	}
	_, err := maintenance.Recycle(t.Context(), s, []lifecycle.NodeName{"sim-n-1", "sim-n-3", "sim-n-4", "sim-m-1"})
	for _, want := range []string{"sim-n-3 has no instance", "sim-n-4 has no instance", `did you mean "sim-n-1"?`} {
		wantError(t, err, want)
	}
	if !slices.Equal(s.orders.Recycle, before) {
		t.Errorf("a refused order left %v", s.orders.Recycle)
	}

	s.rival = func(o *record.Orders) { o.Recycle = append(o.Recycle, "i-2") }
	recycled, err := maintenance.Recycle(t.Context(), s, []lifecycle.NodeName{"sim-n-1", "sim-n-1"})
	if err != nil || !slices.Equal(recycled, []maintenance.Recycled{{Node: "sim-n-1", Instance: "i-1"}}) || !slices.Equal(s.orders.Recycle, []lifecycle.InstanceID{"i-1", "i-2"}) {
		t.Errorf("recycled %v with error %v, and the orders have %v", recycled, err, s.orders.Recycle)
	}
}
