package push

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// Current is the revision of a partition that is in force.
func (c Cluster) Current(ctx context.Context, store Store, name string) (record.Revision, error) {
	p, err := c.Partition(name)
	item := itemOf(c.read.Pushed, name)
	switch {
	case err != nil:
		return record.Revision{}, err
	case p.Revision > 0 && !p.Live():
		return record.Revision{}, deleted(p)
	case p.Digest == item.Digest():
		return record.Revision{Partition: name, Number: p.Revision, At: p.AcceptedAt, Origin: item.Origin, Text: item.Text}, nil
	}
	return c.Version(ctx, store, name, p.Revision)
}

// Version is one revision of a partition. It is an error if that revision is a deletion.
func (c Cluster) Version(ctx context.Context, store Store, name string, number int) (record.Revision, error) {
	p, err := c.withHistory(name)
	if err != nil {
		return record.Revision{}, err
	}
	revisions, err := store.History(ctx, name, max(number, 1))
	switch {
	case err != nil:
		return record.Revision{}, err
	case len(revisions) == 0 || revisions[0].Number != number:
		return record.Revision{}, fmt.Errorf("partition %s has no revision %d; its latest is %d, and `nodewake policy history %[1]s` lists them", name, number, p.Revision)
	case revisions[0].Text == "":
		return record.Revision{}, fmt.Errorf("revision %d of partition %s is a deletion, and has no policy; give revision %d for the one that it deleted", number, name, number-1)
	}
	return revisions[0], nil
}

// History lists a partition's revisions, oldest first.
func (c Cluster) History(ctx context.Context, store Store, name string) ([]record.Revision, error) {
	if _, err := c.withHistory(name); err != nil {
		return nil, err
	}
	return store.History(ctx, name, 1)
}

// Previous is the revision before the last change. After a deletion or a rejected item, that is the last good one.
func (c Cluster) Previous(ctx context.Context, store Store, name string) (record.Revision, error) {
	revisions, err := c.History(ctx, store, name)
	if err != nil {
		return record.Revision{}, err
	}
	p, item := recordOf(c.Records(), name), itemOf(c.read.Pushed, name)
	for _, r := range slices.Backward(revisions) {
		if r.Text != "" && r.Text != item.Text && r.Number <= p.Revision {
			return r, nil
		}
	}
	return record.Revision{}, fmt.Errorf("partition %s has had no other policy than the one in force; to remove it, use `nodewake policy delete %[1]s`", name)
}

func (c Cluster) withHistory(name string) (record.Partition, error) {
	p, err := c.Partition(name)
	if err == nil && p.Revision == 0 {
		err = fmt.Errorf("partition %q has never had a valid policy: %s", name, p.Rejected.Reason)
	}
	return p, err
}

// Restore works out the change that makes an earlier revision the newest.
func (c Cluster) Restore(r record.Revision) (Change, error) {
	origin := record.Origin{Source: record.ByRollback, Note: fmt.Sprint("to revision ", r.Number), Resized: r.Resized}
	return c.Put(record.PushedPolicy{Partition: r.Partition, Text: r.Text, Origin: origin})
}

// Resized lists, for each of some partitions, the pools whose static_nodes come from a resize.
func (c Cluster) Resized(ctx context.Context, store Store, names []string) (map[string][]string, error) {
	resized := map[string][]string{}
	for _, name := range names {
		if !recordOf(c.Records(), name).Live() {
			continue
		}
		current, err := c.Current(ctx, store, name)
		if err != nil {
			return nil, err
		}
		resized[name] = splitPools(current.Resized)
	}
	return resized, nil
}

// Resize works out the change from the current revision to a text that differs in one pool's static_nodes.
func (c Cluster) Resize(current record.Revision, text, pool string, from, to int) (Change, error) {
	pools := append(splitPools(current.Resized), pool)
	slices.Sort(pools)
	change, err := c.Put(record.PushedPolicy{Partition: current.Partition, Text: text, Origin: record.Origin{
		Source: record.ByResize, Note: fmt.Sprintf("%s from %d to %d static nodes", pool, from, to), Resized: strings.Join(slices.Compact(pools), ","),
	}})
	change.includedIn = func(p policy.Partition) bool {
		resized, ok := p.Pool(pool)
		return ok && resized.StaticNodes == to
	}
	return change, err
}

func splitPools(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return c == ',' })
}

func deleted(p record.Partition) error {
	return fmt.Errorf("partition %s was deleted in revision %d; `nodewake policy history %[1]s` lists its versions, and `nodewake policy rollback %[1]s` brings it back", p.Name, p.Revision)
}
