// Package resize sets node counts and idle timeouts in a policy's text, and
// leaves the rest as it was written.
package resize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// ErrWhichPool says that a partition has several pools, and none was named.
var ErrWhichPool = errors.New("which pool?")

// FindPool takes a pool's name, or else its type, or nothing for a partition's only pool.
func FindPool(p policy.Partition, wanted string) (policy.Pool, error) {
	if pool, ok := p.Pool(wanted); ok {
		return pool, nil
	}
	matches := slices.DeleteFunc(slices.Clone(p.Pools), func(pool policy.Pool) bool {
		return wanted != "" && !strings.EqualFold(pool.Type.Name, wanted) && !strings.EqualFold(pool.Name, wanted)
	})
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case wanted == "":
		return policy.Pool{}, fmt.Errorf("%w Partition %s has %s", ErrWhichPool, p.Name, text.List(names(matches), 8))
	case len(matches) > 1:
		return policy.Pool{}, fmt.Errorf("partition %s has several pools of %s; give one by its name: %s", p.Name, wanted, text.List(names(matches), 8))
	}
	known := names(p.Pools)
	if strings.Contains(wanted, ".") {
		for i, pool := range p.Pools {
			known[i] = pool.Type.Name
		}
	}
	return policy.Pool{}, fmt.Errorf("partition %s has no pool %q; %s", p.Name, wanted, text.Suggest(wanted, known))
}

func names(pools []policy.Pool) []string {
	list := make([]string, len(pools))
	for i, pool := range pools {
		list[i] = pool.Name
	}
	return list
}

// Static gives the text in which a pool has n static nodes. Its max_nodes rises
// if it must and never falls, since removing node names would restart slurmctld.
func Static(cat *catalog.Catalog, text string, pool policy.Pool, n int) (string, error) {
	if pool.StaticNodes == n {
		return text, nil
	}
	d, err := open(cat, text, pool)
	if err != nil {
		return "", err
	}
	d.set("static_nodes", n)
	d.ensureMaxNodes(cat, pool.Name, max(pool.MaxNodes, n))
	if _, err := read(cat, d.text()); err != nil {
		return "", fmt.Errorf("pool %s can't have %d static nodes: %w", pool.Name, n, err)
	}
	return d.text(), nil
}

// Counts gives the text in which a pool has so many static, spare and warm nodes, within its max_nodes.
func Counts(cat *catalog.Catalog, text string, pool policy.Pool, static, spare, warm int) (string, error) {
	if pool.StaticNodes == static && pool.SpareNodes == spare && pool.WarmNodes == warm {
		return text, nil
	}
	d, err := open(cat, text, pool)
	if err != nil {
		return "", err
	}
	written := len(d.entry.Members)
	if static != pool.StaticNodes {
		d.set("static_nodes", static)
	}
	if spare != pool.SpareNodes {
		d.set("spare_nodes", spare)
	}
	if warm != pool.WarmNodes {
		d.set("warm_nodes", warm)
	}
	d.ensureMaxNodes(cat, pool.Name, pool.MaxNodes)
	indentAdded(d.entry, written)
	return d.text(), nil
}

// IdleTimeout gives every pool of a valid JSON policy the same idle timeout. Schedules keep
// their own.
func IdleTimeout(text, timeout string) (string, error) {
	const field = "idle_timeout"
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return "", err
	}
	partition := root.Value.(*hujson.Object)
	inherited := false
	for _, e := range poolList(partition).Elements {
		if own := member(asObject(e), field); own != nil {
			own.Value = hujson.String(timeout)
		} else {
			inherited = true
		}
	}
	if written := len(partition.Members); inherited {
		put(partition, field, hujson.String(timeout))
		indentAdded(partition, written)
	}
	return root.String(), nil
}

// read takes a policy that has passed its checks once, since no edit here can add a mistake
// that only policy.Read refuses. It drops the problems' lines and columns, which refer to
// edited text that the user never sees.
func read(cat *catalog.Catalog, text string) (policy.Document, error) {
	docs, err := policy.ReadAccepted(cat, policy.Item(text))
	if problems, ok := errors.AsType[policy.Problems](err); ok {
		for i := range problems {
			problems[i].Line = 0
		}
	}
	if err != nil {
		return policy.Document{}, err
	}
	return docs[0], nil
}
