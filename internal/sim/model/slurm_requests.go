package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Requests lists those of the jobs that haven't ended.
func (s *Slurm) Requests(_ context.Context, keys []slurm.JobKey) ([]slurm.Request, error) {
	var requests []slurm.Request
	for _, key := range keys {
		if j := s.jobs[key]; j != nil && !j.Ended() {
			requests = append(requests, s.request(j))
		}
	}
	return answer(s, requests)
}

// BlockedRequests lists the first pending job of each kind.
func (s *Slurm) BlockedRequests(context.Context) ([]slurm.Request, error) {
	var requests []slurm.Request
	for _, p := range s.partitions {
		for _, q := range p.waiting {
			requests = append(requests, s.request(q.jobs[0]))
		}
	}
	return answer(s, requests)
}

// request has no priority, because jobs here always keep their order of submission.
func (s *Slurm) request(j *Job) slurm.Request {
	p := s.partition(j.Partition)
	r := slurm.Request{Key: j.key, Partitions: []string{j.Partition}, EligibleAt: j.eligibleAt(), Priority: 1, Needs: slurm.Needs{
		MinNodes: j.Nodes, MaxNodes: j.Nodes, CPUs: j.Nodes * j.CPUs, CPUsPerNode: j.CPUs, CPUsPerTask: 1,
		MemoryPerNode: j.MemoryMiB, GPUs: j.Nodes * j.GPUs, GPUsPerNode: j.GPUs, Constraint: j.Constraint,
	}}
	r.ID, r.State, r.Restarts, r.Comments.Admin = lifecycle.JobID(j.key), j.State, j.Restarts, j.AdminComment
	r.Excluded = j.excluded()
	if j.State == slurm.JobPending {
		r.Prefer = j.prefer
	}
	if p != nil {
		r.Needs.MemoryPerNode, r.Needs.MayGetWholeNodes = cmp.Or(j.MemoryMiB, j.CPUs*p.memoryPerCPU), j.Exclusive || p.exclusive
	}
	for _, n := range j.On {
		r.GivenCPUs += j.Held(n).CPUs
	}
	return r
}

// HasAlternatives is false, because a job here has one partition and no preference of its own.
func (s *Slurm) HasAlternatives(context.Context, slurm.Request) (bool, error) {
	return answer(s, false)
}

// Reenter gives a requeued job a preference.
func (s *Slurm) Reenter(_ context.Context, id lifecycle.JobID, r slurm.Reentry) error {
	if j := s.jobs[slurm.JobKey(id)]; j != nil && !s.away {
		j.prefer = cmp.Or(r.Prefer, j.prefer)
		if r.ClearPrefer {
			j.prefer = ""
		}
		if !r.NotBefore.IsZero() && j.delayed {
			s.delay(j, r.NotBefore)
		}
	}
	_, err := answer(s, true)
	return err
}

// placePreferred gives a job the nodes that it prefers, if they are free. Unlike
// Slurm, it looks only as the job's requeue delay ends.
func (s *Slurm) placePreferred(j *Job) (placed bool) {
	p, preferred := s.partition(j.Partition), j.Request
	if j.prefer == "" || !slices.Contains([]slurm.PartitionState{slurm.PartitionUp, slurm.PartitionDrain}, p.state) {
		return false
	}
	preferred.Constraint = j.prefer
	q := p.queueFor(preferred)
	nodes := q.pick(p.exclusive)
	if nodes != nil {
		s.allocate(j, q.need, nodes)
	}
	return nodes != nil
}
