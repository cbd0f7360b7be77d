package monitor_test

import (
	"context"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// tables is the store, in memory.
type tables struct {
	partitions map[string]record.Partition
	nodes      map[lifecycle.NodeName]record.Node
	agent      record.Agent
	watch      record.Watch

	reads int
	// broken fails the reads of partitions.
	broken error
	// beforePut runs once, between a survey's read and its write.
	beforePut func()
}

func pick[K comparable, V any](from map[K]V, keys []K) (found []V) {
	for _, key := range keys {
		if value, ok := from[key]; ok {
			found = append(found, value)
		}
	}
	return found
}

func (s *tables) AllPartitions(context.Context) ([]record.Partition, error) {
	return slices.Collect(maps.Values(s.partitions)), nil
}

func (s *tables) Partitions(_ context.Context, names []string) ([]record.Partition, error) {
	s.reads++
	return pick(s.partitions, names), s.broken
}

func (s *tables) Nodes(_ context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return pick(s.nodes, names), nil
}

func (s *tables) Agent(context.Context) (record.Agent, error) { return s.agent, nil }

func (s *tables) Watch(context.Context) (record.Watch, error) { return s.watch, nil }

func (s *tables) PutWatch(_ context.Context, w record.Watch) error {
	if race := s.beforePut; race != nil {
		s.beforePut = nil
		race()
	}
	if w.Version != s.watch.Version {
		return record.ErrConflict
	}
	w.Version++
	s.watch = w
	return nil
}
