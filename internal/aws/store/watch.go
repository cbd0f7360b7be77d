package store

import (
	"context"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

const watchKey = "watch"

// Watch reads what the monitor remembers.
func (s *Store) Watch(ctx context.Context) (record.Watch, error) {
	return getState[record.Watch](ctx, s, watchKey)
}

// PutWatch writes that record, or returns record.ErrConflict.
func (s *Store) PutWatch(ctx context.Context, w record.Watch) error {
	return putRecord(ctx, s, resources.State(), watchKey, w, w.Meta)
}
