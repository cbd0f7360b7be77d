package policy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
)

// entry is one item of "pools", before it is expanded.
type entry struct {
	settings
	selection
	at           place
	name         string
	alternatives []selection
	// badFeature is set once a feature is reported, so that a glob reports it once.
	badFeature bool
}

func poolsForm() form {
	return form{noun: "a type, a glob or a pool object", example: `"c7a.xlarge", "r7a.*"`, schemaKind: asPool}.listOf(document.MaxValues)
}

// readPools expands a partition's entries into pools, and says where each came from.
func (r *reader) readPools(partition value, s spec) ([]Pool, []place) {
	f := poolsForm()
	excluded := r.readExclude(s.exclude)
	if s.pools == nil {
		r.fail(partition.At, `the policy has no "pools"; add its instance types, as in "pools": [%s]`, f.example)
		return nil, nil
	}
	items, ok := r.list(*s.pools, f)
	if ok && len(items) == 0 {
		r.fail(s.pools.At, "the list is empty; give at least one instance type, as in [%s]", f.example)
	}

	var entries []entry
	explicit := map[string]bool{}
	for _, item := range items {
		e, ok := r.readEntry(item, s.settings, excluded)
		if !ok {
			continue
		}
		r.pools += len(e.types)
		if r.pools > maxNodes {
			r.stop(e.at, "the file names over %d pools, which is more nodes than Slurm can hold; narrow its globs", maxNodes)
		}
		entries = append(entries, e)
		if !e.glob {
			explicit[e.types[0].Name] = true
		}
	}
	return r.expand(entries, explicit)
}

func (r *reader) readEntry(v value, inherited settings, excluded map[string]bool) (entry, bool) {
	if r.stopped {
		return entry{}, false
	}
	s := spec{settings: inherited, instanceType: &v}
	if v.Kind == document.Object {
		s = r.readFields(v, r.format.pool, inherited)
	}
	e := entry{settings: s.settings, at: v.At, alternatives: r.readAlternatives(s, excluded)}
	r.checkSettings(v, s.settings)
	r.checkBlock(v, s)
	r.checkOwnPrice(v, s)
	named := true
	if s.name != nil {
		e.name, named = r.name(*s.name)
	}
	if s.instanceType == nil {
		r.fail(v.At, `the pool has no "instance_type"; add one, as in "instance_type": "c7a.xlarge"`)
		return entry{}, false
	}
	if catalog.IsGlob(s.instanceType.Scalar()) && s.name != nil {
		r.fail(s.name.At, "a glob makes one pool per type, so they can't share a name; remove the name, or give one type")
		return entry{}, false
	}
	e.selection = r.usableTypes(*s.instanceType, excluded)
	return e, named && len(e.types) > 0
}

// checkSettings reports those of a pool's settings that contradict each other.
func (r *reader) checkSettings(pool value, s settings) {
	if static := s.MostStaticNodes(); s.MaxNodes > 0 && s.MaxNodes < static {
		r.fail(pool.FieldAt("max_nodes"), `"max_nodes" is %d, but the pool keeps up to %d static nodes; raise it to %[2]d, or lower "static_nodes"`, s.MaxNodes, static)
	}
	if spare := s.MostSpareNodes(); s.MaxNodes > 0 && s.MaxNodes < spare {
		r.fail(pool.FieldAt("max_nodes"), `"max_nodes" is %d, but the pool keeps up to %d spare nodes; raise it to %[2]d or more, or lower "spare_nodes"`, s.MaxNodes, spare)
	}
	if s.Purchase == Spot && s.MostWarmNodes() > 0 {
		r.fail(pool.FieldAt("warm_nodes"), `warm nodes are on-demand, which a spot pool never buys; remove "warm_nodes", or set "purchase" to "spot-then-on-demand"`)
	}
	if s.Purchase == Spot && s.Launch.CapacityReservation != "" {
		r.fail(pool.FieldAt("capacity_reservation"), `a capacity reservation is on-demand, which a spot pool never buys; keep "capacity_reservation" to other pools, or change "purchase"`)
	}
}

func (r *reader) expand(entries []entry, explicit map[string]bool) (pools []Pool, places []place) {
	type origin struct {
		entry *entry
		pool  int
	}
	taken := map[string]origin{}
	for i := range entries {
		e := &entries[i]
		if e.glob {
			e.types = slices.DeleteFunc(e.types, func(t catalog.InstanceType) bool { return explicit[t.Name] })
		}
		r.checkRequirements(e.selection, e.requirements(true))
		for _, t := range e.types {
			pool, ok := r.resolve(e, t)
			if !ok {
				break
			}
			if first, ok := taken[pool.Name]; ok {
				if e.glob && first.entry.glob && reflect.DeepEqual(pool, pools[first.pool]) {
					continue
				}
				r.fail(e.at, "%s", describeRepeat(pool, first.entry, e))
				break
			}
			taken[pool.Name] = origin{e, len(pools)}
			pools, places = append(pools, pool), append(places, e.at)
		}
	}
	return pools, places
}

func describeRepeat(pool Pool, first, second *entry) string {
	if first.glob && second.glob {
		return fmt.Sprintf("%s also matches %s, with other settings; narrow one glob, or give that type its own entry", first.at.Path, pool.Type.Name)
	}
	return fmt.Sprintf(`%s already makes a pool called %q; give one of the two another "name"`, first.at.Path, text.Excerpt(pool.Name))
}

// resolve makes the entry's pool for one of its types.
func (r *reader) resolve(e *entry, t catalog.InstanceType) (pool Pool, ok bool) {
	pool = e.pool(t)
	if e.headroom.jobMemory(pool) < pool.CPUs() {
		r.fail(e.at, `memory_headroom leaves jobs none of the %d MiB of %s; lower it, or give a percentage such as "5%%"`, t.MemoryMiB, t.Name)
		return pool, false
	}
	if pool.nameMisleads() {
		r.fail(e.at, `a pool's name is a feature of its nodes, and %q isn't true of these; give the pool another "name"`, pool.Name)
	}
	e.badFeature = e.badFeature || !r.checkTypeFeatures(e.at, pool)
	pool.Alternatives, ok = r.alternativesTo(pool, e.alternatives)
	pool.RealMemory = e.headroom.jobMemory(pool)
	return pool, ok && !r.stopped
}

func (e *entry) pool(t catalog.InstanceType) Pool {
	pool := e.Pool
	pool.Name, pool.Type = cmp.Or(e.name, strings.ReplaceAll(t.Name, ".", "-")), t
	pool.Schedules, pool.Features = slices.Clone(e.Schedules), slices.Clone(e.Features)
	pool.Launch.Tags = maps.Clone(e.Launch.Tags)
	pool.MaxNodes = cmp.Or(e.MaxNodes, max(defaultMaxNodes, pool.MostStaticNodes(), pool.MostSpareNodes()))
	return pool
}
