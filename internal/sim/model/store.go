package model

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Table is records by their keys. They share their slices and maps with whoever
// wrote or read them, so nobody may change those in place.
type Table[K ~string, R any] map[K]R

func (t Table[K, R]) get(keys []K) ([]R, error) {
	found := make([]R, 0, len(keys))
	for _, key := range keys {
		if r, stored := t[key]; stored {
			found = append(found, r)
		}
	}
	return found, nil
}

func (t Table[K, R]) all() ([]R, error) { return t.get(slices.Sorted(maps.Keys(t))) }

// Records is the tables that the functions write as they wake and release nodes.
type Records struct {
	NodeTable     Table[lifecycle.NodeName, record.Node]
	AttemptTable  Table[lifecycle.AttemptID, record.Attempt]
	InstanceTable Table[lifecycle.InstanceID, record.Instance]
	LedgerTable   Table[string, record.Ledger]
	AgentRecord   record.Agent
}

// NoRecords returns empty tables.
func NoRecords() Records {
	return Records{
		NodeTable: Table[lifecycle.NodeName, record.Node]{}, AttemptTable: Table[lifecycle.AttemptID, record.Attempt]{},
		InstanceTable: Table[lifecycle.InstanceID, record.Instance]{}, LedgerTable: Table[string, record.Ledger]{},
	}
}

// Backup copies the tables.
func (r Records) Backup() Records {
	return Records{maps.Clone(r.NodeTable), maps.Clone(r.AttemptTable), maps.Clone(r.InstanceTable), maps.Clone(r.LedgerTable), r.AgentRecord}
}

// Expire is DynamoDB's time to live. It looks at every record.
func (r Records) Expire(now time.Time) {
	due := func(m record.Meta) bool { return !m.ExpiresAt.IsZero() && m.ExpiresAt.Before(now) }
	maps.DeleteFunc(r.AttemptTable, func(_ lifecycle.AttemptID, a record.Attempt) bool { return due(a.Meta) })
	maps.DeleteFunc(r.InstanceTable, func(_ lifecycle.InstanceID, i record.Instance) bool { return due(i.Meta) })
}

// Store is a cluster's tables and its queue to the agent: control's Store,
// Policies, Reports and Queue. Its fields may be read and set directly.
type Store struct {
	Records
	PolicyTable    Table[string, record.PushedPolicy]
	PartitionTable Table[string, record.Partition]
	ReportTable    Table[lifecycle.InstanceID, record.BootReport]
	OrdersRecord   record.Orders
	RegionRecord   record.Region

	// OnInstance follows each write of an instance's record.
	OnInstance func(record.Instance)
	// OnLifecycle gets each finished wake, some more than once. The store keeps none.
	OnLifecycle func(lifecycle.Lifecycle)
	// OnSend gets each message to the agent.
	OnSend func(events.Instructions)
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{
		Records: NoRecords(), PolicyTable: Table[string, record.PushedPolicy]{},
		PartitionTable: Table[string, record.Partition]{}, ReportTable: Table[lifecycle.InstanceID, record.BootReport]{},
	}
}

// put writes a record, whose meta is given apart, if the stored version is still its own.
func put[K ~string, R any](t Table[K, R], key K, stored int64, r *R, meta *record.Meta) error {
	if stored != meta.Version {
		return record.ErrConflict
	}
	meta.Version++
	t[key] = *r
	return nil
}

// PushedPolicies reads the policies table.
func (s *Store) PushedPolicies(context.Context) ([]record.PushedPolicy, error) {
	return s.PolicyTable.all()
}

// AllPartitions reads every partition's record.
func (s *Store) AllPartitions(context.Context) ([]record.Partition, error) {
	return s.PartitionTable.all()
}

// Partitions reads those that are stored.
func (s *Store) Partitions(_ context.Context, names []string) ([]record.Partition, error) {
	return s.PartitionTable.get(names)
}

// PutPartition writes one, or returns record.ErrConflict.
func (s *Store) PutPartition(_ context.Context, p record.Partition) error {
	return put(s.PartitionTable, p.Name, s.PartitionTable[p.Name].Version, &p, &p.Meta)
}

// PutRevision is PutPartition, since no history is kept.
func (s *Store) PutRevision(ctx context.Context, p record.Partition, _ record.Revision) error {
	return s.PutPartition(ctx, p)
}

// Region reads the last survey.
func (s *Store) Region(context.Context) (record.Region, error) { return s.RegionRecord, nil }

// Orders reads the admins' orders.
func (s *Store) Orders(context.Context) (record.Orders, error) { return s.OrdersRecord, nil }

// Ledgers reads those that are stored.
func (s *Store) Ledgers(_ context.Context, names []string) ([]record.Ledger, error) {
	return s.LedgerTable.get(names)
}

// PutLedger writes one, or returns record.ErrConflict.
func (s *Store) PutLedger(_ context.Context, l record.Ledger) error {
	return put(s.LedgerTable, l.Partition, s.LedgerTable[l.Partition].Version, &l, &l.Meta)
}

// AllNodes reads every node's record.
func (s *Store) AllNodes(context.Context) ([]record.Node, error) { return s.NodeTable.all() }

// Nodes reads those that are stored.
func (s *Store) Nodes(_ context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return s.NodeTable.get(names)
}

// PutNode writes one, or returns record.ErrConflict.
func (s *Store) PutNode(_ context.Context, n record.Node) error {
	return put(s.NodeTable, n.Name, s.NodeTable[n.Name].Version, &n, &n.Meta)
}

// Attempts reads those that are stored.
func (s *Store) Attempts(_ context.Context, ids []lifecycle.AttemptID) ([]record.Attempt, error) {
	return s.AttemptTable.get(ids)
}

// PutAttempt writes one, or returns record.ErrConflict.
func (s *Store) PutAttempt(_ context.Context, a record.Attempt) error {
	return put(s.AttemptTable, a.ID, s.AttemptTable[a.ID].Version, &a, &a.Meta)
}

// Instances reads those that are stored.
func (s *Store) Instances(_ context.Context, ids []lifecycle.InstanceID) ([]record.Instance, error) {
	return s.InstanceTable.get(ids)
}

// PutInstance writes one, or returns record.ErrConflict.
func (s *Store) PutInstance(_ context.Context, i record.Instance) error {
	err := put(s.InstanceTable, i.ID, s.InstanceTable[i.ID].Version, &i, &i.Meta)
	if err == nil {
		tell(s.OnInstance, i)
	}
	return err
}

// Agent reads the agent's heartbeat.
func (s *Store) Agent(context.Context) (record.Agent, error) { return s.AgentRecord, nil }

// PutAgent writes it, or returns record.ErrConflict.
func (s *Store) PutAgent(_ context.Context, a record.Agent) error {
	if a.Version != s.AgentRecord.Version {
		return record.ErrConflict
	}
	a.Version++
	s.AgentRecord = a
	return nil
}

// PutLifecycle hands a finished wake to OnLifecycle.
func (s *Store) PutLifecycle(_ context.Context, l lifecycle.Lifecycle, _ time.Time) error {
	tell(s.OnLifecycle, l)
	return nil
}

// BootReports reads those that are stored.
func (s *Store) BootReports(_ context.Context, ids []lifecycle.InstanceID) ([]record.BootReport, error) {
	return s.ReportTable.get(ids)
}

// Send hands a message to OnSend.
func (s *Store) Send(_ context.Context, message events.Instructions) error {
	tell(s.OnSend, message)
	return nil
}
