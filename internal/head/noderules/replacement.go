package noderules

import (
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
)

// replacement is how a node's jobs would run in cheaper pools.
type replacement struct {
	of *PricedPool
	// filled has, for each of of.cheaper, how many of its nodes they would fill.
	filled []float64
	// cramped says that a job has more nodes than its cheaper pool has spare.
	cramped bool
}

// replacement puts each job where Slurm would if the node were closed: in the cheapest pool that fits it and has a spare node.
func (n *Node) replacement(pool *PricedPool, jobs []slurm.Demand) (r replacement, possible bool) {
	r = replacement{of: pool, filled: make([]float64, len(pool.cheaper))}
	for j := range jobs {
		job := &jobs[j]
		i := n.cheapestFor(pool, job)
		if i < 0 {
			return r, false
		}
		r.filled[i] += pool.cheaper[i].nodesFor(fit.LoadOf(&job.Needs, job.Needs.MinNodes))
		r.cramped = r.cramped || !pool.cheaper[i].hasSpareFor(job)
	}
	return r, true
}

// cheapestFor indexes the cheaper pools. It prefers one that has spare nodes, and is -1 if the job can use none.
func (n *Node) cheapestFor(pool *PricedPool, job *slurm.Demand) int {
	if job.InReservation || slices.Contains(job.Required, n.Node) || !slices.Contains(job.Partitions, n.Partition) {
		return -1
	}
	found := -1
	for i, other := range pool.cheaper {
		switch {
		case !fits(other.line, &job.Needs):
		case other.hasSpareFor(job):
			return i
		case found < 0:
			found = i
		}
	}
	return found
}

func (p *PricedPool) hasSpareFor(job *slurm.Demand) bool { return p.Spare >= job.Needs.MinNodes }

func (r replacement) savesMoney() bool {
	var used, whole float64
	for i, other := range r.of.cheaper {
		used, whole = used+r.filled[i]*other.price, whole+math.Ceil(r.filled[i])*other.price
	}
	return used <= r.of.limit(underusedShare) && whole <= r.of.limit(worthwhileShare)
}

func (r replacement) hasRoom() bool {
	for i, other := range r.of.cheaper {
		if r.filled[i] > float64(other.Spare) {
			return false
		}
	}
	return !r.cramped
}
