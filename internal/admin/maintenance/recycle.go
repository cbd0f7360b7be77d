package maintenance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Recycled is a node whose instance is to be replaced.
type Recycled struct {
	Node     lifecycle.NodeName
	Instance lifecycle.InstanceID
}

// Recycle orders the nodes' present instances to go once their jobs end: all
// of them, or none if any node has no instance.
func Recycle(ctx context.Context, store Store, names []lifecycle.NodeName) (recycled []Recycled, err error) {
	err = amend(ctx, store, func(orders *record.Orders) error {
		// Read after the orders, the nodes have every instance that those name and that still exists.
		nodes, err := store.AllNodes(ctx)
		if err != nil {
			return err
		}
		var without []lifecycle.NodeName
		if recycled, without = instancesOf(nodes, names); len(without) > 0 {
			return refusal(ctx, store, without)
		}
		ids := stillHeld(orders.Recycle, nodes)
		for _, r := range recycled {
			ids = append(ids, r.Instance)
		}
		orders.Recycle = distinct(ids)
		return nil
	})
	return recycled, err
}

func instancesOf(nodes []record.Node, names []lifecycle.NodeName) (recycled []Recycled, without []lifecycle.NodeName) {
	current := map[lifecycle.NodeName]lifecycle.InstanceID{}
	for _, n := range nodes {
		if !n.Wake.InstanceGone {
			current[n.Name] = n.Wake.InstanceID
		}
	}
	seen := map[lifecycle.NodeName]bool{}
	for _, name := range names {
		switch {
		case seen[name]:
		case current[name] == "":
			without = append(without, name)
		default:
			recycled = append(recycled, Recycled{name, current[name]})
		}
		seen[name] = true
	}
	return recycled, without
}

func stillHeld(ids []lifecycle.InstanceID, nodes []record.Node) []lifecycle.InstanceID {
	held := map[lifecycle.InstanceID]bool{}
	for _, n := range nodes {
		for _, w := range n.Wakes() {
			held[w.InstanceID] = !w.InstanceGone
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id lifecycle.InstanceID) bool { return !held[id] })
}

// refusal tells the nodes that are asleep from those that don't exist.
func refusal(ctx context.Context, store Store, without []lifecycle.NodeName) error {
	const shown = 10
	records, err := store.AllPartitions(ctx)
	if err != nil {
		return err
	}
	known := nodeNames(records)
	var lines []string
	for _, name := range without[:min(len(without), shown)] {
		if slices.Contains(known, string(name)) {
			lines = append(lines, fmt.Sprintf("node %s has no instance; leave it out, as its next wake gets a new one", name))
		} else {
			lines = append(lines, fmt.Sprintf("no node is named %q; %s", name, text.Suggest(string(name), known)))
		}
	}
	if len(without) > shown {
		lines = append(lines, fmt.Sprintf("and %d more that are unknown or have no instance", len(without)-shown))
	}
	return fmt.Errorf("%s\nNo node is recycled", strings.Join(lines, "\n"))
}

func nodeNames(records []record.Partition) (names []string) {
	for _, p := range records {
		for _, pool := range slices.Concat(p.Policy.Pools, p.Former) {
			for n := 1; n <= pool.MaxNodes; n++ {
				names = append(names, string(p.Policy.NodeName(pool, n)))
			}
		}
	}
	return names
}
