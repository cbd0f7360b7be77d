package jobhistory

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// MemoryUnit is a number of bytes.
type MemoryUnit int64

const (
	unitByte MemoryUnit = 1 << (10 * iota)
	unitKiB
	unitMiB
	unitGiB
)

// ParseMemoryUnit reads B, K, M, G and their longer spellings. Like Slurm, it takes them all for powers of 1024.
func ParseMemoryUnit(name string) (MemoryUnit, bool) {
	name = strings.ToLower(name)
	if name == "b" || name == "byte" || name == "bytes" {
		return unitByte, true
	}
	name = strings.TrimSuffix(strings.TrimSuffix(name, "b"), "i")
	power := strings.Index("kmgtp", name)
	return unitByte << (10 * (power + 1)), power >= 0 && len(name) == 1
}

func (u MemoryUnit) inMiB(n float64) float64 { return n * float64(u) / float64(unitMiB) }

const (
	// mostMiB bounds a job's memory, so that no product overflows.
	mostMiB = 1 << 36
	// Amounts for one CPU, in MiB. Past the first, a number with no unit is doubted. Past the second, it may be refused.
	unusualMiBPerCPU, absurdMiBPerCPU = 64 << 10, 2 << 20
)

// memory is an amount for the whole job, for each CPU or for each node.
type memory struct {
	mib             float64
	perCPU, perNode bool
	// bare says that no unit is stated.
	bare bool
}

// parseMemory reads 4000M, 3.91G, 4Gn, 500Mc, 0? and 4 GiB. A bare number is in the given unit.
func parseMemory(text string, unit MemoryUnit) (m memory, err error) {
	last := strings.LastIndexFunc(text, isDigit) + 1
	suffix := strings.ToLower(strings.Trim(text[last:], " ?"))
	suffix, m.perCPU = strings.CutSuffix(suffix, "c")
	suffix, m.perNode = strings.CutSuffix(suffix, "n")
	n, isNumber := number(text[:last], ",")
	isUnit := true
	m.bare = suffix == ""
	if !m.bare {
		unit, isUnit = ParseMemoryUnit(suffix)
	}
	m.mib = unit.inMiB(n)
	if !isNumber || !isUnit {
		return memory{}, errors.New("is no amount of memory, such as 4000M, 4Gn or 500Mc")
	}
	return m, nil
}

func wholeMiB(mib float64) int { return int(math.Ceil(min(mib, mostMiB))) }

const memoryHint = "if the file counts bytes, give --memory-unit B; --ignore-memory leaves memory out"

// assumedMemory counts the jobs whose memory has no stated unit.
type assumedMemory struct {
	jobs, unusual int
	// absurd is the error for the first job past absurdMiBPerCPU.
	absurd error
}

// add calls amount only to name an absurd one.
func (a *assumedMemory) add(mibPerCPU float64, unit string, at place, amount func() string) {
	a.jobs++
	if mibPerCPU > unusualMiBPerCPU {
		a.unusual++
	}
	if mibPerCPU > absurdMiBPerCPU && a.absurd == nil {
		a.absurd = at.wrap(fmt.Errorf("%s is over 2 TiB for each CPU when read as %s, so its unit must be another; %s", amount(), unit, memoryHint))
	}
}

// checkAssumedMemory tells a wrong unit, which inflates most jobs, from a few jobs that asked for too much.
func (c *collector) checkAssumedMemory() error {
	if c.assumed.absurd != nil && 2*c.assumed.unusual >= c.assumed.jobs {
		return c.assumed.absurd
	}
	if c.assumed.unusual > 0 {
		c.note("Some jobs (%d) have over 64 GiB for each CPU, and the file states no unit: %s.", c.assumed.unusual, memoryHint)
	}
	return nil
}
