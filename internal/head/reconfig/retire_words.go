package reconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// lingering says what of the change is left, and what it waits for. It is
// empty only if nothing is, because the cloud then forgets the former pools.
func (c change) lingering(s stays) string {
	type clause struct{ nodeSet, cause string }
	var order []clause
	numbers := map[clause][]int{}
	told := map[string]bool{}
	for _, name := range c.have.names {
		n, stale := c.stale[name]
		if !stale {
			continue
		}
		k := clause{n.nodeSet(), s.nodes[name].cause()}
		if numbers[k] == nil {
			order = append(order, k)
		}
		numbers[k], told[n.partition] = append(numbers[k], n.number), true
	}
	// The nodes that hold up the others come first.
	last := func(k clause) int { return strings.Count(k.cause, nextRestart) }
	slices.SortStableFunc(order, func(a, b clause) int { return last(a) - last(b) })

	var clauses []string
	for _, p := range c.deleted {
		if stay := s.partitions[p.Name]; !told[p.Name] || stay != nil && stay.thing != "" {
			clauses = append(clauses, "partition "+p.Name+" waits for "+stay.cause())
		}
	}
	for _, k := range order {
		subject := slurmconf.NodeRange(k.nodeSet, slices.Sorted(slices.Values(numbers[k]))) + " wait"
		if len(numbers[k]) == 1 {
			subject = fmt.Sprintf("%s-%d waits", k.nodeSet, numbers[k][0])
		}
		clauses = append(clauses, fmt.Sprintf("%.300s for %s", subject, k.cause))
	}
	const most = 8
	if len(clauses) > most {
		clauses = append(clauses[:most], fmt.Sprintf("and %d more groups of nodes", len(clauses)-most))
	}
	return strings.Join(clauses, "; ")
}

const nextRestart = "the next restart of slurmctld"

func (s *stay) cause() string {
	if s == nil {
		return nextRestart
	}
	if s.thing != "" || len(s.jobs) == 0 {
		return cmp.Or(s.thing, nextRestart)
	}
	ids := make([]string, min(len(s.jobs), jobsNamed))
	for i := range ids {
		ids[i] = string(s.jobs[i])
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	switch list := strings.Join(ids, ", "); {
	case len(s.jobs) == 1:
		return "job " + list
	case len(s.jobs) > jobsNamed:
		return "jobs " + list + " and others"
	default:
		return "jobs " + list
	}
}
