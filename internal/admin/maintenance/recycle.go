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

// Recycle orders the nodes' current instances to be terminated once their jobs end. If any node has no
// instance, it orders nothing.
func Recycle(ctx context.Context, store Store, names []lifecycle.NodeName) (recycled []Recycled, err error) {
	err = amend(ctx, store, func(orders *record.Orders) error {
		// The nodes are read after the orders, so they include every ordered instance that still exists.
		nodes, err := store.AllNodes(ctx)
		if err != nil {
			return err
		}
		var without []lifecycle.NodeName
		recycled, without = instancesOf(nodes, names)
		if len(without) > 0 {
			return refusal(ctx, store, without)
		}
		ids := stillExisting(orders.Recycle, nodes)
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

func stillExisting(ids []lifecycle.InstanceID, nodes []record.Node) []lifecycle.InstanceID {
	exists := map[lifecycle.InstanceID]bool{}
	for _, n := range nodes {
		for _, w := range n.Wakes() {
			exists[w.InstanceID] = !w.InstanceGone
		}
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id lifecycle.InstanceID) bool { return !exists[id] })
}

// refusal is the error for nodes without an instance. It says of each whether it is asleep or unknown.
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
