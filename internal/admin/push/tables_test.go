package push_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// tables is a cluster's tables in memory. Its stack and agent act only when told to.
type tables struct {
	t       *testing.T
	mu      sync.Mutex
	items   map[string]record.PushedPolicy
	records []record.Partition
	history []record.Revision
	agent   record.Agent
	region  record.Region
	writes  int
	// loseReply makes a write that wins look like a conflict, as the SDK's retry of it does.
	loseReply bool
}

func newTables(t *testing.T, items ...record.PushedPolicy) *tables {
	s := &tables{t: t, items: map[string]record.PushedPolicy{}}
	for _, item := range items {
		s.putRaw(item)
		s.accept()
	}
	return s
}

func locked[T any](s *tables, read func() T) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read(), nil
}

func (s *tables) sortedItems() []record.PushedPolicy {
	return slices.SortedFunc(maps.Values(s.items), func(a, b record.PushedPolicy) int { return strings.Compare(a.Partition, b.Partition) })
}

func (s *tables) PushedPolicies(context.Context) ([]record.PushedPolicy, error) {
	return locked(s, s.sortedItems)
}

func (s *tables) AllPartitions(context.Context) ([]record.Partition, error) {
	return locked(s, func() []record.Partition { return s.records })
}

func (s *tables) Agent(context.Context) (record.Agent, error) {
	return locked(s, func() record.Agent { return s.agent })
}

func (s *tables) Region(context.Context) (record.Region, error) {
	return locked(s, func() record.Region { return s.region })
}

func (s *tables) History(_ context.Context, partition string, from int) ([]record.Revision, error) {
	return locked(s, func() []record.Revision {
		return slices.DeleteFunc(slices.Clone(s.history), func(r record.Revision) bool { return r.Partition != partition || r.Number < from })
	})
}

func (s *tables) SwapPolicies(_ context.Context, swaps []record.PolicySwap) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, swap := range swaps {
		if s.items[max(swap.Old.Partition, swap.New.Partition)] != swap.Old {
			return record.ErrConflict
		}
	}
	for _, swap := range swaps {
		s.writes++
		if delete(s.items, swap.Old.Partition); swap.New.Partition != "" {
			swap.New.WriteID = fmt.Sprint(s.writes)
			s.items[swap.New.Partition] = swap.New
		}
	}
	if s.loseReply {
		return record.ErrConflict
	}
	return nil
}

func (s *tables) putRaw(item record.PushedPolicy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items[item.Partition] = record.PushedPolicy{Partition: item.Partition, Text: item.Text}
}

// accept is the stack's part.
func (s *tables) accept() {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := plan.Submissions{Stored: s.records, Pushed: s.sortedItems(), Agent: s.agent, Region: s.region, Builtin: catalog.Builtin()}
	verdicts := plan.Accept(in, time.Now())
	s.records = in.After(verdicts)
	for _, v := range verdicts {
		if v.Revision.Number > 0 {
			s.history = append(s.history, v.Revision)
		}
	}
}

// report is the agent's part.
func (s *tables) report(state func(events.ConfigVersion) events.ConfigState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, version := record.InForce(s.records)
	s.agent = record.Agent{Meta: record.Meta{Version: 1}, SeenAt: time.Now(), Config: state(version)}
}

func applies(version events.ConfigVersion) events.ConfigState {
	return events.ConfigState{Applied: version}
}

func (s *tables) read() push.Cluster {
	s.t.Helper()
	c, err := push.Read(s.t.Context(), s)
	must(s.t, err)
	return c
}

// stores takes both results of working out a change.
func (s *tables) stores(change push.Change, err error) push.Change {
	s.t.Helper()
	must(s.t, errors.Join(err, change.Store(s.t.Context(), s)))
	return change
}

func item(name, fields string) record.PushedPolicy {
	return record.PushedPolicy{Partition: name, Text: fmt.Sprintf(`{"partition":%q,"pools":["c7a.large"]%s}`, name, fields), Origin: record.Origin{Source: record.ByPush}}
}

func nodes(n int) record.PushedPolicy { return item("p", fmt.Sprint(`,"max_nodes":`, n)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}
