package slurm

import (
	"math"
	"strconv"
	"strings"
)

// Needs is what a job asks of its nodes. Memory is in MiB, and 0 asks nothing.
type Needs struct {
	// MaxNodes is 0 if any number will do.
	MinNodes, MaxNodes             int
	CPUs, CPUsPerNode, CPUsPerTask int
	// A node must have at least these. ThreadsPerCore is also the most that the job uses.
	SocketsPerNode, CoresPerSocket, ThreadsPerCore int
	// These are upper limits.
	TasksPerSocket, TasksPerCore int
	// MayGetWholeNodes is true of nearly every job on 26.05, whose squeue shows sharing in another field.
	MayGetWholeNodes bool
	// For a job with one CPU a node, squeue can't tell these two apart, so both are set.
	MemoryPerNode, MemoryPerCPU int
	GPUs, GPUsPerNode           int
	MemoryPerGPU, CPUsPerGPU    int
	GPUModel                    string
	// Constraint is the user's own text.
	Constraint string
}

// parseNeeds reads squeue's fields. A figure that doesn't parse counts as 0.
func parseNeeds(field func(column string) string) Needs {
	total := parseTRES(field("tres-alloc"))
	count := func(column string) int { return max(1, number(field(column))) }
	n := Needs{
		MinNodes: max(1, total["node"]), CPUsPerTask: count("cpus-per-task"),
		CPUsPerNode: max(count("MinCpus"), count("cpus-per-task")), Constraint: field("Feature"),
	}
	n.SocketsPerNode, n.CoresPerSocket, n.ThreadsPerCore = number(field("Sockets")), number(field("Cores")), number(field("Threads"))
	n.TasksPerSocket, n.TasksPerCore = number(field("NTPerSocket")), number(field("NTPerCore"))
	n.MayGetWholeNodes = field("OverSubscribe") != "OK"
	n.MaxNodes = max(n.MinNodes, count("MaxNodes"))
	n.CPUs = max(count("NumCPUs"), n.MinNodes*n.CPUsPerNode)

	// squeue shows --mem and --mem-per-cpu alike, but the job's total tells them apart.
	memory := mebibytes(field("MinMemory"))
	_, n.MemoryPerGPU = gpuItem(field("mem-per-tres"))
	if memory == n.MemoryPerGPU {
		memory = 0 // 24.11 shows --mem-per-gpu there too.
	}
	if total["mem"] == memory*n.MinNodes {
		n.MemoryPerNode = memory
	}
	if n.MemoryPerNode == 0 || total["mem"] == memory*n.CPUs {
		n.MemoryPerCPU = memory
	}

	gpus := func(column string) int {
		model, amount := gpuItem(field(column))
		if model != "" {
			n.GPUModel = model
		}
		return amount
	}
	perJob, perTask := gpus("tres-per-job"), gpus("tres-per-task")
	n.GPUsPerNode = max(gpus("tres-per-node"), gpus("tres-per-socket"), perTask, min(perJob, 1))
	n.GPUs = max(perJob, perTask*count("NumTasks"), n.GPUsPerNode*n.MinNodes)
	_, n.CPUsPerGPU = gpuItem(field("cpus-per-tres"))
	return n
}

// gpuItem finds the GPUs in a list such as "gres:gpu:t4:2", which later
// versions write as "gres/gpu:t4=2". No count means one.
func gpuItem(list string) (model string, amount int) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
		words := strings.FieldsFunc(item, func(r rune) bool { return r == ':' || r == '=' })
		if len(words) == 0 || words[0] != "gpu" {
			continue
		}
		count, err := strconv.Atoi(words[len(words)-1])
		if err != nil {
			count = 1
		} else {
			words = words[:len(words)-1]
		}
		model, amount = strings.Join(words[1:], ":"), amount+count
	}
	return model, amount
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// mebibytes reads a size such as "3891M" or "1.50G". A bare number is returned unchanged.
func mebibytes(text string) int {
	digits := strings.TrimRight(text, "MGTP")
	size, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return 0
	}
	return int(math.Round(size * math.Pow(1024, float64(strings.Index("MGTP", text[len(digits):])))))
}
