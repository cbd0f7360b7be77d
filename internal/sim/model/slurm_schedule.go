package model

import (
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// queue has the pending jobs of one request, oldest first. Jobs start in the
// order of their submission, but a job that has to wait blocks only its own queue.
type queue struct {
	Request
	need Resources
	// lines are the node lines that could fit the job, lightest first.
	lines    []*nodeLine
	excluded []lifecycle.NodeName
	feasible bool
	jobs     []*Job
	// blocked is set while only a freed node can make room for its first job.
	blocked bool
	// failedIn is the last pass in which that job didn't fit.
	failedIn int
}

func (p *partition) queueFor(r Request) *queue {
	if q := p.queues[r]; q != nil {
		return q
	}
	q := &queue{Request: r, need: r.Resources, excluded: r.excluded()}
	if r.MemoryMiB == 0 {
		q.need.MemoryMiB = r.CPUs * p.memoryPerCPU
	}
	count := 0
	for _, line := range p.lines {
		if line.size.fits(q.need) && line.meets(r.Constraint) {
			q.lines, count = append(q.lines, line), count+len(line.nodes)-line.countOf(q.excluded)
		}
	}
	q.feasible, p.queues[r] = count >= r.Nodes, q
	return q
}

func (s *Slurm) enqueue(j *Job) {
	p := s.partition(j.Partition)
	q := p.queueFor(j.Request)
	if len(q.jobs) == 0 {
		q.blocked, p.waiting = false, append(p.waiting, q)
	}
	i, _ := slices.BinarySearchFunc(q.jobs, j, byNumber)
	q.jobs = slices.Insert(q.jobs, i, j)
	if !q.blocked {
		s.scheduleSoon()
	}
}

func (s *Slurm) dequeue(j *Job) {
	p := s.partition(j.Partition)
	q := p.queueFor(j.Request)
	q.jobs = slices.DeleteFunc(q.jobs, func(other *Job) bool { return other == j })
	p.dropIfEmpty(q)
}

func byNumber(a, b *Job) int { return a.Number - b.Number }

// offer tells the scheduler what a node has for a new job.
func (s *Slurm) offer(n *Node) {
	var awake, asleep Resources
	switch {
	case !n.available, n.completing > 0:
	case n.Has(PoweredDown) && !n.allocated():
		asleep = n.Free
	default:
		awake = n.Free
	}
	line, p := n.line, n.line.partition
	grewAwake, grewAsleep := line.awake.set(n.index, awake), line.asleep.set(n.index, asleep)
	if (grewAwake || grewAsleep) && len(p.waiting) > 0 {
		p.freed = append(p.freed, n)
		s.scheduleSoon()
	}
}

func (s *Slurm) scheduleSoon() {
	if s.schedulerDue {
		return
	}
	s.schedulerDue = true
	s.later(0, func() {
		for _, p := range s.partitions {
			if p.state == slurm.PartitionUp || p.state == slurm.PartitionDrain {
				s.schedule(p)
			}
		}
		s.schedulerDue = false
	})
}

func (s *Slurm) schedule(p *partition) {
	const fewFreed = 8
	p.passes++
	if len(p.freed) > fewFreed {
		for _, q := range p.waiting {
			q.blocked = false
		}
		p.freed = p.freed[:0]
	}
	for q := p.nextQueue(); q != nil; q = p.nextQueue() {
		nodes := q.pick(p.exclusive)
		if nodes == nil {
			q.blocked, q.failedIn = true, p.passes
			continue
		}
		j := q.jobs[0]
		q.jobs[0], q.jobs = nil, q.jobs[1:]
		p.dropIfEmpty(q)
		s.allocate(j, q.need, nodes)
	}
	p.freed = p.freed[:0]
}

// nextQueue returns the queue of the oldest job that may fit now.
func (p *partition) nextQueue() (next *queue) {
	for _, q := range p.waiting {
		if q.failedIn == p.passes || (next != nil && next.jobs[0].Number < q.jobs[0].Number) {
			continue
		}
		if !q.blocked || slices.ContainsFunc(p.freed, func(n *Node) bool { return n.Free.fits(q.need) }) {
			next = q
		}
	}
	return next
}

// pick prefers a node that is up or booting to any sleeping one, then the
// lightest, and then the first.
func (q *queue) pick(exclusive bool) (nodes []*Node) {
	for _, sleeping := range [...]bool{false, true} {
		for _, line := range q.lines {
			rooms, need := line.awake, q.need
			if sleeping {
				rooms = line.asleep
			}
			if exclusive || q.Exclusive {
				need = line.size
			}
			for i := rooms.find(need, 0); i >= 0; i = rooms.find(need, i+1) {
				if slices.Contains(q.excluded, line.nodes[i].Name) || line.nodes[i].Reservation() != q.Reservation {
					continue
				}
				nodes = append(nodes, line.nodes[i])
				if len(nodes) == q.Nodes {
					return nodes
				}
			}
		}
	}
	return nil
}
