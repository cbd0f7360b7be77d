package faultsim

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

// requeuedWithin is how long a job may show as running on an instance that has gone.
const requeuedWithin = 10 * time.Second

// watchJobsOn runs as an instance is about to go. With no fault in the way, its jobs have to leave it at once.
func (w *world) watchJobsOn(i *model.Instance) {
	n := w.nodeOn(i.ID)
	if n == nil || i.Alive() {
		return
	}
	slurmd, drained := n.Slurmd, w.checker.drains[n] != nil
	w.count(lostUnderDrain, drained && w.working(n))
	w.clock.After(requeuedWithin, func() {
		stranded := n.Slurmd == slurmd && slices.ContainsFunc(n.Jobs, func(j *model.Job) bool { return j.State == slurm.JobRunning })
		if stranded && w.undisturbedFor(requeuedWithin) && w.checker.slurmStartedAt.Before(w.clock.Now().Add(-requeuedWithin)) && !w.slurm.Away() {
			w.violate(jobsMoveOn, string(n.Name), "a job still runs on %s, %s after %s went", n.Name, requeuedWithin, i.ID)
		}
	})
}

// checkRelease runs as the agent powers a node down. Slurm would wait for a suspended job, but the request can't be withdrawn.
func (w *world) checkRelease(n *model.Node) {
	for _, j := range n.Jobs {
		if j.State == model.JobSuspended && j.AllocatedAt.Before(w.checker.readAt) {
			w.violate(jobsSurvive, string(n.Name), "%s was taken for empty while job %d was suspended on it", n.Name, j.Number)
		}
	}
	if n.Up() && !w.owesNothing(n) {
		w.checkAdminsTime(n)
	}
}

// owesNothing says that a node has a cause to go which outweighs an admin's wish to keep it.
func (w *world) owesNothing(n *model.Node) bool {
	return w.losingInstance(n) || w.orderedOff(n) || w.monthMayBeUsedUp(n) || n.Has(model.Down) || strings.HasPrefix(n.Reason, "nodewake:")
}

// checkAdminsTime finds an idle node that goes although an admin wants it, once the cloud has had time to hear of that.
func (w *world) checkAdminsTime(n *model.Node) {
	const heardWithin = 2 * time.Minute
	kept := (w.keptByAdmin(n) || w.exempt(n)) && w.calmSince(w.checker.keptAt[n.Name]) > heardWithin
	if kept && w.undisturbedFor(heardWithin) && w.clock.Since(n.Slurmd.StartedAt) > heardWithin {
		w.violate(adminsHaveTime, string(n.Name), "%s was released while an admin kept it", n.Name)
	}
	d := w.checker.drains[n]
	if d == nil || d.ours || d.at.After(w.checker.readAt) {
		return
	}
	w.count(drainedReleased, true)
	if drainedFor := w.clock.Since(d.since); drainedFor < w.admin.drainedTimeout && w.undisturbedFor(heardWithin) {
		w.violate(adminsHaveTime, string(n.Name), "%s was released %s after an admin drained it", n.Name, drainedFor)
	}
}
