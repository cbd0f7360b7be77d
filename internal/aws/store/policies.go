package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/internal/topology"
)

// policyAttribute holds a policy's JSON in the policies table.
const policyAttribute = "policy"

// PushedPolicies reads the policies table, sorted by partition.
func (s *Store) PushedPolicies(ctx context.Context) ([]record.PushedPolicy, error) {
	items, err := s.scan(ctx, topology.Policies())
	if err != nil {
		return nil, err
	}
	pushed := make([]record.PushedPolicy, len(items))
	for i, it := range items {
		pushed[i] = record.PushedPolicy{Partition: textOf(it, topology.Policies().Key), Text: textOf(it, policyAttribute)}
	}
	slices.SortFunc(pushed, func(a, b record.PushedPolicy) int { return strings.Compare(a.Partition, b.Partition) })
	return pushed, nil
}

// PushPolicies writes all of the policies or none.
func (s *Store) PushPolicies(ctx context.Context, policies []record.PushedPolicy) error {
	const perTransaction, maxText = 100, 390_000
	if len(policies) == 0 {
		return nil // DynamoDB refuses an empty transaction.
	}
	if len(policies) > perTransaction {
		return fmt.Errorf("%d partitions in one push, but DynamoDB writes at most %d at once; push them in groups", len(policies), perTransaction)
	}
	table := topology.Policies()
	var writes []types.TransactWriteItem
	for _, p := range policies {
		if len(p.Text) > maxText {
			return fmt.Errorf("partition %s: its policy takes %d bytes, but an item holds %d; use globs, or split the partition", p.Partition, len(p.Text), maxText)
		}
		writes = append(writes, types.TransactWriteItem{Put: &types.Put{
			TableName: aws.String(s.cluster.Table(table)),
			Item:      item{table.Key: text(p.Partition), policyAttribute: text(p.Text)},
		}})
	}
	if _, err := s.db.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes}); err != nil {
		return s.failed("write", table, err)
	}
	return nil
}

// storedPartition holds its policy as gzipped JSON, because one with a
// thousand pools would otherwise come near the size limit of an item.
type storedPartition struct {
	record.Partition
	Packed       []byte `json:"policy_gz,omitempty"`
	PackedFormer []byte `json:"former_gz,omitempty"`
}

// AllPartitions reads every partition's record, sorted by name.
func (s *Store) AllPartitions(ctx context.Context) ([]record.Partition, error) {
	items, err := s.scan(ctx, topology.Partitions())
	if err != nil {
		return nil, err
	}
	return s.unpack(items)
}

// Partitions reads those of the named partitions that have a record.
func (s *Store) Partitions(ctx context.Context, names []string) ([]record.Partition, error) {
	items, err := s.get(ctx, topology.Partitions(), names)
	if err != nil {
		return nil, err
	}
	return s.unpack(items)
}

func (s *Store) unpack(items []item) ([]record.Partition, error) {
	stored, err := decodeAll[storedPartition](s, topology.Partitions(), items)
	if err != nil {
		return nil, err
	}
	partitions := make([]record.Partition, len(stored))
	for i, p := range stored {
		if err := errors.Join(unpack(p.Packed, &p.Policy), unpack(p.PackedFormer, &p.Former)); err != nil {
			return nil, s.failed(fmt.Sprintf("unpack the policy of %q in", p.Name), topology.Partitions(), err)
		}
		partitions[i] = p.Partition
	}
	slices.SortFunc(partitions, func(a, b record.Partition) int { return strings.Compare(a.Name, b.Name) })
	return partitions, nil
}

// PutPartition writes a partition, or returns record.ErrConflict.
func (s *Store) PutPartition(ctx context.Context, p record.Partition) error {
	packed, errPolicy := pack(p.Policy)
	former, errFormer := pack(p.Former)
	if err := errors.Join(errPolicy, errFormer); err != nil {
		return fmt.Errorf("pack the policy of %q: %w", p.Name, err)
	}
	return putRecord(ctx, s, topology.Partitions(), p.Name, storedPartition{p, packed, former}, p.Meta)
}
