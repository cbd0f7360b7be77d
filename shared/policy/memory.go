package policy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/catalog"
)

// headroom is the memory kept back from jobs. The zero value is the default.
type headroom struct {
	given   bool
	percent float64
	mib     int
}

const (
	// leastHeadroomPercent is the default headroom of a large instance.
	leastHeadroomPercent = 5
	// mostHeadroomPercent caps the default, so that jobs get some memory on an instance of 1 GiB
	// or less.
	mostHeadroomPercent = 40
	// systemMiB is for the kernel's fixed cost and for the daemons.
	systemMiB = 512
)

// jobMemory gives the MiB that jobs may have on every instance of a pool.
func (h headroom) jobMemory(pool Pool) int {
	if h.given {
		return pool.Type.MemoryMiB - h.mib - percentOf(pool.Type, h.percent)
	}
	least := math.MaxInt
	for _, t := range pool.Types() {
		needed := min(percentOf(t, hiddenPercent(t))+systemMiB, percentOf(t, mostHeadroomPercent))
		least = min(least, t.MemoryMiB-max(needed, percentOf(t, leastHeadroomPercent)))
	}
	return least
}

// hiddenPercent is about how much of a type's memory the hypervisor and firmware keep from the
// kernel. testdata/kernel-memory.txt has the measurements.
func hiddenPercent(t catalog.InstanceType) float64 {
	switch {
	case t.Family() == "vt1":
		return 7.5
	case t.Family() == "a1", t.GPUModel != "", t.GPUs > 0:
		return 5.5
	}
	return 4
}

func percentOf(t catalog.InstanceType, percent float64) int {
	return int(math.Ceil(float64(t.MemoryMiB) * percent / 100))
}

// WithMemoryOf lowers a stored partition's memory figures to those of fresh, which is the same
// policy text as this version of nodewake reads it. The partition keeps its pools and their
// types. A pool that fresh lacks gets at least the default headroom.
func (p Partition) WithMemoryOf(fresh Partition) Partition {
	read := make(map[string]Pool, len(fresh.Pools))
	for _, pool := range fresh.Pools {
		read[pool.Name] = pool
	}
	filledEveryPool := p.DefaultMemPerCPU <= leastMemPerCPU(p.Pools)
	p.Pools = slices.Clone(p.Pools)
	for i, pool := range p.Pools {
		memory := read[pool.Name].RealMemory
		if memory == 0 {
			memory = headroom{}.jobMemory(pool)
		}
		p.Pools[i].RealMemory = min(pool.RealMemory, memory)
	}
	switch {
	case fresh.DefaultMemPerCPU > 0:
		p.DefaultMemPerCPU = min(p.DefaultMemPerCPU, fresh.DefaultMemPerCPU)
	case filledEveryPool:
		p.DefaultMemPerCPU = min(p.DefaultMemPerCPU, leastMemPerCPU(p.Pools))
	default: // The admin chose the figure.
		p.DefaultMemPerCPU = min(p.DefaultMemPerCPU, p.mostMemPerCPU(Pool.realMemory))
	}
	return p
}

func (p Pool) realMemory() int { return p.RealMemory }

// nominalMemory is the memory that an admin would expect jobs to get: the type's figure less
// 5%, or RealMemory if the policy gives its own headroom.
func (p Pool) nominalMemory() int {
	if p.RealMemory != (headroom{}).jobMemory(p) {
		return p.RealMemory
	}
	return p.Type.MemoryMiB - percentOf(p.Type, leastHeadroomPercent)
}

// mostMemPerCPU is the largest default with which a one-CPU job fits some pool.
func (p Partition) mostMemPerCPU(memoryOf func(Pool) int) (most int) {
	for _, pool := range p.Pools {
		if p.givesWholeNodes() {
			// The job gets all of the node's CPUs, and this much for each.
			most = max(most, memoryOf(pool)/pool.CPUs())
		} else {
			most = max(most, memoryOf(pool))
		}
	}
	return most
}

// MemoryNotes names the pools whose CPUs default_mem_per_cpu would fill at their nominal
// memory, but not at their RealMemory.
func (p Partition) MemoryNotes() []string {
	var missed []Pool
	var names []string
	for _, pool := range p.Pools {
		if full := p.DefaultMemPerCPU * pool.CPUs(); pool.RealMemory < full && full <= pool.nominalMemory() {
			missed, names = append(missed, pool), append(names, pool.Name)
		}
	}
	if len(missed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf(`jobs with its default_mem_per_cpu of %d MiB can't fill %s; "%dM" would`,
		p.DefaultMemPerCPU, strings.Join(names, ", "), leastMemPerCPU(missed))}
}

func sizeForm() form { return form{noun: "a size", example: `"4G" or "512M"`, schemaKind: asSize} }

func readHeadroom(r *reader, v value, f form, s *spec) {
	if digits, ok := strings.CutSuffix(v.Scalar(), "%"); ok {
		switch percent, ok := parseNumber(strings.TrimSpace(digits)); {
		case !ok:
			r.expected(v, f.noun, f.example)
		case percent < 0 || percent >= 100:
			r.fail(v.At, "%s is out of range; give a percentage from 0 to under 100", v)
		default:
			s.headroom = headroom{given: true, percent: percent}
		}
		return
	}
	if n, bare := parseNumber(v.Scalar()); bare && n > 0 && n < 100 {
		r.fail(v.At, "%s could be a share or a size; add its unit, as in %s", v, f.example)
		return
	}
	if mib, ok := r.mebibytes(v, f.example); ok {
		s.headroom = headroom{given: true, mib: mib}
	}
}

// leastMemPerCPU is the most memory per CPU with which jobs can still fill
// every CPU of every pool.
func leastMemPerCPU(pools []Pool) int {
	least := math.MaxInt
	for _, pool := range pools {
		least = min(least, pool.RealMemory/pool.CPUs())
	}
	return least
}

// slurmMemoryLimit is the most that the admin's own settings let a one-CPU job have.
func slurmMemoryLimit(settings map[string]string) int {
	limit := func(key string) int { return cmp.Or(slurmLimit(settings[key]), math.MaxInt) } // 0 is no limit.
	return min(limit("MaxMemPerCPU"), limit("MaxMemPerNode"))
}

// readMemPerCPU reads default_mem_per_cpu, which some pool must be able to give.
func (r *reader) readMemPerCPU(v value, p Partition) int {
	mib, ok := r.mebibytes(v, sizeForm().example)
	if !ok {
		return 0
	}
	most := p.mostMemPerCPU(Pool.realMemory)
	// A figure that fits only the nominal memory would let no job run, so lower it.
	if most < mib && mib <= p.mostMemPerCPU(Pool.nominalMemory) {
		mib = most
	}
	switch {
	case mib == 0:
		r.fail(v.At, `with %s, Slurm gives each job a node's whole memory; give "1M" or more, or set "exclusive"`, v)
	case len(p.Pools) > 0 && mib > most:
		r.fail(v.At, `no pool can give a job %d MiB per CPU; give "%dM" at most, or add a larger type`, mib, most)
	case mib > slurmMemoryLimit(p.Slurm):
		r.fail(v.At, `%d MiB is over the memory limit in "slurm"; give "%dM" at most, or raise the limit`, mib, slurmMemoryLimit(p.Slurm))
	}
	return mib
}
