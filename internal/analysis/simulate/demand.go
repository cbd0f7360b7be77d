package simulate

import (
	"cmp"
	"math"
	"slices"
)

// Demand is what a history's jobs could ask of one pool, whichever pools a replay gives them.
type Demand struct {
	// Jobs counts the jobs that fit the pool's nodes.
	Jobs int
	// Nodes is enough for all of those to start as they arrive, unless they pack very badly. It ignores max_nodes.
	Nodes int
	// OneNodeJobs is the most jobs of one node each that would run at once.
	OneNodeJobs int
}

// Demands has an entry for each pool of each policy, in their order.
func Demands(in Input) ([][]Demand, error) {
	placed, err := place(in)
	if err != nil {
		return nil, err
	}
	fits := make([]map[string]int, len(placed.requests))
	for i, to := range placed.requests {
		if to.skip == "" {
			fits[i] = placed.slurm.JobsPerNode(to.request)
		}
	}
	edges := jobEdges(in)
	demands := make([][]Demand, len(in.Policies))
	for i, p := range in.Policies {
		for _, pool := range p.Pools {
			perNode := make([]int, len(fits))
			for request, to := range placed.requests {
				if to.partition == i {
					perNode[request] = fits[request][pool.Name]
				}
			}
			demands[i] = append(demands[i], demandOf(edges, placed.requests, perNode))
		}
	}
	return demands, nil
}

// edge is the start of a job that doesn't wait, with a sign of 1, or its end, with -1.
type edge struct {
	atMilli       int64
	request, sign int32
}

func jobEdges(in Input) []edge {
	edges := make([]edge, 0, 2*len(in.History.Jobs))
	for _, job := range in.History.Jobs {
		request, end := int32(job.Request), job.ArrivalMilli+max(1, job.Length.Milliseconds())
		edges = append(edges, edge{job.ArrivalMilli, request, 1}, edge{end, request, -1})
	}
	// A job that arrives as another ends may not get that job's node, so starts come first.
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.atMilli, b.atMilli), cmp.Compare(b.sign, a.sign)) })
	return edges
}

// demandOf takes how many jobs of each request a node holds, which is 0 for those that don't fit.
func demandOf(edges []edge, requests []destination, perNode []int) (d Demand) {
	// Jobs of unlike sizes leave gaps on their nodes.
	const allowanceForGaps = 1.25
	var alone, mostAlone, oneNodeJobs int
	var packed, mostPacked float64
	for _, e := range edges {
		if perNode[e.request] == 0 {
			continue
		}
		nodes := int(e.sign) * requests[e.request].request.Nodes
		alone, packed = alone+nodes, packed+float64(nodes)/float64(perNode[e.request])
		if requests[e.request].request.Nodes == 1 {
			oneNodeJobs += int(e.sign)
			d.OneNodeJobs = max(d.OneNodeJobs, oneNodeJobs)
		}
		if e.sign > 0 {
			d.Jobs++
			mostAlone, mostPacked = max(mostAlone, alone), max(mostPacked, packed)
			d.Nodes = max(d.Nodes, nodes)
		}
	}
	d.Nodes = max(d.Nodes, min(mostAlone, int(math.Ceil(mostPacked*allowanceForGaps))))
	return d
}
