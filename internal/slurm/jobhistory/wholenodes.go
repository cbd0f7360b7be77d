package jobhistory

import (
	"slices"
	"strconv"
	"strings"
)

// demand is a request, with what the cluster allocated for it. Before 26.05, Slurm's accounting doesn't record that a job
// was exclusive. But such a job was allocated every CPU of its nodes, whatever it asked for.
type demand struct {
	Request
	got allocation
}

// allocation is zero where a file doesn't tell it.
type allocation struct {
	cpus, nodes int
	// moreMemory and moreGPUs say that the job got far more memory, and more GPUs, than it asked for.
	moreMemory, moreGPUs bool
	// noMemory says that the job asked for memory and was allocated none.
	noMemory bool
}

// partitionFacts is what a partition's jobs show of it.
type partitionFacts struct {
	// mibPerCPU is the most memory that a job had for each CPU. MaxMemPerCPU, if it is set, is no lower.
	mibPerCPU int
	// nodeSizes are the CPUs on each node of the jobs that certainly had whole nodes.
	nodeSizes map[int]bool
}

// leastMaxMemPerCPU is below the memory for each CPU of any usual node, in MiB.
const leastMaxMemPerCPU = 900

func (d demand) cpusPerNode() int { return d.got.cpus / max(d.got.nodes, 1) }

// inWholeCores rounds a number of CPUs up to cores of two threads on each node.
func (d demand) inWholeCores(cpus int) int {
	step := 2 * max(d.got.nodes, 1)
	return (cpus + step - 1) / step * step
}

func (d demand) gotExtraCPUs() bool { return d.got.cpus > d.inWholeCores(d.CPUs) }

// isCertainlyWhole rules out Slurm's other reasons to allocate more CPUs than a job asked for.
func (d demand) isCertainlyWhole(p *partitionFacts) bool {
	forThreads := d.got.cpus <= 2*max(d.CPUs, d.got.nodes) // As with --hint=nomultithread.
	forMemory := !d.got.moreMemory && d.got.cpus <= d.inWholeCores((d.MemoryMiB+p.mibPerCPU-1)/p.mibPerCPU)
	forGPUs := !d.got.moreGPUs && d.GPUs > 0 // As with --cpus-per-gpu or DefCpuPerGPU.
	return d.WholeNodes || (!forThreads && !forMemory && !forGPUs)
}

func learnPartitions(demands []demand) map[string]*partitionFacts {
	facts := map[string]*partitionFacts{}
	for _, d := range demands {
		if facts[d.Partition] == nil {
			facts[d.Partition] = &partitionFacts{mibPerCPU: leastMaxMemPerCPU, nodeSizes: map[int]bool{}}
		}
		if p := facts[d.Partition]; d.got.cpus > 0 {
			p.mibPerCPU = max(p.mibPerCPU, d.MemoryMiB/d.got.cpus)
		}
	}
	for _, d := range demands {
		if p := facts[d.Partition]; d.isCertainlyWhole(p) {
			p.nodeSizes[d.cpusPerNode()] = true
		}
	}
	return facts
}

// settleRequests decides which jobs had whole nodes, and points the jobs from their demands to their requests.
func (c *collector) settleRequests(opts Options) {
	jobsOf := make([]int, len(c.demands))
	for _, job := range c.Jobs {
		jobsOf[job.Request]++
	}
	facts, requestOf, indexes := learnPartitions(c.demands), make([]int, len(c.demands)), map[Request]int{}
	var whole, doubtful, withoutMemory int
	for i, d := range c.demands {
		p := facts[d.Partition]
		filledNodes := d.gotExtraCPUs() && p.nodeSizes[d.cpusPerNode()]
		if d.isCertainlyWhole(p) || filledNodes {
			d.WholeNodes, whole = !opts.ShareNodes, whole+jobsOf[i]
		} else if d.gotExtraCPUs() {
			doubtful += jobsOf[i]
		}
		if d.got.noMemory {
			withoutMemory += jobsOf[i]
		}
		if _, known := indexes[d.Request]; !known {
			indexes[d.Request], c.Requests = len(c.Requests), append(c.Requests, d.Request)
		}
		requestOf[i] = indexes[d.Request]
	}
	for i, job := range c.Jobs {
		c.Jobs[i].Request = requestOf[job.Request]
	}
	switch {
	case whole == 0 || opts.WholeNodes:
	case opts.ShareNodes:
		c.note("Jobs that had whole nodes (%d) share nodes here, as --share-nodes asks.", whole)
	default:
		c.note("Jobs that were exclusive, or got far more CPUs than they asked for (%d), take whole nodes. --share-nodes lets them share.", whole)
	}
	if withoutMemory > 0 {
		c.note("Jobs that were allocated no memory, as on a cluster that doesn't schedule by it (%d), ask for the partition's default.", withoutMemory)
	}
	if doubtful > 0 {
		c.note("Jobs that got more CPUs than they asked for, as threads, memory or GPUs can explain (%d), share nodes.", doubtful)
	}
}

// statesWholeNodes is true for --exclusive, but not for --exclusive=user or =mcs, whose jobs can share a node.
func (r *row) statesWholeNodes() bool {
	if r.cell[exclusive] != "" && slices.Contains([]string{"node", "topo", "exclusive", "yes", "y", "true", "1"}, strings.ToLower(r.cell[exclusive])) {
		return true
	}
	line := r.cell[submitLine]
	if !strings.Contains(line, "--exclus") {
		return false
	}
	// Each part of a heterogeneous job has the whole line, in which colons part their options.
	_, offset, _ := strings.Cut(r.cell[jobID], "+")
	part, err := strconv.Atoi(offset)
	if parts := strings.Split(line, " : "); err == nil && part > 0 && part < len(parts) {
		line = "sbatch " + parts[part]
	}
	return hasExclusiveOption(strings.Fields(line)[1:])
}

// hasExclusiveOption looks no further than the job's script or command, whose arguments are its own.
func hasExclusiveOption(words []string) bool {
	mayBeValue := false
	for _, word := range words {
		name, value, hasValue := strings.Cut(word, "=")
		isOption := strings.HasPrefix(word, "-")
		switch {
		case strings.HasPrefix(name, "--exclus") && strings.HasPrefix("--exclusive", name): // Slurm takes a long option's start.
			return !hasValue || value == "topo"
		case name == "--wrap", !isOption && !mayBeValue:
			return false
		}
		mayBeValue = isOption && !hasValue && (strings.HasPrefix(word, "--") || len(word) == len("-J"))
	}
	return false
}
