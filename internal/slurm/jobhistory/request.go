package jobhistory

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// resources are the amounts in a list such as cpu=4,mem=16G,node=1,gres/gpu=2.
type resources struct {
	cpus, nodes, gpus int
	memory            memory
}

// request prefers what the job asked for to what it was allocated, which depends on the old cluster's nodes.
func (r *row) request() Request {
	asked, got := r.resources(reqTRES), r.resources(allocTRES)
	ranOn := cmp.Or(r.count(allocNodes), got.nodes)
	least := cmp.Or(r.count(reqNodes), asked.nodes, ranOn)
	q := Request{
		Partition: r.cell[partition], Constraint: r.cell[constraint],
		Nodes: max(least, 1), Spreads: least == 0 || ranOn > least,
	}
	if strings.HasSuffix(q.Constraint, "+") {
		q.Constraint = ""
	}
	q.CPUs = max(q.Nodes, cmp.Or(r.count(reqCPUs), asked.cpus, r.count(allocCPUs), got.cpus))
	q.GPUs = cmp.Or(r.count(gpus), asked.gpus, got.gpus, gpusEach(r.cell[gres])*q.Nodes)

	m := cmp.Or(asked.memory, r.memory(reqMem, 1), r.memory(memoryGiB, 1024), got.memory)
	switch {
	case m.perCPU:
		m.mib *= float64(q.CPUs)
	case m.perNode:
		m.mib *= float64(max(q.Nodes, ranOn))
	}
	q.MemoryMiB = int(math.Ceil(m.mib))
	return q
}

func (r *row) isCutShort() bool {
	return strings.HasSuffix(r.cell[reqTRES], "+") || strings.HasSuffix(r.cell[allocTRES], "+") || strings.HasSuffix(r.cell[constraint], "+")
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

// memory also returns zero for 0n, which a cluster that doesn't track memory shows for every job.
func (r *row) memory(f field, unitMiB float64) memory {
	if r.cell[f] == "" {
		return memory{}
	}
	m, err := parseMemory(r.cell[f], unitMiB)
	r.fail(f, err)
	if m.mib == 0 {
		return memory{}
	}
	return m
}

func (r *row) resources(f field) (all resources) {
	typed := 0
	for item := range strings.SplitSeq(r.cell[f], ",") {
		name, amount, _ := strings.Cut(strings.ToLower(strings.TrimSpace(item)), "=")
		var err error
		count := func() (n int) {
			n, err = parseCount(strings.ToUpper(amount))
			return n
		}
		switch {
		case strings.HasSuffix(item, "+"):
		case name == "cpu":
			all.cpus = count()
		case name == "node":
			all.nodes = count()
		case name == "gres/gpu":
			all.gpus = count()
		case strings.HasPrefix(name, "gres/gpu:"):
			typed += count()
		case name == "mem":
			all.memory, err = parseMemory(amount, 1)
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
		if item != "gpu" && !strings.HasPrefix(item, "gpu:") {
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
