// Package fit says how much of a job the nodes in our include file can take. It has no I/O.
package fit

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// Room is how much of a job one node can take. It is zero for a node that the job can't use.
type Room struct{ CPUs, GPUs int }

// Suffice says whether the first limit nodes add up to a job. A limit of 0 means all.
func Suffice(rooms []Room, needs slurm.Needs, limit int) bool {
	var total Room
	for i, r := range rooms {
		if limit == 0 || i < limit {
			total = Room{total.CPUs + r.CPUs, total.GPUs + r.GPUs}
		}
	}
	return len(rooms) >= needs.MinNodes && total.CPUs >= needs.CPUs && total.GPUs >= needs.GPUs
}

// LoadOf is what a job takes of each of so many nodes.
func LoadOf(needs *slurm.Needs, nodes int) slurm.Resources {
	each := func(total int) int { return (total + nodes - 1) / nodes }
	cpus, gpus := each(needs.CPUs), each(needs.GPUs)
	return slurm.Resources{CPUs: cpus, GPUs: gpus, MemoryMiB: max(needs.MemoryPerNode, needs.MemoryPerCPU*cpus, needs.MemoryPerGPU*gpus)}
}

// RoomOn measures a node's line, which may be nil, against a job. allows is from ReadConstraint.
func RoomOn(line *slurmconf.Node, needs slurm.Needs, allows func(*slurmconf.Node) bool) Room {
	if line == nil || line.MemoryMiB < needs.MemoryPerNode || !allows(line) {
		return Room{}
	}
	if needs.GPUModel != "" && needs.GPUModel != line.GPUModel {
		return Room{}
	}
	within := func(most, supply, each int) int {
		if each == 0 {
			return most
		}
		return min(most, supply/each)
	}
	r := Room{within(usableCPUs(line, needs), line.MemoryMiB, needs.MemoryPerCPU), within(line.GPUs, line.MemoryMiB, needs.MemoryPerGPU)}
	r.GPUs = within(r.GPUs, line.CPUs, needs.CPUsPerGPU)
	if r.CPUs < needs.CPUsPerNode || r.GPUs < needs.GPUsPerNode {
		return Room{}
	}
	r.CPUs -= r.CPUs % max(1, needs.CPUsPerTask)
	return r
}

// usableCPUs is how many of a node's CPUs a job can have, given what it asks of their layout.
func usableCPUs(line *slurmconf.Node, needs slurm.Needs) int {
	l := line.Layout
	tooFew := needs.SocketsPerNode > l.Sockets || needs.CoresPerSocket > l.CoresPerSocket || needs.ThreadsPerCore > l.ThreadsPerCore
	// Slurm wants room for that many tasks on a socket, even of a job that has fewer.
	if tooFew || needs.TasksPerSocket > l.CoresPerSocket*l.ThreadsPerCore {
		return 0
	}
	cpus, cores := line.CPUs, l.Sockets*l.CoresPerSocket
	for _, limit := range []int{
		cores * needs.ThreadsPerCore,
		cores * needs.TasksPerCore * needs.CPUsPerTask,
		l.Sockets * needs.TasksPerSocket * needs.CPUsPerTask,
	} {
		if limit > 0 {
			cpus = min(cpus, limit)
		}
	}
	return cpus
}

// ReadConstraint understands a list of features of which a node needs all, or
// any. A constraint with brackets, counts or both operators is taken to allow every node.
func ReadConstraint(text string) (allows func(*slurmconf.Node) bool, understood bool) {
	features := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("&,|", r) })
	switch {
	case !strings.ContainsAny(text, "[]()*|"):
		return func(l *slurmconf.Node) bool { return l.HasFeatures(features) }, true
	case !strings.ContainsAny(text, "[]()*&,"):
		return func(l *slurmconf.Node) bool {
			return slices.ContainsFunc(features, func(f string) bool { return slices.Contains(l.Features, f) })
		}, true
	}
	return func(*slurmconf.Node) bool { return true }, false
}
