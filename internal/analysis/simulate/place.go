package simulate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// The reasons that a policy gives for skipping a job.
const (
	NoPartition jobhistory.Reason = "its partition has no policy, and none is the default"
	NoPool      jobhistory.Reason = "fits no pool"
	TooWide     jobhistory.Reason = "needs more nodes than max_nodes allows"
	OverBudget  jobhistory.Reason = "max_hourly_usd never had room for it"
	NoSpot      jobhistory.Reason = "it never got a spot instance that lasted through the boot"
)

// placement is where the policies put a history's jobs.
type placement struct {
	// slurm has judged the requests, and runs no job.
	slurm *model.Slurm
	// requests has an entry for each of the history's requests.
	requests []destination
	skipped  jobhistory.Skips
	// first is the arrival of the first job that is replayed.
	first                        time.Time
	jobs, rerouted, unrestricted int
}

type destination struct {
	request model.Request
	skip    jobhistory.Reason
	// partition is an index into the policies, and pending counts the request's jobs in Slurm's queue.
	partition, pending int
	// rerouted marks a job of a partition that has no policy, and
	// unrestricted one whose constraint no pool meets.
	rerouted, unrestricted bool
}

func place(in Input) (placement, error) {
	// The scheduler keeps a queue for each request that it is asked about, so the replay gets another.
	slurm := model.NewSlurm(model.NewClock(time.Time{}))
	if err := slurm.Start(slurmconf.Render(in.Policies)); err != nil {
		return placement{}, err
	}
	p := placement{slurm: slurm, skipped: slices.Clone(in.History.Skipped)}
	for _, r := range in.History.Requests {
		p.requests = append(p.requests, route(slurm, in, r))
	}
	for _, job := range in.History.Jobs {
		to := p.requests[job.Request]
		if to.skip != "" {
			p.skipped.Add(to.skip, 1, func() string { return describe(in.History.Requests[job.Request]) })
			continue
		}
		p.jobs++
		if p.jobs == 1 {
			p.first = job.Arrival()
		}
		if to.rerouted {
			p.rerouted++
		}
		if to.unrestricted {
			p.unrestricted++
		}
	}
	return p, nil
}

func route(slurm *model.Slurm, in Input, r jobhistory.Request) (to destination) {
	policies := in.Policies
	if in.IgnoreMemory {
		r.MemoryMiB = 1 // With none, the partition's default would count.
	}
	i := findPolicy(policies, r.Partition)
	if i < 0 {
		i = slices.IndexFunc(policies, func(p policy.Partition) bool { return p.Default || len(policies) == 1 })
		to.rerouted = true
	}
	if i < 0 {
		return destination{skip: NoPartition}
	}
	least := model.Request{Partition: policies[i].Name, Nodes: 1, Resources: model.Resources{CPUs: 1, MemoryMiB: 1}}
	least.Constraint = strings.ReplaceAll(r.Constraint, ",", "&")
	if !slurm.Fits(least) {
		least.Constraint, to.unrestricted = "", true
	}
	to.skip, to.partition = NoPool, i
	for _, nodes := range widths(policies[i], r) {
		one := least
		one.Exclusive = r.WholeNodes
		one.Resources = model.Resources{CPUs: ceilDiv(r.CPUs, nodes), MemoryMiB: ceilDiv(r.MemoryMiB, nodes), GPUs: ceilDiv(r.GPUs, nodes)}
		if !slurm.Fits(one) {
			continue
		}
		to.request, to.skip = one, TooWide
		to.request.Nodes = nodes
		if slurm.Fits(to.request) {
			to.skip = ""
			break
		}
	}
	return to
}

// findPolicy finds the first of a job's partitions that has a policy.
func findPolicy(policies []policy.Partition, list string) int {
	for name := range strings.SplitSeq(list, ",") {
		start, cutShort := strings.CutSuffix(name, "+")
		matches := func(p policy.Partition) bool { return p.Name == name || (cutShort && strings.HasPrefix(p.Name, start)) }
		if i := slices.IndexFunc(policies, matches); i >= 0 {
			return i
		}
	}
	return -1
}

// widths lists the numbers of nodes that a job could take, fewest first.
func widths(p policy.Partition, r jobhistory.Request) []int {
	counts := []int{r.Nodes}
	if !r.Spreads {
		return counts
	}
	for _, pool := range p.Pools {
		cpus := pool.CPUs()
		if r.MemoryMiB > 0 {
			cpus = min(cpus, pool.RealMemory*r.CPUs/r.MemoryMiB)
		} else if p.DefaultMemPerCPU > 0 {
			cpus = min(cpus, pool.RealMemory/p.DefaultMemPerCPU)
		}
		counts = append(counts, min(r.CPUs, max(r.Nodes, ceilDiv(r.CPUs, max(cpus, 1)), ceilDiv(r.GPUs, max(pool.Type.GPUs, 1)))))
	}
	slices.Sort(counts)
	return slices.Compact(counts)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func describe(r jobhistory.Request) string {
	out := text.Count(r.CPUs, "CPU")
	if r.MemoryMiB > 0 {
		out += fmt.Sprintf(", %d MiB", r.MemoryMiB)
	}
	if r.GPUs > 0 {
		out += ", " + text.Count(r.GPUs, "GPU")
	}
	if !r.Spreads {
		out += " on " + text.Count(r.Nodes, "node")
	}
	if r.Constraint != "" {
		out += fmt.Sprintf(" with %q", r.Constraint)
	}
	if r.Partition != "" {
		out += fmt.Sprintf(" in %q", r.Partition)
	}
	return out
}
