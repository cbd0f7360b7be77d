// Package push changes the stored policies without losing anyone's update, and
// follows a change until Slurm runs with it.
//
// A change is worked out against one reading of the tables, by the rules that
// the stack will apply. It is stored only once the stack has judged the items
// that it replaces, and only if they are still the ones that were read.
package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// Store is the tables that a change goes through.
type Store interface {
	PushedPolicies(context.Context) ([]record.PushedPolicy, error)
	SwapPolicies(context.Context, []record.PolicySwap) error
	AllPartitions(context.Context) ([]record.Partition, error)
	History(ctx context.Context, partition string, from int) ([]record.Revision, error)
	Agent(context.Context) (record.Agent, error)
	Region(context.Context) (record.Region, error)
}

// TurnPatience is long enough for a sweep to judge an item whose event was lost.
const TurnPatience = 90 * time.Second

// Items are the documents as the policies table holds them.
func Items(docs []policy.Document) []record.PushedPolicy {
	items := make([]record.PushedPolicy, len(docs))
	for i, doc := range docs {
		items[i] = record.PushedPolicy{Partition: doc.Partition.Name, Text: string(doc.JSON), Origin: record.Origin{Source: record.ByPush}}
	}
	return items
}

// Push stores the policies of the stack's settings: all of them, or none if any
// can't join those in force.
func Push(ctx context.Context, store Store, docs []policy.Document) error {
	items := Items(docs)
	for i := range items {
		items[i].Origin.Source = record.ByStack
	}
	ctx, cancel := context.WithTimeout(ctx, 2*TurnPatience)
	defer cancel()
	for {
		c, err := ReadInTurn(ctx, store, Names(items), Wait{Patience: TurnPatience})
		if err != nil {
			return err
		}
		change, err := c.Put(items...)
		if err != nil {
			return fmt.Errorf("%w\nNothing was stored", err)
		}
		if err := change.Store(ctx, store); !errors.Is(err, ErrRaced) {
			return err
		}
	}
}

// Names lists the items' partitions.
func Names(items []record.PushedPolicy) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Partition
	}
	return names
}
