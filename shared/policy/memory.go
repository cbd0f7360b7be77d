package policy

import (
	"math"
	"strings"
)

// headroom is the memory kept back from jobs. The zero value is the default.
type headroom struct {
	given   bool
	percent float64
	mib     int
}

// of gives the MiB to keep back from an instance's memory.
func (h headroom) of(memoryMiB int) int {
	share := func(percent float64) int { return int(math.Ceil(float64(memoryMiB) * percent / 100)) }
	if h.given {
		return h.mib + share(h.percent)
	}
	// The kernel and the daemons have a fixed cost that 5% of a small
	// instance doesn't cover.
	return max(share(5), min(share(20), 256))
}

func sizeForm() form { return form{sort: "a size", example: `"4G" or "512M"`, layout: asSize} }

func headroomForm() form {
	return form{sort: "a percentage or a size", example: `"5%" or "512M"`, layout: asHeadroom}
}

func readHeadroom(r *reader, v value, s *spec) {
	example := headroomForm().example
	if digits, ok := strings.CutSuffix(v.scalar(), "%"); ok {
		switch percent, ok := parseNumber(strings.TrimSpace(digits)); {
		case !ok:
			r.expected(v, headroomForm().sort, example)
		case percent < 0 || percent >= 100:
			r.fail(v.at, "%s is out of range; give a percentage from 0 to under 100", v)
		default:
			s.headroom = headroom{given: true, percent: percent}
		}
		return
	}
	if n, bare := parseNumber(v.scalar()); bare && n > 0 && n < 100 {
		r.fail(v.at, "%s could be a share or a size; add its unit, as in %s", v, example)
		return
	}
	if mib, ok := r.mebibytes(v, example); ok {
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
	limit := math.MaxInt
	for _, key := range []string{"MaxMemPerCPU", "MaxMemPerNode"} {
		if mib := slurmLimit(settings[key]); mib > 0 {
			limit = min(limit, mib)
		}
	}
	return limit
}

// readMemPerCPU reads default_mem_per_cpu, which some pool must be able to give.
func (r *reader) readMemPerCPU(v value, p Partition) int {
	mib, ok := r.mebibytes(v, sizeForm().example)
	if !ok {
		return 0
	}
	most := 0
	for _, pool := range p.Pools {
		if p.Exclusive || p.Slurm["OverSubscribe"] == "EXCLUSIVE" {
			// The job gets all of the node's CPUs, and this much for each.
			most = max(most, pool.RealMemory/pool.CPUs())
		} else {
			most = max(most, pool.RealMemory)
		}
	}
	switch {
	case mib == 0:
		r.fail(v.at, `with %s, Slurm gives each job a node's whole memory; give "1M" or more, or set "exclusive"`, v)
	case len(p.Pools) > 0 && mib > most:
		r.fail(v.at, `no pool can give a job %d MiB per CPU; give "%dM" at most, or add a larger type`, mib, most)
	case mib > slurmMemoryLimit(p.Slurm):
		r.fail(v.at, `%d MiB is over the memory limit in "slurm"; give "%dM" at most, or raise the limit`, mib, slurmMemoryLimit(p.Slurm))
	}
	return mib
}
