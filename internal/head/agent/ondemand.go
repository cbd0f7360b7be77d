package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/policy"
)

// steering is the agent's state for keeping jobs off spot nodes, besides the tallies that it stores.
type steering struct {
	placement.Steering
	// standings are those of the nodes at readAt.
	standings []placement.Standing
	readAt    time.Time
	// unfinished says that the last turn left some updates to the next.
	unfinished bool
}

// steer keeps the jobs that have reached on_demand_after off spot nodes. It runs after the reading of nodes and
// before that of their jobs. So a job is either kept off a node that has just woken, or counts in its first report.
func (a *agent) steer(ctx context.Context, shown shownNodes, next nodeMap) error {
	if len(a.Tallies) == 0 {
		a.steering = steering{}
		return nil
	}
	returning := a.steeredJobIsReturning()
	waiting := len(a.steering.Ready) > 0
	if !returning && !waiting && a.since(a.steering.readAt) < readTalliedEvery {
		return nil
	}
	nodes := a.placementNodes(shown, next)
	standings := placement.Standings(nodes)
	changed := a.steering.unfinished || !slices.Equal(standings, a.steering.standings)
	if !returning && !changed && a.since(a.steering.readAt) < readSteeredEvery {
		return nil
	}
	requests, err := a.Slurm.Requests(ctx, slices.Sorted(maps.Keys(a.Tallies)))
	if err != nil {
		clear(a.steering.Ready)
		a.steering.readAt = time.Time{}
		return err
	}
	a.Tallies.Forget(requests, a.isReclaimed)
	requests = slices.DeleteFunc(requests, func(r slurm.Request) bool { return !a.mayNeedOnDemand(r.Leader()) && a.Tallies[r.Key].Added == "" })
	a.steering = steering{Steering: a.Tallies.Steer(a.host.Now(), nodes, requests), standings: standings, readAt: a.host.Now()}
	return a.exclude(ctx)
}

// exclude leaves a job to Slurm if the update is refused. The next reading tries again.
func (a *agent) exclude(ctx context.Context) error {
	if err := a.saveIfPossible(); err != nil {
		return err
	}
	for i, update := range a.steering.Updates {
		if i >= jobsPerTurn {
			a.steering.Ready[update.Job.Leader()], a.steering.unfinished = false, true
			continue
		}
		log := a.Log.With("job", update.Job.ID, "reclaims", a.Tallies[update.Job.Leader()].Reclaims)
		log.Info("excluding nodes", "count", len(update.Nodes), "reason", update.Reason)
		if err := a.Slurm.Exclude(ctx, update.Job.ID, update.Nodes); err != nil {
			log.Warn("Slurm refused to change the job's excluded nodes", "error", err)
		}
	}
	return nil
}

func (a *agent) steeredJobIsReturning() bool {
	for key := range a.Tallies {
		_, evicted := a.Evicted[key]
		if (evicted || a.isReclaimed(key)) && a.mayNeedOnDemand(key) {
			return true
		}
	}
	return false
}

func (a *agent) isReclaimed(key slurm.JobKey) bool {
	_, found := a.Reclaimed[key]
	return found
}

// mayNeedOnDemand says that a job has reached the on_demand_after of some pool.
func (a *agent) mayNeedOnDemand(leader slurm.JobKey) bool {
	reclaims := a.Tallies[leader].Reclaims
	for _, p := range a.partitions {
		if slices.ContainsFunc(p.Policy.Pools, func(pool policy.Pool) bool { return pool.WantsOnDemand(reclaims) }) {
			return true
		}
	}
	return false
}

// mayStart says that a requeued job's delay may be lifted, because no spot node that it should avoid can take it.
func (a *agent) mayStart(leader slurm.JobKey) bool {
	return !a.mayNeedOnDemand(leader) || a.steering.Ready[leader]
}
