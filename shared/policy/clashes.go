package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxNodes is the most that Slurm takes in one host range, and in its later versions in one
// cluster.
const maxNodes = 65536

// CheckTogether checks that partitions can coexist in one Slurm cluster. Where two clash, the
// error names the later one, so list the stored ones before the new.
func CheckTogether(parts []Partition) error {
	var errs []error
	for _, c := range findClashes(parts) {
		errs = append(errs, fmt.Errorf("partition %q: %s; %s", parts[c.at.partition].Name, c.problem, c.fix))
	}
	return errors.Join(errs...)
}

// reportClashes is CheckTogether for drafts, whose problems get a file and a line.
func reportClashes(drafts []draft) {
	parts := make([]Partition, len(drafts))
	for i, d := range drafts {
		parts[i] = d.Partition
	}
	locate := func(s location) (*reader, place) {
		d := drafts[s.partition]
		if s.field != "" {
			return d.reader, d.source.FieldAt(s.field)
		}
		return d.reader, d.poolAt[s.pool]
	}
	for _, c := range findClashes(parts) {
		problem := c.problem
		if c.with != c.at {
			other, at := locate(c.with)
			problem += fmt.Sprintf(" (%s:%d)", other.file, at.Line)
		}
		r, at := locate(c.at)
		r.fail(at, "%s; %s", problem, c.fix)
	}
}

// location is a partition's field or, if field is empty, one of its pools, by index.
type location struct {
	partition int
	field     string
	pool      int
}

// clash is a conflict between two locations. If both are the same, a limit was exceeded.
type clash struct {
	at, with     location
	problem, fix string
}

func findClashes(parts []Partition) []clash {
	clashes, pools := partitionClashes(parts)
	clashes = append(clashes, nameClashes(parts, pools)...)

	total := 0
	for _, s := range pools {
		pool := parts[s.partition].Pools[s.pool]
		total += pool.MaxNodes
		if total > maxNodes {
			problem := fmt.Sprintf("pool %q brings the cluster to %d nodes, and Slurm holds %d", pool.Name, total, maxNodes)
			return append(clashes, clash{s, s, problem, "lower max_nodes, or use fewer pools"})
		}
	}
	return clashes
}

// partitionClashes finds duplicate names and a second default. It also lists the pools to
// check next, without those of a duplicate partition, which would repeat its problem.
func partitionClashes(parts []Partition) (clashes []clash, pools []location) {
	byName := map[string]int{}
	firstDefault := -1
	for i, p := range parts {
		if p.Name == "" {
			continue
		}
		// slurmctld tells Sim from sim, but accounting and host names ignore case.
		if first, ok := byName[strings.ToLower(p.Name)]; ok {
			clashes = append(clashes, clash{
				location{partition: i, field: "partition"}, location{partition: first, field: "partition"},
				fmt.Sprintf("there is already a partition %q", parts[first].Name), "merge the two, or rename one",
			})
			continue
		}
		byName[strings.ToLower(p.Name)] = i
		switch {
		case p.Default && firstDefault >= 0:
			clashes = append(clashes, clash{
				location{partition: i, field: "default"}, location{partition: firstDefault, field: "default"},
				fmt.Sprintf("partition %q is already the default", parts[firstDefault].Name), `remove "default" from one of the two`,
			})
		case p.Default:
			firstDefault = i
		}
		for j := range p.Pools {
			pools = append(pools, location{partition: i, pool: j})
		}
	}
	return clashes, pools
}

// nameClashes finds pools whose nodes or NodeSets share a name. A node's name is its NodeSet's
// name and a number, so comparing NodeSets is enough.
func nameClashes(parts []Partition, pools []location) []clash {
	poolAt := func(s location) Pool { return parts[s.partition].Pools[s.pool] }
	nodeSet := func(s location) string { return parts[s.partition].NodeSet(poolAt(s)) }
	describe := func(s location) string {
		return fmt.Sprintf("pool %q of partition %q", text.Excerpt(poolAt(s).Name), text.Excerpt(parts[s.partition].Name))
	}
	const fix = `give one of the two pools another "name"`

	var clashes []clash
	owners := make(map[string]location, len(pools))
	for _, s := range pools {
		name := nodeSet(s)
		if first, ok := owners[name]; ok {
			problem := fmt.Sprintf("node name %q also belongs to %s", text.Excerpt(name)+"-1", describe(first))
			clashes = append(clashes, clash{s, first, problem, fix})
			continue
		}
		owners[name] = s
	}
	// A NodeSet can't have a node's name: in a partition's Nodes=, Slurm would
	// read that name as the NodeSet.
	for _, s := range pools {
		name := nodeSet(s)
		dash := strings.LastIndexByte(name, '-')
		n, err := strconv.Atoi(name[dash+1:])
		owner, ok := owners[name[:dash]]
		if err == nil && ok && name[dash+1] != '0' && n <= poolAt(owner).MaxNodes {
			problem := fmt.Sprintf("NodeSet name %q is also a node of %s", text.Excerpt(name), describe(owner))
			clashes = append(clashes, clash{s, owner, problem, fix})
		}
	}
	return clashes
}

// reportSharedImages refuses an image that pools of two architectures use. CheckTogether
// leaves this out: a stored policy with the mistake would otherwise block the push that
// corrects it.
func reportSharedImages(drafts []draft) {
	type use struct {
		partition string
		machine   catalog.InstanceType
	}
	first, reported := map[string]use{}, map[string]bool{}
	for _, d := range drafts {
		for i, pool := range d.Pools {
			image := pool.Launch.Image
			switch other, used := first[image]; {
			case image == "" || reported[image]:
			case !used:
				first[image] = use{d.Name, pool.Type}
			case other.machine.Arch != pool.Type.Arch:
				reported[image] = true
				d.reader.fail(d.poolAt[i], `image %s can't boot both %s (%s) and %s (%s, in partition %q); give each architecture's pools their own "image"`,
					image, pool.Type.Name, pool.Type.Arch, other.machine.Name, other.machine.Arch, text.Excerpt(other.partition))
			}
		}
	}
}
