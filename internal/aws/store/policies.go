package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// storedPartition keeps its policy as gzipped JSON, because one with a
// thousand pools would otherwise come near the size limit of an item.
type storedPartition struct {
	record.Partition
	Packed       []byte `json:"policy_gz,omitempty"`
	PackedFormer []byte `json:"former_gz,omitempty"`
}

// AllPartitions reads every partition's record, sorted by name.
func (s *Store) AllPartitions(ctx context.Context) ([]record.Partition, error) {
	items, err := s.scan(ctx, resources.Partitions())
	if err != nil {
		return nil, err
	}
	return s.unpack(items)
}

// Partitions reads those of the named partitions that have a record.
func (s *Store) Partitions(ctx context.Context, names []string) ([]record.Partition, error) {
	items, err := s.get(ctx, resources.Partitions(), names)
	if err != nil {
		return nil, err
	}
	return s.unpack(items)
}

func (s *Store) unpack(items []item) ([]record.Partition, error) {
	stored, err := decodeAll[storedPartition](s, resources.Partitions(), items)
	if err != nil {
		return nil, err
	}
	partitions := make([]record.Partition, len(stored))
	for i, p := range stored {
		if err := errors.Join(unpack(p.Packed, &p.Policy), unpack(p.PackedFormer, &p.Former)); err != nil {
			return nil, s.failed(fmt.Sprintf("unpack the policy of %q in", p.Name), resources.Partitions(), err)
		}
		partitions[i] = p.Partition
	}
	slices.SortFunc(partitions, func(a, b record.Partition) int { return strings.Compare(a.Name, b.Name) })
	return partitions, nil
}

// PutPartition writes a partition, or returns record.ErrConflict.
func (s *Store) PutPartition(ctx context.Context, p record.Partition) error {
	stored, err := packPartition(p)
	if err != nil {
		return err
	}
	return asConflict(putRecord(ctx, s, resources.Partitions(), p.Name, stored, p.Meta))
}

func packPartition(p record.Partition) (storedPartition, error) {
	packed, errPolicy := pack(p.Policy)
	former, errFormer := pack(p.Former)
	if err := errors.Join(errPolicy, errFormer); err != nil {
		return storedPartition{}, fmt.Errorf("pack the policy of %q: %w", p.Name, err)
	}
	return storedPartition{p, packed, former}, nil
}
