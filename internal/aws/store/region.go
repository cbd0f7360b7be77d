package store

import (
	"context"
	"fmt"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

type storedRegion struct {
	record.Meta
	Packed []byte `json:"region_gz"`
}

// Region reads the last survey, which has no types if none has succeeded.
func (s *Store) Region(ctx context.Context) (record.Region, error) {
	stored, err := getOne[storedRegion](ctx, s, resources.State(), regionKey)
	region := record.Region{Meta: stored.Meta}
	if err != nil {
		return region, err
	}
	if err := unpack(stored.Packed, &region); err != nil {
		return region, s.failed("unpack the region's types in", resources.State(), err)
	}
	return region, nil
}

// PutRegion writes a survey, or returns record.ErrConflict.
func (s *Store) PutRegion(ctx context.Context, r record.Region) error {
	packed, err := pack(r)
	if err != nil {
		return fmt.Errorf("pack the region's types: %w", err)
	}
	return putRecord(ctx, s, resources.State(), regionKey, storedRegion{Packed: packed}, r.Meta)
}
