package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// group is nodes that share a name, settings and a list of instance types: ParallelCluster's
// compute resource, or the plugin's node group.
type group struct {
	partition   string
	name        *value
	types       []*value
	purchase    policy.Purchase
	static, max int
	// sources are the values that gave the purchase and the counts.
	sources  []*value
	settings []setting[Pool]
}

// candidate is a type that can back a group's nodes.
type candidate struct {
	catalog.InstanceType
	from *value
}

// poolsOrSkip gives a group's pools. A group that makes none is left out, with a note.
func (im *importer) poolsOrSkip(source *value, g group) []Pool {
	if !g.name.isScalar() {
		im.expected(g.name, "a name")
	}
	pools := im.pools(g)
	switch {
	case len(pools) > 0:
	case len(g.types) == 0 && g.purchase == policy.CapacityBlock:
		im.skip(source, fmt.Sprintf("%s is left out, because only EC2 knows its block's instance type; add its InstanceType, and import again", g.name))
	case len(g.types) == 0:
		im.skip(source, fmt.Sprintf("%s is left out, because it names no instance type; add a pool for it", g.name))
	default:
		im.skip(source, fmt.Sprintf("%s is left out, because none of its types can be used", g.name))
	}
	return pools
}

// pools makes one pool of a group, or several if its types can't all stand in for one.
func (im *importer) pools(g group) (pools []Pool) {
	rest := im.candidates(g)
	for len(rest) > 0 && len(pools) < g.max {
		var pool Pool
		pool, rest = im.poolOfSmallest(g, rest, len(pools) == 0)
		pools = append(pools, pool)
	}
	for _, c := range rest {
		im.skip(c.from, fmt.Sprintf("left out, because a limit of %s leaves none for a pool of its own", text.Count(g.max, "node")), c.Name)
	}
	for i := range pools {
		pools[i].StaticNodes, pools[i].MaxNodes = share(g.static, len(pools), i), share(g.max, len(pools), i)
		carry(g.sources...)
	}
	return pools
}

// share divides total into nearly equal parts, the larger first, and returns the i-th.
func share(total, parts, i int) int { return (total + parts - 1 - i) / parts }

func (im *importer) candidates(g group) (usable []candidate) {
	for _, n := range g.types {
		switch t, known := im.catalog.Lookup(im.text(n)); {
		case !known:
			im.skip(n, im.unknownType(n.text), printable(n.text))
		case t.CheckUsable() != nil:
			im.skip(n, "left out, because "+t.CheckUsable().Error(), t.Name)
		case g.purchase == policy.Spot && !t.Spot:
			im.skip(n, "left out of the spot nodes, because EC2 doesn't sell it as spot", t.Name)
		case g.max == 0:
			im.skip(n, "left out, because its limit is 0 nodes", t.Name)
		case slices.ContainsFunc(usable, func(c candidate) bool { return c.Name == t.Name }):
			im.skip(n, "the list has it already", t.Name)
		default:
			usable = append(usable, candidate{t, n})
		}
	}
	return usable
}

func (im *importer) unknownType(name string) string {
	const reason = "left out, because nodewake's catalogue lacks it"
	if !im.spend(100) {
		return reason
	}
	if near, ok := im.catalog.Nearest(name); ok {
		return fmt.Sprintf("%s (the nearest name is %s)", reason, near)
	}
	return reason
}

// poolOfSmallest makes a pool of the smallest type, since Slurm may promise a job only what
// every alternative has. It also returns the types that can't be alternatives.
func (im *importer) poolOfSmallest(g group, candidates []candidate, first bool) (pool Pool, rest []candidate) {
	own := slices.MinFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.MemoryMiB, b.MemoryMiB), cmp.Compare(a.Cores*a.ThreadsPerCore, b.Cores*b.ThreadsPerCore),
			cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.GPUs, b.GPUs))
	})
	valid := func(p Pool) error { return im.validPartition(Partition{Name: g.partition, Pools: []Pool{p}}) }
	pool = Pool{InstanceType: own.Name, MaxNodes: g.max, Settings: Settings{Purchase: g.purchase}}
	if err := valid(pool); err != nil {
		im.fail(g.name, "this can't be a pool: %v", err)
	}
	pool = applyValid(im, pool, append([]setting[Pool]{poolName(g.name, first)}, g.settings...), valid)
	carry(own.from)

	for _, c := range candidates {
		if c.Name == own.Name {
			continue
		}
		wider := pool.Clone()
		wider.Alternatives = append(wider.Alternatives, c.Name)
		if err := valid(wider); err != nil {
			im.note(c.from, fmt.Sprintf("not an alternative in the pool of %s, because %v; such types get pools of their own, and the node counts are shared out", own.Name, err))
			rest = append(rest, c)
			continue
		}
		pool = wider
		carry(c.from)
	}
	if slices.Contains(pool.Alternatives, candidates[0].Name) && !pool.Allocation.LetsEC2Choose() {
		im.note(own.from, fmt.Sprintf("%s is the pool's own type and is tried before %s, because an alternative can't be the smaller", own.Name, candidates[0].Name))
	}
	return pool, rest
}

// poolName names a group's first pool after the group. Further pools add their type to the
// name, and get the group's name as a feature, for --constraint.
func poolName(name *value, first bool) setting[Pool] {
	return setting[Pool]{from: name, apply: func(p *Pool) error {
		p.Name = name.text
		if p.Name == "" {
			return errors.New("it is empty, so the pool is named after its type")
		}
		if !first {
			p.Name += "-" + strings.ReplaceAll(p.InstanceType, ".", "-")
			p.addFeature(name.text)
		}
		return nil
	}}
}

// addFeature skips duplicates and the pool's market, which nodewake adds as a feature itself.
func (p *Pool) addFeature(feature string) {
	if feature != string(p.Purchase) && !slices.Contains(p.Features, feature) {
		p.Features = append(p.Features, feature)
	}
}

// counts reads the least and the most nodes of a group.
func (im *importer) counts(least, most *value, byDefault int) (static, limit int) {
	static, limit = im.wholeNumber(least, 0, 0), im.wholeNumber(most, 0, byDefault)
	if static > limit {
		im.fail(least, "%d nodes are to stay up, but the limit is %d; lower this, or raise %s", static, limit, most.key)
	}
	return static, limit
}
