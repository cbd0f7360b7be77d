package policy

import (
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxAlternatives bounds what globs of alternatives on globs of pools multiply to.
const maxAlternatives = 250_000

func alternativesForm() form {
	return form{sort: typeForm().sort, example: `"r7a.large", "m7a.?xlarge"`}.listOf(document.MaxValues)
}

// readAlternatives also checks what doesn't depend on the type they stand in for.
func (r *reader) readAlternatives(s spec, excluded map[string]bool) []selection {
	if s.alternatives == nil {
		return nil
	}
	items, _ := r.list(*s.alternatives, alternativesForm())
	selections := make([]selection, len(items))
	for i, item := range items {
		selections[i] = r.usableTypes(item, excluded)
		r.meet(selections[i], s.demands())
	}
	return selections
}

// alternativesTo lists each stand-in once, without the pool's own type.
func (r *reader) alternativesTo(pool Pool, selections []selection) (types []catalog.InstanceType, ok bool) {
	if len(selections) == 0 {
		return nil, true
	}
	ok = true
	demands, listed := standInDemands(pool), map[string]bool{pool.Type.Name: true}
	for _, s := range selections {
		if r.alternatives += len(s.types); r.alternatives > maxAlternatives {
			r.stop(s.source.At, "the file's pools have over %d alternatives in all; narrow its globs", maxAlternatives)
			return nil, false
		}
		ok = r.meet(s, demands) && ok
		for _, t := range s.types {
			if !listed[t.Name] {
				listed[t.Name] = true
				types = append(types, t)
			}
		}
	}
	return types, ok
}

// standInDemands keep what Slurm has promised a job about the pool's nodes.
func standInDemands(pool Pool) []demand {
	own := pool.Type
	standIn := func(unmet func(catalog.InstanceType) bool, has string) demand {
		return demand{unmet, fmt.Sprintf("stand in for %s, which %s", own.Name, has), "use a separate pool"}
	}
	// A type with a fraction of a GPU has a model and a count of 0.
	fewerGPUs := func(t catalog.InstanceType) bool {
		return t.GPUs < own.GPUs || own.GPUModel != "" && t.GPUModel == "" && t.GPUs == 0
	}
	// gres.conf names one set of device files for a node, whatever its instance.
	otherVendor := func(t catalog.InstanceType) bool {
		return own.GPUs > 0 && t.GPUs > 0 && strings.HasPrefix(t.GPUModel, "Radeon") != strings.HasPrefix(own.GPUModel, "Radeon")
	}
	return []demand{
		standIn(func(t catalog.InstanceType) bool { return t.Arch != own.Arch }, "is "+string(own.Arch)),
		standIn(func(t catalog.InstanceType) bool { return Pool{Type: t, SMT: pool.SMT}.CPUs() < pool.CPUs() }, fmt.Sprintf("gives Slurm %d CPUs", pool.CPUs())),
		standIn(func(t catalog.InstanceType) bool { return t.MemoryMiB < own.MemoryMiB }, fmt.Sprintf("has %d MiB of memory", own.MemoryMiB)),
		standIn(fewerGPUs, "has more GPUs"),
		standIn(otherVendor, "has another maker's GPUs, with other device files"),
	}
}
