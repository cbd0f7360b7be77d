package placement

import (
	"maps"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Tally is what the agent stores about a job that has been reclaimed, until it ends.
type Tally struct {
	// Reclaims is kept under the leader of a heterogeneous job.
	Reclaims int `json:"reclaims,omitempty"`
	// Added is the list of the nodes that we have put in the job's --exclude, or are about to. The others are its owner's.
	Added string `json:"added,omitempty"`
}

// Tallies has them by the key of each job, array task or component.
type Tallies map[slurm.JobKey]Tally

// Count notes that a job has lost a run to a reclaim.
func (ts Tallies) Count(leader slurm.JobKey) {
	t := ts[leader]
	t.Reclaims++
	ts[leader] = t
}

// Forget drops the jobs that have ended. requests has those that haven't, and mayReturn finds one that we could yet revive.
func (ts Tallies) Forget(requests []slurm.Request, mayReturn func(slurm.JobKey) bool) {
	listed := map[slurm.JobKey]bool{}
	for _, r := range requests {
		listed[r.Key], listed[r.Leader()] = true, true
	}
	maps.DeleteFunc(ts, func(key slurm.JobKey, _ Tally) bool { return !listed[key] && !mayReturn(key) })
}

// Waiting has the most reclaims that a job which waits for each node has had.
type Waiting map[lifecycle.NodeName]int

// Waiting adds a reading of jobs to the Wakes of the latest Steering.
func (ts Tallies) Waiting(wakes Waiting, jobs []slurm.Job) Waiting {
	if len(ts) == 0 {
		return nil
	}
	most := Waiting{}
	maps.Copy(most, wakes)
	for _, job := range jobs {
		if job.State != slurm.JobConfiguring {
			continue
		}
		for _, name := range job.Nodes {
			most[name] = max(most[name], ts[job.Leader()].Reclaims)
		}
	}
	return most
}

// Apply sets what a node's report says of reclaims, by which the cloud launches it on-demand.
func (w Waiting) Apply(n *noderules.Node) {
	if n.Power == events.PoweringUp {
		n.Reclaims = w[n.Node]
	}
}
