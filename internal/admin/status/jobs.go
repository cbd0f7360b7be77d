package status

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// RunReader is the jobs' runs that the agent has stored.
type RunReader interface {
	Runs(ctx context.Context, since, until, now time.Time) iter.Seq2[jobrun.Run, error]
}

// Job is one that is on a node. The one that woke it has only its id, until its run is stored.
type Job struct {
	ID lifecycle.JobID `json:"id"`
	// User, Account and Name are users' text.
	User      string    `json:"user,omitempty"`
	Account   string    `json:"account,omitempty"`
	Name      string    `json:"name,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// CPUs, MemoryMiB and GPUs are what it holds of this node.
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memory_mib,omitempty"`
	GPUs      int `json:"gpus,omitempty"`
}

// occupancy is what Slurm last showed of a node that has jobs. It is fresher than the stored runs.
type occupancy struct {
	up bool
	// waker is the job that woke the node, while it has yet to start or may have no stored run yet.
	waker lifecycle.JobID
}

func occupancies(records []record.Node, now time.Time) map[lifecycle.NodeName]occupancy {
	const storedWithin = 2 * time.Minute
	all := map[lifecycle.NodeName]occupancy{}
	for i := range records {
		slurm := &records[i].Slurm
		if !slurm.Busy {
			continue
		}
		on := occupancy{up: slurm.Power != events.PoweringUp}
		isNew := slurm.Job.StartedAt.IsZero() || now.Sub(slurm.Job.StartedAt) < storedWithin
		onlyExpected := slurm.StandbyUse.WokenFor != "" && slurm.Job.AllocatedAt.IsZero() // Another job may have taken the node.
		if isNew && slurm.IdledSeconds == 0 && !onlyExpected {
			on.waker = slurm.Job.ID
		}
		all[records[i].Name] = on
	}
	return all
}

// ReadJobs adds each node's jobs. If they can't be read it records why, since the rest is useful without them.
func (s *Status) ReadJobs(ctx context.Context, store RunReader, now time.Time) {
	running := map[lifecycle.NodeName][]Job{}
	anyRuns := slices.ContainsFunc(s.Nodes, func(n Node) bool { return s.occupancies[n.Name].up })
	if anyRuns {
		var err error
		if running, err = readRunning(ctx, store, now); err != nil {
			s.JobsError = err.Error()
			return
		}
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		n.Jobs = []Job{}
		on := s.occupancies[n.Name]
		for _, job := range running[n.Name] {
			// A run from before the launch was on an earlier instance, and its end went unreported.
			if on.up && !job.StartedAt.Before(n.LaunchedAt.Truncate(time.Second)) {
				n.Jobs = append(n.Jobs, job)
			}
		}
		if len(n.Jobs) == 0 && on.waker != "" {
			n.Jobs = append(n.Jobs, Job{ID: on.waker})
		}
		slices.SortFunc(n.Jobs, func(a, b Job) int {
			return cmp.Or(a.StartedAt.Compare(b.StartedAt), len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID))
		})
	}
}

func readRunning(ctx context.Context, store RunReader, now time.Time) (map[lifecycle.NodeName][]Job, error) {
	running := map[lifecycle.NodeName][]Job{}
	for run, err := range store.Runs(ctx, now, time.Time{}, now) {
		if err != nil {
			return nil, err
		}
		if !run.Running() {
			continue
		}
		for _, a := range run.Nodes {
			running[a.Node] = append(running[a.Node], Job{
				ID: run.Job, User: run.User, Account: run.Account, Name: run.Name, StartedAt: run.Start.UTC(),
				CPUs: a.Held.CPUs, MemoryMiB: a.Held.MemoryMiB, GPUs: a.Held.GPUs,
			})
		}
	}
	return running, nil
}
