package model

// JobsPerNode says how many jobs of a request an empty node holds, for each pool whose nodes can take one.
func (s *Slurm) JobsPerNode(r Request) map[string]int {
	p := s.partition(r.Partition)
	if p == nil {
		return nil
	}
	q, byPool := p.queueFor(r), map[string]int{}
	for _, line := range q.lines {
		jobs := 1
		shared := !r.Exclusive && !p.exclusive
		for shared && line.size.fits(Resources{}.plus(q.need, jobs+1)) {
			jobs++
		}
		byPool[line.nodes[0].Pool] = jobs
	}
	return byPool
}
