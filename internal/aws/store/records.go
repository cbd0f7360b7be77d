package store

import (
	"context"
	"fmt"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// versioned is a pointer to a record.
type versioned[T any] interface {
	*T
	SetMeta(record.Meta)
}

func decodeAll[T any, P versioned[T]](s *Store, table resources.Table, items []item) ([]T, error) {
	records := make([]T, len(items))
	for i, it := range items {
		value, meta, err := decode[T](it)
		if err != nil {
			return nil, s.failed(fmt.Sprintf("read item %q of", textOf(it, table.Key)), table, err)
		}
		P(&value).SetMeta(meta)
		records[i] = value
	}
	return records, nil
}

func getAll[T any, P versioned[T], K ~string](ctx context.Context, s *Store, table resources.Table, keys []K) ([]T, error) {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = string(key)
	}
	items, err := s.get(ctx, table, texts)
	if err != nil {
		return nil, err
	}
	return decodeAll[T, P](s, table, items)
}

func scanAll[T any, P versioned[T]](ctx context.Context, s *Store, table resources.Table) ([]T, error) {
	items, err := s.scan(ctx, table)
	if err != nil {
		return nil, err
	}
	return decodeAll[T, P](s, table, items)
}

// getOne returns a record with version zero if none is stored.
func getOne[T any, P versioned[T]](ctx context.Context, s *Store, table resources.Table, key string) (value T, err error) {
	found, err := getAll[T, P](ctx, s, table, []string{key})
	if len(found) > 0 {
		value = found[0]
	}
	return value, err
}

// putRecord writes a record whole, if its stored version is still meta's.
func putRecord[T any](ctx context.Context, s *Store, table resources.Table, key string, value T, meta record.Meta) error {
	it, err := encode(value)
	if err != nil {
		return s.failed("encode an item of", table, err)
	}
	it[table.Key], it[versionAttribute] = stringAttribute(key), number(meta.Version+1)
	return s.write(ctx, table, hasVersion(meta.Version).put(s.cluster.Table(table), stamped(it, meta.ExpiresAt)))
}

// AllNodes reads every node that has ever woken.
func (s *Store) AllNodes(ctx context.Context) ([]record.Node, error) {
	return scanAll[record.Node](ctx, s, resources.Nodes())
}

// Nodes reads those of the named nodes that have a record.
func (s *Store) Nodes(ctx context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return getAll[record.Node](ctx, s, resources.Nodes(), names)
}

// PutNode writes a node, or returns record.ErrConflict.
func (s *Store) PutNode(ctx context.Context, n record.Node) error {
	return putRecord(ctx, s, resources.Nodes(), string(n.Name), n, n.Meta)
}

// Attempts reads those of the attempts that are stored.
func (s *Store) Attempts(ctx context.Context, ids []lifecycle.AttemptID) ([]record.Attempt, error) {
	return getAll[record.Attempt](ctx, s, resources.Attempts(), ids)
}

// PutAttempt writes an attempt, or returns record.ErrConflict.
func (s *Store) PutAttempt(ctx context.Context, a record.Attempt) error {
	return putRecord(ctx, s, resources.Attempts(), string(a.ID), a, a.Meta)
}

// Instances reads those of the instances that have a record.
func (s *Store) Instances(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Instance, error) {
	return getAll[record.Instance](ctx, s, resources.Instances(), ids)
}

// PutInstance writes an instance, or returns record.ErrConflict.
func (s *Store) PutInstance(ctx context.Context, i record.Instance) error {
	return putRecord(ctx, s, resources.Instances(), string(i.ID), i, i.Meta)
}

// earlyStartKey puts an early start in the attempts table, which expires its items and is only read by key.
func earlyStartKey(id lifecycle.InstanceID) string { return "running/" + string(id) }

// EarlyStarts reads those of the instances' early starts that are stored.
func (s *Store) EarlyStarts(ctx context.Context, ids []lifecycle.InstanceID) ([]record.EarlyStart, error) {
	keys := make([]string, len(ids))
	for i, id := range ids {
		keys[i] = earlyStartKey(id)
	}
	return getAll[record.EarlyStart](ctx, s, resources.Attempts(), keys)
}

// PutEarlyStart writes an early start, or returns record.ErrConflict.
func (s *Store) PutEarlyStart(ctx context.Context, e record.EarlyStart) error {
	return putRecord(ctx, s, resources.Attempts(), earlyStartKey(e.Instance), e, e.Meta)
}
