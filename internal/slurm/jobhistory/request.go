package jobhistory

import (
	"cmp"
	"strconv"
	"strings"
)

// resources are the amounts in a list such as cpu=4,mem=16G,node=1,gres/gpu=2.
type resources struct {
	cpus, nodes, gpus int
	memory            cellMemory
}

// demand prefers what the job asked for to what it was allocated, which depends on the old cluster's nodes.
func (r *row) demand() demand {
	asked, got := r.resources(reqTRES), r.resources(allocTRES)
	ranOn := cmp.Or(r.count(allocNodes), got.nodes)
	least := cmp.Or(r.count(reqNodes), asked.nodes, ranOn)
	q := Request{
		Partition: r.cell[partition], Constraint: r.cell[constraint],
		Nodes: max(least, 1), Spreads: least == 0 || ranOn > least, WholeNodes: r.statesWholeNodes(),
	}
	if isCut(q.Constraint) {
		q.Constraint = ""
	}
	gotCPUs := cmp.Or(r.count(allocCPUs), got.cpus)
	cpus := cmp.Or(r.count(reqCPUs), asked.cpus, gotCPUs)
	q.CPUs = max(q.Nodes, cpus)
	q.GPUs = cmp.Or(r.count(gpus), asked.gpus, got.gpus, gpusEach(r.cell[gres])*q.Nodes)
	r.refuseLostAmounts(cpus, q.GPUs)
	// A cluster that doesn't schedule by memory allocates none, but shows a node's whole memory as each job's request.
	noMemory := asked.memory.mib > 0 && got.cpus > 0 && got.memory.mib == 0 && !isCut(r.cell[allocTRES])
	if !noMemory {
		q.MemoryMiB = r.totalMiB(cmp.Or(asked.memory, r.memoryColumns(), got.memory), q.CPUs, max(q.Nodes, ranOn))
	}
	return demand{q, allocation{
		cpus: gotCPUs, nodes: cmp.Or(ranOn, least), noMemory: noMemory,
		moreMemory: got.memory.mib > 2*float64(q.MemoryMiB), moreGPUs: got.gpus > q.GPUs,
	}}
}

// refuseLostAmounts fails if a job's CPUs or GPUs were only in the part of a cell that sacct cut off.
func (r *row) refuseLostAmounts(cpus, gpus int) {
	for _, f := range []field{reqTRES, allocTRES, gres} {
		if !isCut(r.cell[f]) {
			continue
		}
		last := r.cell[f][strings.LastIndex(r.cell[f], ",")+1:]
		lostGPUs := gpus == 0 && strings.HasPrefix(last, "g")
		lostCPUs := cpus == 0 && f != gres
		if lostGPUs || lostCPUs {
			r.fail(f, errCut)
		}
	}
}

func (r *row) isCutShort() bool {
	return isCut(r.cell[reqTRES]) || isCut(r.cell[allocTRES]) || isCut(r.cell[constraint])
}

func (r *row) count(f field) int {
	text := r.cell[f]
	if text == "" {
		return 0
	}
	if least, _, isRange := strings.Cut(text, "-"); isRange && f == reqNodes {
		text = least
	}
	n, err := parseCount(text)
	r.fail(f, err)
	return n
}

// cellMemory is an amount of memory and the column that it came from.
type cellMemory struct {
	memory
	from field
}

func (r *row) memoryColumns() cellMemory {
	m := r.memory(reqMem, r.cell[reqMem], r.table.memoryUnit)
	for i, unit := range [...]MemoryUnit{unitByte, unitKiB, unitMiB, unitGiB} {
		f := memoryBytes + field(i)
		if m.mib == 0 && r.cell[f] != "" {
			m = r.memory(f, r.cell[f], unit)
		}
	}
	return m
}

// memory also returns zero for 0n, which a cluster that doesn't track memory shows for every job. If unit is 0, it assumes MiB.
func (r *row) memory(f field, text string, unit MemoryUnit) cellMemory {
	if text == "" || r.table.ignoreMemory {
		return cellMemory{}
	}
	m, err := parseMemory(text, cmp.Or(unit, unitMiB))
	r.fail(f, err)
	if m.mib == 0 {
		return cellMemory{}
	}
	m.bare = m.bare && unit == 0
	return cellMemory{m, f}
}

func (r *row) totalMiB(m cellMemory, cpus, nodes int) int {
	switch {
	case m.perCPU:
		m.mib *= float64(cpus)
	case m.perNode:
		m.mib *= float64(nodes)
	}
	if m.bare {
		r.table.assumed.add(m.mib/float64(cpus), "MiB", r.at, func() string { return r.quote(m.from) })
	}
	return wholeMiB(m.mib)
}

func (r *row) resources(f field) (all resources) {
	if r.cell[f] == "" {
		return all
	}
	typed := 0
	for item := range strings.SplitSeq(r.cell[f], ",") {
		name, amount, _ := strings.Cut(strings.ToLower(strings.TrimSpace(item)), "=")
		var err error
		count := func() (n int) {
			n, err = parseCount(strings.ToUpper(amount))
			return n
		}
		switch {
		case isCut(item):
		case name == "cpu":
			all.cpus = count()
		case name == "node":
			all.nodes = count()
		case name == "gres/gpu":
			all.gpus = count()
		case strings.HasPrefix(name, "gres/gpu:"):
			typed += count()
		case name == "mem":
			all.memory = r.memory(f, amount, r.table.memoryUnit)
		}
		r.fail(f, err)
	}
	all.gpus = max(all.gpus, typed)
	return all
}

// gpusEach reads the GPUs per node from a GRES list: gpu, gpu:2 or gpu:a100:2.
func gpusEach(list string) (gpus int) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres/"), "gres:")
		isGPU := item == "gpu" || strings.HasPrefix(item, "gpu:")
		if !isGPU || isCut(item) {
			continue
		}
		n, err := strconv.ParseUint(item[strings.LastIndexAny(item, ":=")+1:], 10, 16)
		if err != nil {
			n = 1
		}
		gpus += int(n)
	}
	return gpus
}
