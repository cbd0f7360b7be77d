package reconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// option is a node that a partition's jobs can get now, or will. A line is nil where it has none.
type option struct {
	name       lifecycle.NodeName
	have, want *nodeLine
	stale      bool
}

// room is how much of a job one node can take. It is zero for a node that is no use to it.
type room struct{ cpus, gpus int }

// keepForUnfitJobs keeps stale nodes open for the pending jobs that might not
// run without them. Slurm would hold those for good, as BadConstraints.
func (c change) keepForUnfitJobs(s stays, sc scene) {
	type request struct {
		partition, nodes string
		needs            slurm.Needs
	}
	options := map[string][]option{}
	for partition, names := range sc.members {
		if slices.ContainsFunc(names, func(name lifecycle.NodeName) bool { return c.stale[name].version != nil }) {
			options[partition] = c.options(partition, names)
		}
	}
	// A long queue holds few kinds of job, and a message names few jobs.
	needed, seen := map[request][]lifecycle.NodeName{}, map[request]int{}
	for _, job := range sc.jobs {
		for _, partition := range job.Partitions {
			if !job.Pending || options[partition] == nil {
				continue
			}
			r := request{partition, fmt.Sprint(job.Required, job.Excluded), job.Needs}
			if seen[r]++; seen[r] == 1 {
				needed[r] = c.neededBy(job, partition, options[partition])
			} else if seen[r] > jobsNamed+1 {
				continue
			}
			for _, name := range needed[r] {
				s.keepOpen(name, []lifecycle.JobID{job.ID})
			}
		}
	}
}

func (c change) options(partition string, members []lifecycle.NodeName) []option {
	var all []option
	for _, name := range members {
		n, stale := c.stale[name]
		o := option{name, c.have.nodes[name], c.want.nodes[name], stale}
		if stale && c.wanted[name].partition != n.partition {
			o.want = nil
		}
		all = append(all, o)
	}
	for _, name := range c.want.names {
		if c.wanted[name].partition == partition && !c.have.defines(name) {
			all = append(all, option{name: name, want: c.want.nodes[name]})
		}
	}
	return all
}

// neededBy lists the stale nodes that a job can use, if it may fit the partition
// now and isn't sure to fit it afterwards.
func (c change) neededBy(job slurm.Claim, partition string, options []option) []lifecycle.NodeName {
	needs, later := job.Needs, job.Needs
	if needs.MemoryPerCPU == c.have.partitions[partition] {
		// It may have named no memory, and would then get the new default.
		later.MemoryPerCPU = max(needs.MemoryPerCPU, c.want.partitions[partition])
	}
	allows, understood := readConstraint(needs.Constraint)
	excluded, required := setOf(job.Excluded), setOf(job.Required)

	// A job that gets whole nodes needs its memory per CPU for all of their CPUs.
	// If no node has that now, the job must be one that shares.
	hasItAll := func(o option) bool { return o.have.hasForEachCPU(needs.MemoryPerCPU) }
	wholeNodes := needs.MayGetWholeNodes && slices.ContainsFunc(options, hasItAll)

	var usable []lifecycle.NodeName
	var present, named, sure []room
	hasSiteNodes := false
	for _, o := range options {
		if excluded[o.name] {
			continue
		}
		hasSiteNodes = hasSiteNodes || o.have == nil && o.want == nil
		before, after := roomOn(o.have, needs, allows), roomOn(o.want, later, allows)
		if wholeNodes && !o.want.hasForEachCPU(later.MemoryPerCPU) {
			after = room{}
		}
		if o.stale && required[o.name] && c.stale[o.name].reason != "" {
			after = before // It stays as it is.
		} else if o.stale {
			// Until the last restart it may be in either version.
			after = room{min(before.cpus, after.cpus), min(before.gpus, after.gpus)}
		}
		if before.cpus > 0 {
			present = append(present, before)
		}
		if before.cpus > 0 && o.stale {
			usable = append(usable, o.name)
		}
		if after.cpus > 0 && required[o.name] {
			named = append(named, after)
		} else if after.cpus > 0 {
			sure = append(sure, after)
		}
	}
	slices.SortFunc(sure, func(a, b room) int { return cmp.Or(b.cpus-a.cpus, b.gpus-a.gpus) })
	if understood && len(named) == len(required) && holds(append(named, sure...), needs, needs.MaxNodes) {
		return nil
	}
	if !hasSiteNodes && !holds(present, needs, 0) {
		return nil // It can't run as things are, either.
	}
	return usable
}

func (l *nodeLine) hasForEachCPU(mib int) bool { return l != nil && mib*l.cpus <= l.memory }

func setOf(names []lifecycle.NodeName) map[lifecycle.NodeName]bool {
	set := make(map[lifecycle.NodeName]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// holds says whether the first nodes, or with a limit of 0 all, add up to a job.
func holds(rooms []room, needs slurm.Needs, limit int) bool {
	var total room
	for i, r := range rooms {
		if limit == 0 || i < limit {
			total = room{total.cpus + r.cpus, total.gpus + r.gpus}
		}
	}
	return len(rooms) >= needs.MinNodes && total.cpus >= needs.CPUs && total.gpus >= needs.GPUs
}

func roomOn(line *nodeLine, needs slurm.Needs, allows func(*nodeLine) bool) room {
	if line == nil || line.memory < needs.MemoryPerNode || !allows(line) || needs.GPUModel != "" && needs.GPUModel != line.gpuModel {
		return room{}
	}
	within := func(most, supply, each int) int {
		if each == 0 {
			return most
		}
		return min(most, supply/each)
	}
	r := room{within(usableCPUs(line, needs), line.memory, needs.MemoryPerCPU), within(line.gpus, line.memory, needs.MemoryPerGPU)}
	r.gpus = within(r.gpus, line.cpus, needs.CPUsPerGPU)
	if r.cpus < needs.CPUsPerNode || r.gpus < needs.GPUsPerNode {
		return room{}
	}
	r.cpus -= r.cpus % max(1, needs.CPUsPerTask)
	return r
}

// usableCPUs is how many of a node's CPUs a job can have, given what it asks of their layout.
func usableCPUs(line *nodeLine, needs slurm.Needs) int {
	l := line.layout
	tooFew := needs.SocketsPerNode > l.Sockets || needs.CoresPerSocket > l.CoresPerSocket || needs.ThreadsPerCore > l.ThreadsPerCore
	// Slurm wants room for that many tasks on a socket, even of a job that has fewer.
	if tooFew || needs.TasksPerSocket > l.CoresPerSocket*l.ThreadsPerCore {
		return 0
	}
	cpus, cores := line.cpus, l.Sockets*l.CoresPerSocket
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

// readConstraint understands a list of features of which a node needs all, or
// any. To one with brackets, counts or both operators, any node may be of use.
func readConstraint(text string) (allows func(*nodeLine) bool, understood bool) {
	features := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("&,|", r) })
	switch {
	case !strings.ContainsAny(text, "[]()*|"):
		return func(l *nodeLine) bool { return l.hasAll(features) }, true
	case !strings.ContainsAny(text, "[]()*&,"):
		return func(l *nodeLine) bool {
			return slices.ContainsFunc(features, func(f string) bool { return slices.Contains(l.features, f) })
		}, true
	}
	return func(*nodeLine) bool { return true }, false
}
