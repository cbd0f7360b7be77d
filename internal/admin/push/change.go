package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// ErrRaced says that someone else changed a policy between this command's read and its write.
var ErrRaced = errors.New("someone else changed the policy meanwhile, so nothing was stored; see `nodewake policy history`, and try again if this change should still replace theirs")

// Change is new items of the policies table for some partitions, checked by the rules that the stack applies.
type Change struct {
	// Before and After are the records of the whole cluster.
	Before, After []record.Partition
	// includedIn, if set, says whether a later revision of the partition still includes the change.
	includedIn func(policy.Partition) bool
	edits      []edit
	author     record.Author
}

// edit is one partition's part of a change. Nothing is written if Old equals New.
type edit struct {
	partition string
	record.PolicySwap
}

func (e edit) deletes() bool { return e.New.Partition == "" }

// isStored says whether the table's items are as the edit leaves them.
func (e edit) isStored(items []record.PushedPolicy) bool {
	item := itemOf(items, e.partition)
	return item.Partition == e.New.Partition && item.Text == e.New.Text
}

// Put works out the change that stores items, or says why the stack would reject it.
func (c Cluster) Put(items ...record.PushedPolicy) (Change, error) {
	edits := make([]edit, len(items))
	for i, item := range items {
		old := itemOf(c.read.Pushed, item.Partition)
		if p := recordOf(c.Records(), item.Partition); p.Live() && p.Digest == old.Digest() && c.samePolicy(old.Text, item.Text) {
			item = old
		}
		edits[i] = edit{item.Partition, record.PolicySwap{Old: old, New: item}}
	}
	return c.propose(edits...)
}

// samePolicy ignores whitespace and comments, which an item has if it was written directly to the table.
func (c Cluster) samePolicy(stored, pushed string) bool {
	if stored == pushed {
		return true
	}
	doc, err := c.Parse(stored)
	return err == nil && string(doc.JSON) == pushed
}

// Parse reads the text of a revision: a policy that is in force, or was.
func (c Cluster) Parse(text string) (policy.Document, error) {
	docs, err := policy.ReadAccepted(c.Catalog, policy.Item(text))
	if err != nil {
		return policy.Document{}, err
	}
	return docs[0], nil
}

// Delete works out the change that retires a partition.
func (c Cluster) Delete(name string) (Change, error) {
	p, err := c.Partition(name)
	if err != nil {
		return Change{}, err
	}
	item := itemOf(c.read.Pushed, name)
	if item.Partition == "" && !p.Deleted {
		return Change{}, deleted(p)
	}
	return c.propose(edit{name, record.PolicySwap{Old: item}})
}

func (c Cluster) propose(edits ...edit) (Change, error) {
	s := c.read
	s.Pushed = slices.Clone(s.Pushed)
	for _, e := range edits {
		s.Pushed = slices.DeleteFunc(s.Pushed, func(item record.PushedPolicy) bool { return item.Partition == e.partition })
		if !e.deletes() {
			s.Pushed = append(s.Pushed, e.New)
		}
	}
	slices.SortFunc(s.Pushed, func(a, b record.PushedPolicy) int { return strings.Compare(a.Partition, b.Partition) }) // As the stack reads them.
	change := Change{Before: s.Stored, After: s.After(admission.Accept(s, time.Now())), edits: edits}
	var problems []error
	for _, name := range change.Partitions() {
		reason := recordOf(change.After, name).Rejected.Reason
		if strings.HasPrefix(reason, "partition ") { // The checks of a record's size and of the region name it themselves.
			problems = append(problems, errors.New(reason))
		} else if reason != "" {
			problems = append(problems, fmt.Errorf("partition %s: %s", name, reason))
		}
	}
	return change, errors.Join(problems...)
}

// Partitions lists those that the change names.
func (c Change) Partitions() []string {
	names := make([]string, len(c.edits))
	for i, e := range c.edits {
		names[i] = e.partition
	}
	return names
}

// Store writes all of the change, or none of it. It may return ErrRaced.
func (c Change) Store(ctx context.Context, store Store) error {
	var swaps []record.PolicySwap
	for _, e := range c.edits {
		if e.Old == e.New {
			continue
		}
		swaps = append(swaps, e.PolicySwap)
		if e.deletes() {
			if err := c.signDeletion(ctx, store, e.partition); err != nil {
				return err
			}
		}
	}
	err := store.SwapPolicies(ctx, swaps)
	if !errors.Is(err, record.ErrConflict) {
		return err
	}
	// The conflict may be with this same write, if the SDK retried it after a lost reply.
	items, err := store.PushedPolicies(ctx)
	if err == nil && slices.ContainsFunc(c.edits, func(e edit) bool { return !e.isStored(items) }) {
		return ErrRaced
	}
	return err
}
