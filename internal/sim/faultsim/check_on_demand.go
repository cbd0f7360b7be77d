package faultsim

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

// onDemandAfter is the default, and longestForOnDemand how long a job waits for that in a full pool.
const onDemandAfter, longestForOnDemand = 2, time.Hour

// noteLostRun runs before a job loses its nodes. One that a failed prolog sends back isn't the reclaim's.
func (w *world) noteLostRun(j *model.Job) {
	warned := func(n *model.Node) bool { return n.Slurmd != nil && w.checker.reclaiming[n.Slurmd.Instance] }
	broken := func(n *model.Node) bool { return n.Slurmd != nil && n.Slurmd.Defect == model.FailsProlog }
	if started(j) && slices.ContainsFunc(j.On, warned) && !slices.ContainsFunc(j.On, broken) {
		w.checker.lostRuns[j] = append(w.checker.lostRuns[j], w.clock.Now())
	}
}

// checkMarket finds a job that starts on spot once too often. A fault may lose a warning or the count, so it needs a calm run.
func (w *world) checkMarket(j *model.Job) {
	lost := w.checker.lostRuns[j]
	if j.State != slurm.JobRunning || len(lost) < onDemandAfter || w.admin.purchase != "spot-then-on-demand" {
		return
	}
	i := slices.IndexFunc(j.On, func(n *model.Node) bool {
		instance := w.ec2.Instance(n.Slurmd.Instance)
		return instance != nil && isSpot(instance)
	})
	w.count(ranOnDemand, i < 0)
	calm := w.undisturbedFor(w.clock.Since(lost[len(lost)-onDemandAfter]) + faultDelays)
	needsStatic := j.Nodes > w.admin.maxNodes-w.staticNodes()
	if i >= 0 && calm && !needsStatic && w.clock.Since(lost[len(lost)-1]) < longestForOnDemand {
		w.violate(jobsLeaveSpot, string(j.On[i].Name), "job %d started on spot on %s after %d reclaims", j.Number, j.On[i].Name, len(lost))
	}
}
