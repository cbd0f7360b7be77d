package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Exclude replaces a pending job's --exclude. It refuses a list that leaves
// the job too few nodes. Slurm would take that, and then hold the job.
func (s *Slurm) Exclude(_ context.Context, id lifecycle.JobID, nodes []lifecycle.NodeName) error {
	j := s.jobs[slurm.JobKey(id)]
	if s.away || j == nil || j.State != slurm.JobPending {
		_, err := answer(s, true)
		return err
	}
	p, next := s.partition(j.Partition), j.Request
	next.Exclude = hostlist.Compress(nodes)
	if !p.queueFor(next).feasible {
		return fmt.Errorf("job %s without %s: %w", id, next.Exclude, ErrNeverFits)
	}
	s.dequeue(j)
	j.Request = next
	if j.WantsNodes() {
		s.enqueue(j)
	}
	return nil
}

func (r Request) excluded() []lifecycle.NodeName {
	names, _ := hostlist.Expand(r.Exclude) // Like Slurm, take a list that can't be read for an empty one.
	return names
}

// countOf counts those of the line's nodes that are named.
func (l *nodeLine) countOf(names []lifecycle.NodeName) (count int) {
	if len(names) == 0 {
		return 0
	}
	for _, n := range l.nodes {
		if slices.Contains(names, n.Name) {
			count++
		}
	}
	return count
}

// dropIfEmpty also forgets a queue with an --exclude, because few jobs have the same.
func (p *partition) dropIfEmpty(q *queue) {
	if len(q.jobs) > 0 {
		return
	}
	if i := slices.Index(p.waiting, q); i >= 0 {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	if q.Exclude != "" {
		delete(p.queues, q.Request)
	}
}
