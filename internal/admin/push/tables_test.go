package push_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/catalog"
)

// tables is the model's tables. Its stack and agent act only when told to.
type tables struct {
	*model.Store
	t      *testing.T
	mu     sync.Mutex
	writes int
	// loseReply makes a write that wins look like a conflict, as the SDK's retry of it does.
	loseReply bool
}

func newTables(t *testing.T, items ...record.PushedPolicy) *tables {
	s := &tables{t: t, Store: model.NewStore()}
	s.Around = func(_ string, effect func() error) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return effect()
	}
	for _, item := range items {
		s.putRaw(item)
		s.accept()
	}
	return s
}

func (s *tables) SwapPolicies(_ context.Context, swaps []record.PolicySwap) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, swap := range swaps {
		if s.PolicyTable[max(swap.Old.Partition, swap.New.Partition)] != swap.Old {
			return record.ErrConflict
		}
	}
	for _, swap := range swaps {
		s.writes++
		if delete(s.PolicyTable, swap.Old.Partition); swap.New.Partition != "" {
			swap.New.WriteID = fmt.Sprint(s.writes)
			s.PolicyTable[swap.New.Partition] = swap.New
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
	s.PolicyTable[item.Partition] = record.PushedPolicy{Partition: item.Partition, Text: item.Text}
}

// accept is the stack's part.
func (s *tables) accept() {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := admission.Submissions{Stored: s.PartitionTable.All(), Pushed: s.PolicyTable.All(), Agent: s.AgentRecord, Region: s.RegionRecord, Builtin: catalog.Builtin()}
	verdicts := admission.Accept(in, time.Now())
	clear(s.PartitionTable)
	for _, p := range in.After(verdicts) {
		s.PartitionTable[p.Name] = p
	}
	for _, v := range verdicts {
		if v.Revision.Number > 0 {
			s.Revisions = append(s.Revisions, v.Revision)
		}
	}
}

// report is the agent's part.
func (s *tables) report(state func(events.ConfigVersion) events.ConfigState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, version := record.InForce(s.PartitionTable.All())
	s.AgentRecord = record.Agent{Meta: record.Meta{Version: 1}, SeenAt: time.Now(), Config: state(version)}
}

func applies(version events.ConfigVersion) events.ConfigState {
	return events.ConfigState{Applied: version}
}

func (s *tables) read() push.Cluster {
	s.t.Helper()
	c, err := push.Read(s.t.Context(), s, nil, push.Wait{})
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
