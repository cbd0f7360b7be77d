package reconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// option is a node that a partition's jobs can get now or after the change.
type option struct {
	name lifecycle.NodeName
	// have and want are its lines before and after. Both are nil for a node of the site's.
	have, want *slurmconf.Node
	stale      staleNode
}

func (o option) isStale() bool { return o.stale.reason != notStale }

// room is how much of a job one node can take. It is zero for a node that the job can't use.
type room struct{ cpus, gpus int }

// waitForUnfitJobs keeps stale nodes open for the pending jobs that might not
// run without them. Slurm would leave those pending for good, as BadConstraints.
func (c change) waitForUnfitJobs(w waits, sv survey) {
	type request struct {
		partition, nodes string
		needs            slurm.Needs
	}
	options := map[string][]option{}
	for partition, names := range sv.members {
		if slices.ContainsFunc(names, func(name lifecycle.NodeName) bool { return c.stale[name].reason != notStale }) {
			options[partition] = c.options(partition, names)
		}
	}
	// A long queue has few kinds of job, so each kind is measured once. A message names only its first jobs.
	needed, seen := map[request][]lifecycle.NodeName{}, map[request]int{}
	for _, job := range sv.jobs {
		for _, partition := range job.Partitions {
			if !job.Pending || options[partition] == nil {
				continue
			}
			r := request{partition, fmt.Sprint(job.Required, job.Excluded), job.Needs}
			seen[r]++
			if seen[r] == 1 {
				needed[r] = c.neededBy(job, partition, options[partition])
			} else if seen[r] > jobsNamed+1 {
				continue
			}
			for _, name := range needed[r] {
				w.keepOpen(name, job.ID)
			}
		}
	}
}

func (c change) options(partition string, members []lifecycle.NodeName) []option {
	var all []option
	for _, name := range members {
		o := option{name, c.have.Nodes[name], c.want.Nodes[name], c.stale[name]}
		if o.isStale() && c.wanted[name].Partition != o.stale.Partition {
			o.want = nil
		}
		all = append(all, o)
	}
	for _, name := range c.want.Names {
		if c.wanted[name].Partition == partition && !c.have.HasNode(name) {
			all = append(all, option{name: name, want: c.want.Nodes[name]})
		}
	}
	return all
}

// fit is how much of one pending job a node can take, before and after the change.
type fit struct {
	option
	before, after room
	// required says that the job's --nodelist names the node.
	required bool
}

// neededBy lists the stale nodes that a job can use, if it may fit the partition
// now and isn't sure to fit it afterwards.
func (c change) neededBy(job slurm.Claim, partition string, options []option) (needed []lifecycle.NodeName) {
	allows, understood := readConstraint(job.Needs.Constraint)
	fits := c.fits(job, partition, options, allows)
	sureToFit := understood && fitsAfter(job, fits)
	if sureToFit || !mayFitNow(job, fits) {
		return nil
	}
	for _, f := range fits {
		if f.isStale() && f.before.cpus > 0 {
			needed = append(needed, f.name)
		}
	}
	return needed
}

// fits measures each node that the job doesn't exclude.
func (c change) fits(job slurm.Claim, partition string, options []option, allows func(*slurmconf.Node) bool) (fits []fit) {
	needs, later := job.Needs, job.Needs
	if needs.MemoryPerCPU == c.have.DefMemPerCPU(partition) {
		// The job may have named no memory, and would then get the new default.
		later.MemoryPerCPU = max(needs.MemoryPerCPU, c.want.DefMemPerCPU(partition))
	}
	// A job that gets whole nodes needs its memory per CPU for all of their CPUs.
	// If no node has that much now, the job must be one that shares nodes.
	wholeNodes := needs.MayGetWholeNodes && slices.ContainsFunc(options, func(o option) bool { return hasForEachCPU(o.have, needs.MemoryPerCPU) })

	excluded, required := setOf(job.Excluded), setOf(job.Required)
	for _, o := range options {
		if excluded[o.name] {
			continue
		}
		f := fit{o, roomOn(o.have, needs, allows), roomOn(o.want, later, allows), required[o.name]}
		if wholeNodes && !hasForEachCPU(o.want, later.MemoryPerCPU) {
			f.after = room{}
		}
		if f.required && o.stale.mustBeOff() {
			f.after = f.before // waitForJobs keeps the node as it is.
		} else if o.isStale() {
			// Until the last restart the node may be in either version.
			f.after = room{min(f.before.cpus, f.after.cpus), min(f.before.gpus, f.after.gpus)}
		}
		fits = append(fits, f)
	}
	return fits
}

// fitsAfter tries the nodes that the job requires, and then the largest.
func fitsAfter(job slurm.Claim, fits []fit) bool {
	var required, others []room
	for _, f := range fits {
		switch {
		case f.after.cpus == 0:
		case f.required:
			required = append(required, f.after)
		default:
			others = append(others, f.after)
		}
	}
	slices.SortFunc(others, func(a, b room) int { return cmp.Or(b.cpus-a.cpus, b.gpus-a.gpus) })
	return len(required) == len(setOf(job.Required)) && suffice(append(required, others...), job.Needs, job.Needs.MaxNodes)
}

// mayFitNow is false only for a job that can't run even without the change.
func mayFitNow(job slurm.Claim, fits []fit) bool {
	var rooms []room
	for _, f := range fits {
		if f.have == nil && f.want == nil {
			return true // We don't know what the site's nodes can take.
		}
		if f.before.cpus > 0 {
			rooms = append(rooms, f.before)
		}
	}
	return suffice(rooms, job.Needs, 0)
}

func hasForEachCPU(l *slurmconf.Node, mib int) bool { return l != nil && mib*l.CPUs <= l.MemoryMiB }

func setOf(names []lifecycle.NodeName) map[lifecycle.NodeName]bool {
	set := make(map[lifecycle.NodeName]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// suffice says whether the first limit nodes add up to a job. A limit of 0 means all.
func suffice(rooms []room, needs slurm.Needs, limit int) bool {
	var total room
	for i, r := range rooms {
		if limit == 0 || i < limit {
			total = room{total.cpus + r.cpus, total.gpus + r.gpus}
		}
	}
	return len(rooms) >= needs.MinNodes && total.cpus >= needs.CPUs && total.gpus >= needs.GPUs
}

func roomOn(line *slurmconf.Node, needs slurm.Needs, allows func(*slurmconf.Node) bool) room {
	if line == nil || line.MemoryMiB < needs.MemoryPerNode || !allows(line) {
		return room{}
	}
	if needs.GPUModel != "" && needs.GPUModel != line.GPUModel {
		return room{}
	}
	within := func(most, supply, each int) int {
		if each == 0 {
			return most
		}
		return min(most, supply/each)
	}
	r := room{within(usableCPUs(line, needs), line.MemoryMiB, needs.MemoryPerCPU), within(line.GPUs, line.MemoryMiB, needs.MemoryPerGPU)}
	r.gpus = within(r.gpus, line.CPUs, needs.CPUsPerGPU)
	if r.cpus < needs.CPUsPerNode || r.gpus < needs.GPUsPerNode {
		return room{}
	}
	r.cpus -= r.cpus % max(1, needs.CPUsPerTask)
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

// readConstraint understands a list of features of which a node needs all, or
// any. A constraint with brackets, counts or both operators is taken to allow every node.
func readConstraint(text string) (allows func(*slurmconf.Node) bool, understood bool) {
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
