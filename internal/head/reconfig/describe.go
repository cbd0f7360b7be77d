package reconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A message names at most so many jobs for a node, and so many groups of nodes.
const jobsNamed, groupsNamed = 5, 8

func (c change) describeStale(n staleNode) string {
	if n.reason != maxNodesLowered {
		return string(n.reason)
	}
	pool, _ := c.policies[indexOf(c.policies, n.Partition)].Pool(n.Pool)
	return fmt.Sprintf("%s to %d", n.reason, pool.MaxNodes)
}

// describe completes "... waits for". nodeSet is that of the node that waits.
func (w wait) describe(nodeSet string) string {
	switch w.reason {
	case forJobs:
		return describeJobs(w.jobs)
	case forRelease:
		return "release"
	case forAdminsDrain:
		return "an admin's drain to end"
	case forReservation:
		return "the end of reservation " + w.by
	case forSiteToDropNode:
		return "an admin to shorten the nodes of " + w.by + " in slurm.conf"
	case forSiteToDropNodeSet:
		return "an admin to take " + nodeSet + " out of " + w.by + " in slurm.conf"
	case forNextRestart:
	}
	return "the next restart of slurmctld"
}

func describeJobs(jobs []lifecycle.JobID) string {
	ids := make([]string, min(len(jobs), jobsNamed))
	for i := range ids {
		ids[i] = string(jobs[i])
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	list := strings.Join(ids, ", ")
	if len(jobs) > jobsNamed {
		list += " and others"
	}
	if len(jobs) == 1 {
		return "job " + list
	}
	return "jobs " + list
}

// describe says what is left of the change, and what it waits for. It must be empty
// only if nothing is left, because the cloud then forgets the former pools.
func (c change) describe(w waits) string {
	type group struct{ nodeSet, waitsFor string }
	var blocking, free []group // The nodes that block the change come first.
	numbers := map[group][]int{}
	hasNodes := map[string]bool{}
	for _, name := range c.have.Names {
		n, stale := c.stale[name]
		if !stale {
			continue
		}
		node, set := cmp.Or(w.nodes[name], &wait{}), nodeSet(n.Origin)
		g := group{set, node.describe(set)}
		switch {
		case numbers[g] != nil:
		case node.reason == forNextRestart:
			free = append(free, g)
		default:
			blocking = append(blocking, g)
		}
		numbers[g], hasNodes[n.Partition] = append(numbers[g], name.Index()), true
	}

	var clauses []string
	for _, p := range c.deleted {
		if partition := cmp.Or(w.partitions[p.Name], &wait{}); !hasNodes[p.Name] || partition.reason == forReservation {
			clauses = append(clauses, "partition "+p.Name+" waits for "+partition.describe(""))
		}
	}
	for _, g := range slices.Concat(blocking, free) {
		subject := slurmconf.NodeRange(g.nodeSet, numbers[g]) + " wait"
		if len(numbers[g]) == 1 {
			subject = fmt.Sprintf("%s-%d waits", g.nodeSet, numbers[g][0])
		}
		clauses = append(clauses, fmt.Sprintf("%.300s for %s", subject, g.waitsFor))
	}
	if len(clauses) > groupsNamed {
		clauses = append(clauses[:groupsNamed], fmt.Sprintf("and %d more groups of nodes", len(clauses)-groupsNamed))
	}
	return strings.Join(clauses, "; ")
}
