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

func (t Table[K, R]) get(keys []K) []R {
	found := make([]R, 0, len(keys))
	for _, key := range keys {
		if r, stored := t[key]; stored {
			found = append(found, r)
		}
	}
	return found
}

// All lists the records in the order of their keys.
func (t Table[K, R]) All() []R { return t.get(slices.Sorted(maps.Keys(t))) }

// Records is the tables that the functions write as they wake and release nodes.
type Records struct {
	NodeTable     Table[lifecycle.NodeName, record.Node]
	AttemptTable  Table[lifecycle.AttemptID, record.Attempt]
	InstanceTable Table[lifecycle.InstanceID, record.Instance]
	LedgerTable   Table[string, record.Ledger]
	EarlyTable    Table[lifecycle.InstanceID, record.EarlyStart]
	AgentRecord   record.Agent
}

// NoRecords returns empty tables.
func NoRecords() Records {
	return Records{
		NodeTable: Table[lifecycle.NodeName, record.Node]{}, AttemptTable: Table[lifecycle.AttemptID, record.Attempt]{},
		InstanceTable: Table[lifecycle.InstanceID, record.Instance]{}, LedgerTable: Table[string, record.Ledger]{},
		EarlyTable: Table[lifecycle.InstanceID, record.EarlyStart]{},
	}
}

// Backup copies the tables.
func (r Records) Backup() Records {
	return Records{
		maps.Clone(r.NodeTable), maps.Clone(r.AttemptTable), maps.Clone(r.InstanceTable), maps.Clone(r.LedgerTable),
		maps.Clone(r.EarlyTable), r.AgentRecord,
	}
}

// Expire is DynamoDB's time to live. It looks at every record.
func (r Records) Expire(now time.Time) {
	due := func(m record.Meta) bool { return !m.ExpiresAt.IsZero() && m.ExpiresAt.Before(now) }
	maps.DeleteFunc(r.AttemptTable, func(_ lifecycle.AttemptID, a record.Attempt) bool { return due(a.Meta) })
	maps.DeleteFunc(r.EarlyTable, func(_ lifecycle.InstanceID, e record.EarlyStart) bool { return due(e.Meta) })
	maps.DeleteFunc(r.InstanceTable, func(_ lifecycle.InstanceID, i record.Instance) bool { return due(i.Meta) })
}

// Tables is all that a cluster stores. Its fields may be read and set directly.
type Tables struct {
	Records
	PolicyTable    Table[string, record.PushedPolicy]
	PartitionTable Table[string, record.Partition]
	ReportTable    Table[lifecycle.InstanceID, record.BootReport]
	Revisions      []record.Revision
	OrdersRecord   record.Orders
	RegionRecord   record.Region
	PaceRecord     record.Pace
	WatchRecord    record.Watch

	// OnInstance follows each write of an instance's record.
	OnInstance func(record.Instance)
	// OnLifecycle gets each finished wake, some more than once. The tables keep none.
	OnLifecycle func(lifecycle.Lifecycle)
	// OnSend gets each message to the agent.
	OnSend func(events.Instructions)
}

// Store is one client of the tables and of the queue to the agent. As with the
// real adapter, a read leaves out what isn't stored, and a write of an outdated
// version returns record.ErrConflict.
type Store struct {
	*Tables
	// Around, if set, gets each call's name and effect. It can count, delay or
	// fail the call, or take a lock: the store has none of its own.
	Around func(call string, effect func() error) error
}

// NewStore returns a client of new, empty tables.
func NewStore() *Store {
	return &Store{Tables: &Tables{
		Records: NoRecords(), PolicyTable: Table[string, record.PushedPolicy]{},
		PartitionTable: Table[string, record.Partition]{}, ReportTable: Table[lifecycle.InstanceID, record.BootReport]{},
	}}
}

func (s *Store) call(name string, effect func() error) error {
	if s.Around == nil {
		return effect()
	}
	return s.Around(name, effect)
}

func read[T any](s *Store, name string, get func() T) (T, error) {
	var answer, none T
	if err := s.call(name, func() error { answer = get(); return nil }); err != nil {
		return none, err
	}
	return answer, nil
}

// put raises a record's version and calls store, if the stored version is still the record's.
func put(stored int64, meta *record.Meta, store func()) error {
	if stored != meta.Version {
		return record.ErrConflict
	}
	meta.Version++
	store()
	return nil
}

// PushedPolicies reads the policies table.
func (s *Store) PushedPolicies(context.Context) ([]record.PushedPolicy, error) {
	return read(s, "PushedPolicies", func() []record.PushedPolicy { return s.PolicyTable.All() })
}

// AllPartitions reads every partition's record.
func (s *Store) AllPartitions(context.Context) ([]record.Partition, error) {
	return read(s, "AllPartitions", func() []record.Partition { return s.PartitionTable.All() })
}

// Partitions reads the named partitions.
func (s *Store) Partitions(_ context.Context, names []string) ([]record.Partition, error) {
	return read(s, "Partitions", func() []record.Partition { return s.PartitionTable.get(names) })
}

// PutPartition writes a partition.
func (s *Store) PutPartition(_ context.Context, p record.Partition) error {
	return s.call("PutPartition", func() error {
		return put(s.PartitionTable[p.Name].Version, &p.Meta, func() { s.PartitionTable[p.Name] = p })
	})
}

// PutRevision writes a partition, and adds to its history.
func (s *Store) PutRevision(_ context.Context, p record.Partition, r record.Revision) error {
	return s.call("PutRevision", func() error {
		return put(s.PartitionTable[p.Name].Version, &p.Meta, func() {
			s.PartitionTable[p.Name] = p
			s.Revisions = append(s.Revisions, r)
		})
	})
}

// History reads a partition's revisions from a number on.
func (s *Store) History(_ context.Context, partition string, from int) ([]record.Revision, error) {
	unwanted := func(r record.Revision) bool { return r.Partition != partition || r.Number < from }
	return read(s, "History", func() []record.Revision { return slices.DeleteFunc(slices.Clone(s.Revisions), unwanted) })
}

// Region reads the last survey.
func (s *Store) Region(context.Context) (record.Region, error) {
	return read(s, "Region", func() record.Region { return s.RegionRecord })
}

// Orders reads the admins' orders.
func (s *Store) Orders(context.Context) (record.Orders, error) {
	return read(s, "Orders", func() record.Orders { return s.OrdersRecord })
}

// PutOrders writes the admins' orders.
func (s *Store) PutOrders(_ context.Context, o record.Orders) error {
	return s.call("PutOrders", func() error { return put(s.OrdersRecord.Version, &o.Meta, func() { s.OrdersRecord = o }) })
}

// Ledgers reads the named partitions' ledgers.
func (s *Store) Ledgers(_ context.Context, names []string) ([]record.Ledger, error) {
	return read(s, "Ledgers", func() []record.Ledger { return s.LedgerTable.get(names) })
}

// PutLedger writes a ledger.
func (s *Store) PutLedger(_ context.Context, l record.Ledger) error {
	return s.call("PutLedger", func() error {
		return put(s.LedgerTable[l.Partition].Version, &l.Meta, func() { s.LedgerTable[l.Partition] = l })
	})
}

// AllNodes reads every node's record.
func (s *Store) AllNodes(context.Context) ([]record.Node, error) {
	return read(s, "AllNodes", func() []record.Node { return s.NodeTable.All() })
}

// Nodes reads the named nodes.
func (s *Store) Nodes(_ context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return read(s, "Nodes", func() []record.Node { return s.NodeTable.get(names) })
}

// PutNode writes a node.
func (s *Store) PutNode(_ context.Context, n record.Node) error {
	return s.call("PutNode", func() error {
		return put(s.NodeTable[n.Name].Version, &n.Meta, func() { s.NodeTable[n.Name] = n })
	})
}

// Attempts reads attempts by id.
func (s *Store) Attempts(_ context.Context, ids []lifecycle.AttemptID) ([]record.Attempt, error) {
	return read(s, "Attempts", func() []record.Attempt { return s.AttemptTable.get(ids) })
}

// PutAttempt writes an attempt.
func (s *Store) PutAttempt(_ context.Context, a record.Attempt) error {
	return s.call("PutAttempt", func() error {
		return put(s.AttemptTable[a.ID].Version, &a.Meta, func() { s.AttemptTable[a.ID] = a })
	})
}

// EarlyStarts reads early starts by their instances' ids.
func (s *Store) EarlyStarts(_ context.Context, ids []lifecycle.InstanceID) ([]record.EarlyStart, error) {
	return read(s, "EarlyStarts", func() []record.EarlyStart { return s.EarlyTable.get(ids) })
}

// PutEarlyStart writes an early start.
func (s *Store) PutEarlyStart(_ context.Context, e record.EarlyStart) error {
	return s.call("PutEarlyStart", func() error {
		return put(s.EarlyTable[e.Instance].Version, &e.Meta, func() { s.EarlyTable[e.Instance] = e })
	})
}

// Instances reads instances by id.
func (s *Store) Instances(_ context.Context, ids []lifecycle.InstanceID) ([]record.Instance, error) {
	return read(s, "Instances", func() []record.Instance { return s.InstanceTable.get(ids) })
}

// PutInstance writes an instance.
func (s *Store) PutInstance(_ context.Context, i record.Instance) error {
	return s.call("PutInstance", func() error {
		return put(s.InstanceTable[i.ID].Version, &i.Meta, func() {
			s.InstanceTable[i.ID] = i
			notify(s.OnInstance, i)
		})
	})
}

// Agent reads the agent's heartbeat.
func (s *Store) Agent(context.Context) (record.Agent, error) {
	return read(s, "Agent", func() record.Agent { return s.AgentRecord })
}

// PutAgent writes the agent's heartbeat.
func (s *Store) PutAgent(_ context.Context, a record.Agent) error {
	return s.call("PutAgent", func() error { return put(s.AgentRecord.Version, &a.Meta, func() { s.AgentRecord = a }) })
}

// Pace reads the next free turn to call Route 53.
func (s *Store) Pace(context.Context) (record.Pace, error) {
	return read(s, "Pace", func() record.Pace { return s.PaceRecord })
}

// PutPace writes the next free turn to call Route 53.
func (s *Store) PutPace(_ context.Context, p record.Pace) error {
	return s.call("PutPace", func() error { return put(s.PaceRecord.Version, &p.Meta, func() { s.PaceRecord = p }) })
}

// Watch reads the overdue boots that have been counted.
func (s *Store) Watch(context.Context) (record.Watch, error) {
	return read(s, "Watch", func() record.Watch { return s.WatchRecord })
}

// PutWatch writes the overdue boots that have been counted.
func (s *Store) PutWatch(_ context.Context, w record.Watch) error {
	return s.call("PutWatch", func() error { return put(s.WatchRecord.Version, &w.Meta, func() { s.WatchRecord = w }) })
}

// BootReports reads instances' boot reports.
func (s *Store) BootReports(_ context.Context, ids []lifecycle.InstanceID) ([]record.BootReport, error) {
	return read(s, "BootReports", func() []record.BootReport { return s.ReportTable.get(ids) })
}

// PutLifecycle hands a finished wake to OnLifecycle.
func (s *Store) PutLifecycle(_ context.Context, l lifecycle.Lifecycle, _ time.Time) error {
	return s.call("PutLifecycle", func() error { notify(s.OnLifecycle, l); return nil })
}

// Send hands a message to OnSend.
func (s *Store) Send(_ context.Context, message events.Instructions) error {
	return s.call("Send", func() error { notify(s.OnSend, message); return nil })
}
