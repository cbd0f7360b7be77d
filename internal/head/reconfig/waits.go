package reconfig

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// survey is one reading of what a restart could harm.
type survey struct {
	nodes  []slurm.Node
	known  func(lifecycle.NodeName) events.NodeState
	states partitionStates
	site   slurm.Site
	// The rest is read only if a change is pending, or Slurm has a partition that no file defines.
	members      map[string][]lifecycle.NodeName
	reservations []slurm.Reservation
	jobs         []slurm.Claim
}

// waits has the stale nodes and the deleted partitions that can't change yet.
type waits struct {
	nodes      map[lifecycle.NodeName]*wait
	partitions map[string]*wait
}

// wait is why one node or partition can't change yet.
type wait struct {
	reason waitReason
	// jobs has at most one more than a message names.
	jobs []lifecycle.JobID
	// by is the reservation, or the site's partition or NodeSet, that names the node.
	by string
	// open keeps a node in service meanwhile.
	open bool
}

// waitReason is what a node or a partition waits for. describe.go has the words.
type waitReason int

const (
	forNextRestart waitReason = iota
	forJobs
	forRelease
	forAdminsDrain
	forReservation
	// forSiteToDropNode and forSiteToDropNodeSet: a Nodes= in the site's lines names the node, or its pool's NodeSet.
	forSiteToDropNode
	forSiteToDropNodeSet
)

func (w *wait) addJobs(jobs ...lifecycle.JobID) {
	w.reason = forJobs
	for _, id := range jobs {
		if len(w.jobs) <= jobsNamed && !slices.Contains(w.jobs, id) {
			w.jobs = append(w.jobs, id)
		}
	}
}

// waitOf returns a key's wait, which it adds if there is none.
func waitOf[K comparable](all map[K]*wait, key K) *wait {
	if all[key] == nil {
		all[key] = &wait{}
	}
	return all[key]
}

// waits finds what a restart with the wanted config would harm.
func (c change) waits(sv survey) waits {
	w := waits{map[lifecycle.NodeName]*wait{}, map[string]*wait{}}
	c.waitForJobs(w, sv.jobs)
	c.waitForDeletedPartitionsJobs(w, sv.jobs)
	c.waitForUnfitJobs(w, sv)
	c.waitForSite(w, sv.site) // These two come after the jobs, so that a message names them instead.
	c.waitForReservations(w, sv.reservations)
	for _, n := range sv.nodes {
		if !c.stale[n.Name].mustBeOff() || w.nodes[n.Name] != nil {
			continue
		}
		if known := sv.known(n.Name); known.Hold.By == events.HeldByAdmin && !known.Power.Released() {
			w.nodes[n.Name] = &wait{reason: forAdminsDrain}
		} else if !offAndClosed(n, known) {
			w.nodes[n.Name] = &wait{reason: forRelease}
		}
	}
	for name := range w.nodes {
		if partition := c.stale[name].Partition; c.isDeleted(partition) {
			waitOf(w.partitions, partition)
		}
	}
	return w
}

// offAndClosed says that a node has no instance and can get no job. A node that the
// agent hasn't read yet doesn't count, because its comment may name a wake.
func offAndClosed(n slurm.Node, known events.NodeState) bool {
	return known.Power != "" && known.Wake == "" && !n.Busy() && n.Has(slurm.Drain, slurm.Down) &&
		n.Has(slurm.PoweredDown, slurm.PoweringDown) && !n.Has(slurm.PowerUp, slurm.PoweringUp)
}

// waitForJobs keeps the nodes that jobs run on or name. Slurm ends a job, even a pending one, if such a node is gone.
func (c change) waitForJobs(w waits, jobs []slurm.Claim) {
	for _, job := range jobs {
		for _, name := range slices.Concat(job.Nodes, job.Required) {
			if c.stale[name].mustBeOff() {
				node := waitOf(w.nodes, name)
				node.addJobs(job.ID)
				node.open = node.open || job.Pending
			}
		}
		for _, name := range job.Excluded {
			// Slurm 24.11 refuses every update of a job that excludes an unknown node, even `scontrol release`.
			if c.stale[name].mustBeOff() && !c.want.HasNode(name) {
				waitOf(w.nodes, name).addJobs(job.ID)
			}
		}
	}
}

// waitForDeletedPartitionsJobs keeps a deleted partition while a job names it, and keeps its nodes open while a job is pending there.
func (c change) waitForDeletedPartitionsJobs(w waits, jobs []slurm.Claim) {
	pendingIn := map[string]*wait{}
	for _, job := range jobs {
		for _, partition := range job.Partitions {
			if !c.isDeleted(partition) {
				continue
			}
			waitOf(w.partitions, partition).addJobs(job.ID)
			if job.Pending {
				waitOf(pendingIn, partition).addJobs(job.ID)
			}
		}
	}
	for name, n := range c.stale {
		if pending := pendingIn[n.Partition]; pending != nil {
			w.keepOpen(name, pending.jobs...)
		}
	}
}

func (w waits) keepOpen(name lifecycle.NodeName, jobs ...lifecycle.JobID) {
	node := waitOf(w.nodes, name)
	node.addJobs(jobs...)
	node.open = true
}

// waitForSite keeps the nodes that the site's lines name. slurmctld won't start if a Nodes= has an undefined name.
func (c change) waitForSite(w waits, site slurm.Site) {
	wantedSets := map[string]bool{}
	for _, p := range c.policies {
		for _, pool := range p.Pools {
			wantedSets[p.NodeSet(pool)] = true
		}
	}
	for name, n := range c.stale {
		set := nodeSet(n.Origin)
		if by := site.Names[set]; by != "" && !wantedSets[set] {
			w.nodes[name] = &wait{reason: forSiteToDropNodeSet, by: by, open: true}
		} else if by := site.Names[string(name)]; by != "" && !c.want.HasNode(name) {
			w.nodes[name] = &wait{reason: forSiteToDropNode, by: by, open: true}
		}
	}
}

// waitForReservations keeps what a reservation names. slurmctld would shrink or drop the reservation.
func (c change) waitForReservations(w waits, reservations []slurm.Reservation) {
	for _, r := range reservations {
		if r.IsGuard() {
			continue // The agent makes it anew for the nodes that are left.
		}
		for _, name := range r.Nodes {
			if c.stale[name].mustBeOff() {
				w.nodes[name] = &wait{reason: forReservation, by: r.Name, open: true}
			}
		}
		if c.isDeleted(r.Partition) {
			w.partitions[r.Partition] = &wait{reason: forReservation, by: r.Name}
		}
	}
}

// anyForRelease says whether some node waits only to be drained or released, which takes seconds.
func (w waits) anyForRelease() bool {
	for _, node := range w.nodes {
		if node.reason == forRelease {
			return true
		}
	}
	return false
}

func (w waits) none() bool { return len(w.nodes)+len(w.partitions) == 0 }

// covers says whether everything that waits in other also waits in w.
func (w waits) covers(other waits) bool {
	return hasKeys(w.nodes, other.nodes) && hasKeys(w.partitions, other.partitions)
}

func hasKeys[K comparable](all, some map[K]*wait) bool {
	for key := range some {
		if all[key] == nil {
			return false
		}
	}
	return true
}

// retiring lists the nodes that have to be off and closed now, each with the reason that sinfo will show.
func (c change) retiring(w waits) map[lifecycle.NodeName]string {
	reasons := map[lifecycle.NodeName]string{}
	for name, n := range c.stale {
		staysOpen := w.nodes[name] != nil && w.nodes[name].open
		if n.mustBeOff() && !staysOpen {
			reasons[name] = c.describeStale(n)
		}
	}
	return reasons
}
