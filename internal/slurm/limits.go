package slurm

import (
	"math"
	"slices"
	"strings"
	"time"
)

// These resources have rules of their own. Jobs are no TRES, and a node counts once however many tasks share it.
const (
	countOfJobs  = "jobs"
	countOfNodes = "node"
)

// Limit is one limit of a QOS or an association that can keep a job from starting.
type Limit struct {
	// Name is Slurm's, such as MaxTRESPU. Resource is a TRES, or "jobs".
	Name, Resource string
	// SharedBy names the jobs that count against the limit together. It is empty if each job counts alone.
	SharedBy string
	// Max is in MiB for memory. For a limit on all use so far, it is what is left.
	Max int
}

// scope is which jobs count against a limit together.
type scope int

const (
	noLimit scope = iota
	eachJob
	eachNode
	eachUser
	eachAccount
	allJobs
)

// limitKind is what a limit's name stands for.
type limitKind struct {
	scope scope
	// timed says that the resource is multiplied by the job's time limit in minutes.
	timed bool
	// cumulative says that jobs which have ended count too.
	cumulative bool
	// overrides is the association's limit that this one replaces if a QOS has it, where that has another name.
	overrides string
}

func kindOfLimit(name string) limitKind {
	switch name {
	case "GrpJobs", "GrpTRES":
		return limitKind{scope: allJobs}
	case "GrpTRESRunMins":
		return limitKind{scope: allJobs, timed: true}
	case "GrpTRESMins", "GrpWall":
		return limitKind{scope: allJobs, timed: true, cumulative: true}
	case "MaxJobs", "MaxTRESPU":
		return limitKind{scope: eachUser}
	case "MaxJobsPU":
		return limitKind{scope: eachUser, overrides: "MaxJobs"}
	case "MaxTRESRunMinsPU":
		return limitKind{scope: eachUser, timed: true}
	case "MaxTRESPA":
		return limitKind{scope: eachAccount}
	case "MaxJobsPA":
		return limitKind{scope: eachAccount, overrides: "MaxJobs"}
	case "MaxTRESRunMinsPA":
		return limitKind{scope: eachAccount, timed: true}
	case "MaxTRESPJ":
		return limitKind{scope: eachJob}
	case "MaxTRESMinsPJ", "MaxWallPJ":
		return limitKind{scope: eachJob, timed: true}
	case "MaxTRESPN":
		return limitKind{scope: eachNode}
	}
	return limitKind{scope: noLimit}
}

// Footprint is the nodes that one job or task is on, and what it takes of each. A job that has its nodes needs no Load.
type Footprint struct {
	Nodes int
	Load  Resources
}

// Taken is how much of the limit is taken by so many tasks of a job, which share their nodes.
func (l Limit) Taken(job *ForecastJob, f Footprint, tasks int) int {
	kind, amount := kindOfLimit(l.Name), job.amountOf(l.Resource, f)
	switch {
	case kind.scope == eachNode:
		return amount / max(1, f.Nodes)
	case kind.timed:
		return amount * tasks * max(1, int(job.TimeLimit/time.Minute))
	case l.Resource == countOfNodes:
		return amount
	}
	return amount * tasks
}

// TasksAllowed is how many of a job's tasks may start on the same nodes, while other jobs have taken some of the limit.
func (l Limit) TasksAllowed(job *ForecastJob, f Footprint, taken int) int {
	one := l.Taken(job, f, 1)
	switch {
	case one > 0 && one > l.Max-taken:
		return 0
	case l.SharedBy == "" || l.Taken(job, f, 2) == one:
		return math.MaxInt
	}
	return (l.Max - taken) / one
}

// amountOf is more than a pending job has asked for, if it is to get whole nodes.
func (j *ForecastJob) amountOf(resource string, f Footprint) int {
	asked := parseTRES(j.TRES)
	cpus := max(asked["cpu"], f.Nodes*f.Load.CPUs)
	switch resource {
	case countOfJobs:
		return 1
	case countOfNodes:
		return max(asked[resource], f.Nodes)
	case "cpu":
		return cpus
	case "billing": // By default it is the number of CPUs.
		return asked[resource] * cpus / max(1, asked["cpu"])
	case "mem":
		return max(asked[resource], f.Nodes*f.Load.MemoryMiB)
	case "gres/gpu":
		return max(asked[resource], f.Nodes*f.Load.GPUs)
	}
	return asked[resource]
}

// parseTRES reads a list such as "cpu=2,mem=1.50G".
func parseTRES(list string) map[string]int {
	amounts := map[string]int{}
	for item := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(item, "=")
		amounts[name] = mebibytes(amount)
	}
	return amounts
}

// waitsForSharedLimit knows the reasons of a job that will start when another gives up its part of a limit.
func waitsForSharedLimit(reason string) bool {
	has := func(word string) bool { return strings.Contains(reason, word) }
	return slices.ContainsFunc([]string{"AssocGrp", "QOSGrp", "AssocMaxJobs", "PerUser", "PerAccount"}, has)
}
