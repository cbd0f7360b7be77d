package agent

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/waits"
	"github.com/nodewake/nodewake/internal/slurm"
)

// WaitingSlurm is what the count of waiting jobs asks of the controller.
type WaitingSlurm interface {
	WaitingJobs(ctx context.Context, exact bool) ([]slurm.QueuedJob, error)
}

// counting is the last count of waiting jobs.
type counting struct {
	// waiting is unknown if the listing failed.
	waiting events.Waiting
	failed  bool
	// empty says that no job waited.
	empty bool
	// The jobs were last listed at listedAt, and the next time is after pause at the earliest.
	listedAt time.Time
	pause    time.Duration
}

// countWaiting lists the queue for a snapshot that is due. A slow listing is made less often, and
// the snapshots in between repeat its count. So do those that a command asks for out of turn.
func (a *agent) countWaiting(ctx context.Context, shown shownNodes) {
	c, began := &a.counting, a.host.Now()
	if a.troubles.slurm != nil {
		c.waiting, c.pause, c.empty = events.Waiting{}, 0, false
		return
	}
	if a.since(a.snapshotAt) < a.SnapshotEvery || a.since(c.listedAt) < c.pause {
		return
	}
	if c.empty && !a.listingIsStale(c.listedAt, still) {
		return
	}
	drafts := a.draftNotes(shown)
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	jobs, err := a.Slurm.WaitingJobs(ctx, anyObstacle(drafts))
	if err != nil && !c.failed {
		a.Log.Warn("the waiting jobs can't be counted", "error", err)
	}
	c.waiting, c.failed, c.empty = events.Waiting{}, err != nil, err == nil && len(jobs) == 0
	if err == nil {
		c.waiting = a.clusterFor(jobs, drafts, shown).Count(jobs)
	}
	c.listedAt, c.pause = a.host.Now(), max(a.SnapshotEvery/2, min(waitsRest*a.since(began), longestCountRest))
}

// anyObstacle says that it matters which nodes a job can use, which takes more calls to learn exactly.
func anyObstacle(drafts map[string]*draft) bool {
	for _, d := range drafts {
		for _, pool := range d.Pools {
			if pool.Limit.Cause != "" || pool.InBlock || len(d.Stalls) > 0 {
				return true
			}
		}
	}
	return false
}

func (a *agent) clusterFor(jobs []slurm.QueuedJob, drafts map[string]*draft, shown shownNodes) *waits.Cluster {
	members := map[string][]waits.Node{}
	for name, node := range shown {
		if line := a.config.Line(name); line != nil && len(jobs) > 0 {
			partition := a.Nodes[name].Partition
			members[partition] = append(members[partition], waits.Node{Name: name, Line: line, Shown: &node})
		}
	}
	var partitions []*waits.Partition
	for name, d := range drafts {
		partitions = append(partitions, waits.NewPartition(d.Note, members[name]))
	}
	return waits.NewCluster(partitions, storable(a.host.Now()))
}
