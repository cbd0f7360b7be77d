package reconfig

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// scene is what a change of config has to reckon with.
type scene struct {
	nodes   []slurm.Node
	tracked map[lifecycle.NodeName]events.NodeState
	states  map[string]slurm.PartitionState
	site    slurm.Site
	// The rest is read only while something is stale, or no file defines a partition.
	members      map[string][]lifecycle.NodeName
	reservations []slurm.Reservation
	jobs         []slurm.Claim
}

// stays has the stale nodes and the deleted partitions that can't change yet.
type stays struct {
	nodes      map[lifecycle.NodeName]*stay
	partitions map[string]*stay
}

// stay is what a node or a partition waits for: some thing, or else jobs.
type stay struct {
	thing string
	jobs  []lifecycle.JobID
	// open keeps a node in service.
	open bool
}

const (
	// jobsNamed is how many jobs a message names.
	jobsNamed = 5

	toBeOff = "release"
)

func (s *stay) add(jobs ...lifecycle.JobID) {
	for _, id := range jobs {
		if len(s.jobs) <= jobsNamed && !slices.Contains(s.jobs, id) {
			s.jobs = append(s.jobs, id)
		}
	}
}

func stayOf[K comparable](all map[K]*stay, key K) *stay {
	if all[key] == nil {
		all[key] = &stay{}
	}
	return all[key]
}

// judge finds what a restart with the wanted config would harm.
func (c change) judge(sc scene) stays {
	s := stays{map[lifecycle.NodeName]*stay{}, map[string]*stay{}}
	c.keepForJobs(s, sc)
	c.keepForUnfitJobs(s, sc)
	c.keepForSite(s, sc)
	for _, n := range sc.nodes {
		if c.stale[n.Name].reason == "" || s.nodes[n.Name] != nil {
			continue
		}
		if t := sc.tracked[n.Name]; t.Hold.By == events.HeldByAdmin && !t.Power.Released() {
			s.nodes[n.Name] = &stay{thing: "an admin's drain to end"}
		} else if !offAndClosed(n, t) {
			s.nodes[n.Name] = &stay{thing: toBeOff}
		}
	}
	for name := range s.nodes {
		if partition := c.stale[name].partition; c.isDeleted(partition) {
			stayOf(s.partitions, partition)
		}
	}
	return s
}

// offAndClosed says that a node has no instance and can get no job. Until the
// agent has looked at it, it may have a wake that only its comment tells of.
func offAndClosed(n slurm.Node, t events.NodeState) bool {
	return t.Power != "" && t.Wake == "" && !n.Busy() && n.Has(slurm.Drain, slurm.Down) &&
		n.Has(slurm.PoweredDown, slurm.PoweringDown) && !n.Has(slurm.PowerUp, slurm.PoweringUp)
}

func (c change) isDeleted(partition string) bool {
	for _, p := range c.deleted {
		if p.Name == partition {
			return true
		}
	}
	return false
}

// keepForJobs keeps what jobs name. Slurm ends a job, even a pending one, if any of that is gone.
func (c change) keepForJobs(s stays, sc scene) {
	pendingIn := map[string]*stay{}
	for _, job := range sc.jobs {
		for _, name := range slices.Concat(job.Nodes, job.Required) {
			// A node that only loses features is no loss to a job that names it.
			if c.stale[name].reason != "" {
				node := stayOf(s.nodes, name)
				node.add(job.ID)
				node.open = node.open || job.Pending
			}
		}
		for _, name := range job.Excluded {
			// Slurm 24.11 refuses every update of a job that excludes an unknown node, even its release.
			if c.stale[name].reason != "" && !c.want.defines(name) {
				stayOf(s.nodes, name).add(job.ID)
			}
		}
		for _, partition := range job.Partitions {
			if !c.isDeleted(partition) {
				continue
			}
			stayOf(s.partitions, partition).add(job.ID)
			if job.Pending {
				stayOf(pendingIn, partition).add(job.ID)
			}
		}
	}
	for name, n := range c.stale {
		if pending := pendingIn[n.partition]; pending != nil {
			s.keepOpen(name, pending.jobs)
		}
	}
}

func (s stays) keepOpen(name lifecycle.NodeName, jobs []lifecycle.JobID) {
	node := stayOf(s.nodes, name)
	node.add(jobs...)
	node.open = true
}

// keepForSite keeps what an admin has built on. slurmctld won't start if a
// partition lists a name that is gone, and it shrinks or drops a reservation.
func (c change) keepForSite(s stays, sc scene) {
	pin := func(name lifecycle.NodeName, thing string) {
		node := stayOf(s.nodes, name)
		node.thing, node.open = thing, true
	}
	nodeSets := map[string]bool{}
	for _, p := range c.policies {
		for _, pool := range p.Pools {
			nodeSets[p.NodeSet(pool)] = true
		}
	}
	for name, n := range c.stale {
		if by := sc.site.Names[n.nodeSet()]; by != "" && !nodeSets[n.nodeSet()] {
			pin(name, "an admin to take "+n.nodeSet()+" out of "+by+" in slurm.conf")
		} else if by := sc.site.Names[string(name)]; by != "" && !c.want.defines(name) {
			pin(name, "an admin to shorten the nodes of "+by+" in slurm.conf")
		}
	}
	for _, r := range sc.reservations {
		thing := "the end of reservation " + r.Name
		for _, name := range r.Nodes {
			if c.stale[name].reason != "" {
				pin(name, thing)
			}
		}
		if c.isDeleted(r.Partition) {
			stayOf(s.partitions, r.Partition).thing = thing
		}
	}
}

// closing says whether some node waits only to be drained or released, which takes moments.
func (s stays) closing() bool {
	for _, node := range s.nodes {
		if node.thing == toBeOff {
			return true
		}
	}
	return false
}

func (s stays) none() bool { return len(s.nodes)+len(s.partitions) == 0 }

// covers says that all which stays in other stays in s too.
func (s stays) covers(other stays) bool {
	for name := range other.nodes {
		if s.nodes[name] == nil {
			return false
		}
	}
	for name := range other.partitions {
		if s.partitions[name] == nil {
			return false
		}
	}
	return true
}

// retiring says why each node has to be off and closed.
func (c change) retiring(s stays) map[lifecycle.NodeName]string {
	reasons := map[lifecycle.NodeName]string{}
	for name, n := range c.stale {
		if node := s.nodes[name]; n.reason != "" && (node == nil || !node.open) {
			reasons[name] = n.reason
		}
	}
	return reasons
}
