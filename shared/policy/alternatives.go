package policy

import (
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxAlternatives bounds the alternatives of all pools in a file, since a glob of alternatives
// is repeated for each pool that a glob of pools makes.
const maxAlternatives = 250_000

func alternativesForm() form {
	return form{noun: typeForm().noun, example: `"r7a.large", "m7a.?xlarge"`}.listOf(document.MaxValues)
}

// readAlternatives expands a pool entry's alternatives, and checks them against its settings.
// alternativesTo checks them against each pool's own type.
func (r *reader) readAlternatives(s spec, excluded map[string]bool) []selection {
	if s.alternatives == nil {
		return nil
	}
	items, _ := r.list(*s.alternatives, alternativesForm())
	selections := make([]selection, len(items))
	for i, item := range items {
		selections[i] = r.usableTypes(item, excluded)
		r.checkRequirements(selections[i], s.requirements(false))
	}
	return selections
}

// alternativesTo lists a pool's alternatives once each, without its own type.
func (r *reader) alternativesTo(pool Pool, selections []selection) (types []catalog.InstanceType, ok bool) {
	if len(selections) == 0 {
		return nil, true
	}
	ok = true
	requirements, listed := alternativeRequirements(pool), map[string]bool{pool.Type.Name: true}
	for _, s := range selections {
		r.alternatives += len(s.types)
		if r.alternatives > maxAlternatives {
			r.stop(s.source.At, "the file's pools have over %d alternatives in all; narrow its globs", maxAlternatives)
			return nil, false
		}
		ok = r.checkRequirements(s, requirements) && ok
		for _, t := range s.types {
			if !listed[t.Name] {
				listed[t.Name] = true
				types = append(types, t)
			}
		}
	}
	return types, ok
}

// alternativeRequirements make sure that an alternative has all the CPUs, memory and GPUs that
// the node's line in slurm.conf promises a job.
func alternativeRequirements(pool Pool) []requirement {
	own := pool.Type
	standIn := func(unmet func(catalog.InstanceType) bool, has string) requirement {
		return requirement{unmet, fmt.Sprintf("stand in for %s, which %s", own.Name, has), "use a separate pool"}
	}
	fewerGPUs := func(t catalog.InstanceType) bool {
		// A type with a fraction of a GPU has a model and a count of 0.
		losesFraction := own.GPUModel != "" && t.GPUModel == "" && t.GPUs == 0
		return t.GPUs < own.GPUs || losesFraction
	}
	// gres.conf names one set of device files for a node, whatever its instance.
	otherVendor := func(t catalog.InstanceType) bool {
		return own.GPUs > 0 && t.GPUs > 0 && strings.HasPrefix(t.GPUModel, "Radeon") != strings.HasPrefix(own.GPUModel, "Radeon")
	}
	return []requirement{
		standIn(func(t catalog.InstanceType) bool { return t.Arch != own.Arch }, "is "+string(own.Arch)),
		standIn(func(t catalog.InstanceType) bool { return Pool{Type: t, SMT: pool.SMT}.CPUs() < pool.CPUs() }, fmt.Sprintf("gives Slurm %d CPUs", pool.CPUs())),
		standIn(func(t catalog.InstanceType) bool { return t.MemoryMiB < own.MemoryMiB }, fmt.Sprintf("has %d MiB of memory", own.MemoryMiB)),
		standIn(fewerGPUs, "has more GPUs"),
		standIn(otherVendor, "has another maker's GPUs, with other device files"),
	}
}
