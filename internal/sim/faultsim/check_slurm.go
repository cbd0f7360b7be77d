package faultsim

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

const (
	adminsReason = "bad disk"
	// heldMark starts the comment of a node that the agent powers down under an admin's hold.
	heldMark = "nodewake: held:"
)

// drain is an admin's drain of a node.
type drain struct {
	at time.Time
	// since is at, or the time of an earlier drain whose lifting the agent had no chance to see.
	since time.Time
	// erased is set from when Slurm itself drops the drain until the agent puts it back.
	erased   bool
	erasedAt calmTime
	// ours marks a drain by nodewake or a health check that a race has made look like an
	// admin's. The agent may lift it or leave it.
	ours bool
	// bare is set once Slurm has cleared its reason. Slurm may then write one of its own.
	bare bool
}

// checkNode runs after each change of a node.
func (w *world) checkNode(n *model.Node) {
	w.noteNode(n)
	if last := w.checker.slurmds[n]; n.Up() && last != nil && last != n.Slurmd && !last.Silent {
		w.violate(oneInstance, string(n.Name), "%s registered as %s, which was up on %s", n.Slurmd.Instance, n.Name, last.Instance)
	}
	if n.Up() && w.checker.slurmds[n] == nil {
		w.checker.upAt[n] = w.clock.Now()
		w.checker.bootDragged = w.checker.bootDragged || w.clock.Since(n.ResumedAt) > steadyBoot+w.ec2.PendingTime+readyWithin
	}
	if isIdle(n) {
		w.checker.stoodIdle[n.Slurmd.Instance] = true
		w.noteIdleBoot(n)
	}
	w.checker.slurmds[n] = nil
	if n.Up() {
		w.checker.slurmds[n] = n.Slurmd
	}
	if u := w.checker.update; u != nil && u.State == slurm.SetPowerDown {
		w.count(jobDuringRelease, len(n.Jobs) > 0)
		delete(w.checker.sentDownByAdmin, n)
		w.checkRelease(n)
	}
	binding := strings.Replace(n.Comment, heldMark, "nodewake:", 1)
	namesInstance := binding != "" && !strings.HasSuffix(binding, "instance=")
	if namesInstance && !w.checker.bindings[binding] {
		w.violate(oneOwner, string(n.Name), "%s has the comment %q, but that wake never had that instance", n.Name, n.Comment)
	}
	w.checkDrain(n)
	w.checkRebalance(n)
}

// checkDrain follows an admin's drain through a change of its node.
func (w *world) checkDrain(n *model.Node) {
	// Our drain met a POWER_UP, and the resume cleared its reason.
	lostItsReason := n.Has(model.PoweringUp) && n.Reason == ""
	// A health check's drain followed an admin's RESUME that the agent never saw.
	followedAdmins := n.Reason == model.HealthCheckReason && w.checker.resumedAt[n].After(w.checker.storedReadAt)
	if w.checker.drains[n] == nil && n.Has(model.Drain) && (lostItsReason || followedAdmins) {
		w.count(drainRaced, true)
		w.checker.drains[n] = &drain{at: w.clock.Now(), ours: true}
	}
	d, u := w.checker.drains[n], w.checker.update
	if d == nil {
		return
	}
	d.bare = d.bare || lostItsReason
	unseen := d.at.After(w.checker.readAt)
	// The mark in the comment is what lets any agent put the drain back.
	releasedKnowingly := u != nil && u.State == slurm.SetPowerDown && !unseen && !strings.HasPrefix(n.Comment, heldMark)
	switch {
	case heldByAdmin(n) && !releasedKnowingly:
		w.count(drainPutBack, d.erased)
		d.erased = false
	case d.ours:
		delete(w.checker.drains, n)
	case u == nil:
		w.drainDroppedBySlurm(n, d, unseen)
	case unseen:
		w.count(drainRaced, true)
		delete(w.checker.drains, n)
	case (d.erased || d.bare) && !w.checker.stateLostAt.IsZero():
		delete(w.checker.drains, n) // The agent knew of the drain only from the state file that it lost.
	default:
		w.violate(drainsStay, string(n.Name), "the agent set %s on %s, which an admin had drained", u.State, n.Name)
	}
}

// heldByAdmin allows for Slurm, which clears the reason as it resumes a node, and keeps a node down as it suspends it.
func heldByAdmin(n *model.Node) bool {
	drained := n.Has(model.Drain) && !strings.HasPrefix(n.Reason, "nodewake:")
	return drained || (n.Has(model.Down) && (n.Reason == adminsReason || n.Reason == noderules.LostDrainReason))
}

// looksHeldByAdmin also covers the drains that only look like an admin's, through one of the accepted races.
func (w *world) looksHeldByAdmin(n *model.Node) bool {
	admins := w.checker.drains[n] != nil || n.Reason == adminsReason || n.Reason == noderules.LostDrainReason
	return n.Has(model.Down|model.Drain) && admins
}

// drainDroppedBySlurm decides whether the agent has to put the drain back.
func (w *world) drainDroppedBySlurm(n *model.Node, d *drain, unseen bool) {
	switch poweringDown := n.Has(model.PoweringDown); {
	case unseen && !d.erased && !poweringDown:
		// The drain and its reason went before the agent could see them.
		w.count(drainRaced, true)
		delete(w.checker.drains, n)
	case poweringDown && w.checker.sentDownByAdmin[n]:
		delete(w.checker.drains, n) // The admin's own POWER_DOWN erased it.
	case !d.erased:
		d.erased, d.erasedAt = true, w.calmNow()
	}
}

// checkErasedDrains requires the agent to put back each drain that Slurm has erased.
func (w *world) checkErasedDrains() {
	for _, n := range w.slurm.AllNodes() {
		d := w.checker.drains[n]
		remembered := w.checker.stateLostAt.IsZero() || strings.HasPrefix(n.Comment, heldMark)
		if d != nil && d.erased && remembered && w.calmSince(d.erasedAt) > time.Minute {
			w.violate(drainsStay, string(n.Name), "Slurm erased the drain of %s, and it wasn't put back", n.Name)
		}
	}
}

// losingInstance says that one of the nodes has lost its instance to a fault, or is about to.
func (w *world) losingInstance(nodes ...*model.Node) bool {
	return slices.ContainsFunc(nodes, func(n *model.Node) bool {
		return n != nil && n.Slurmd != nil && (n.Slurmd.Silent || w.checker.reclaiming[n.Slurmd.Instance])
	})
}

func started(j *model.Job) bool { return j.State == slurm.JobRunning || j.State == model.JobSuspended }

// openedAndUpUnseen finds a node that an admin has resumed, and that has come up, since the agent's last reading.
// The model starts its jobs at once, but the prolog holds them: see TestNoJobStartsUnderTheDownThatEndsAHeldBoot.
func (w *world) openedAndUpUnseen(n *model.Node) bool {
	return w.checker.resumedAt[n].After(w.checker.readAt) && w.checker.upAt[n].After(w.checker.readAt)
}

// justResumed finds a node that an admin has resumed between Slurm's erasure of its drain and the agent's putting it back.
func (w *world) justResumed(n *model.Node) bool {
	return w.clock.Since(w.checker.resumedAt[n]) < 3*time.Second
}

func (w *world) checkEviction(j *model.Job) {
	w.count(jobRequeued, j.Requeueable)
	w.watchRerun(j)
	w.noteLostRun(j)
	u, subject := w.checker.update, ""
	if len(j.On) > 0 {
		subject = string(j.On[0].Name)
	}
	failedToBoot := func(n *model.Node) bool { return w.checker.failedBoots[failedBoot{w.checker.wakeOf[n.Name], u.Reason}] }
	switch {
	case w.checker.byAdmin || w.losingInstance(j.On...):
	case u == nil && slices.ContainsFunc(j.On, func(n *model.Node) bool { return n.Reason == "Node unexpectedly rebooted" }):
		// checkNode is about to see the node's second instance.
	case u == nil && j.State == slurm.JobRunning && slices.ContainsFunc(j.On, func(n *model.Node) bool { return n.Slurmd.Defect == model.FailsProlog }):
	case u != nil && u.State == slurm.SetDown && slices.ContainsFunc(j.On, w.openedAndUpUnseen):
		w.count(jobRaced, true)
	case started(j):
		w.violate(jobsSurvive, subject, "job %d lost %s while it ran", j.Number, subject)
	case j.State == slurm.JobPending:
		w.violate(jobsRun, subject, "job %d lost its partition while it waited", j.Number)
	case j.Requeueable || u == nil || slices.ContainsFunc(j.On, failedToBoot):
	case !j.AllocatedAt.Before(w.checker.readAt), u.Reason == adminsReason && slices.ContainsFunc(j.On, w.justResumed):
		w.count(jobRaced, true)
	default:
		w.violate(waitersSurvive, subject, "job %d was ended by %s for %q", j.Number, u.State, u.Reason)
	}
}

func (w *world) checkSignal(job slurm.Job) {
	for _, name := range job.Nodes {
		if w.losingInstance(w.slurm.Node(name)) {
			return
		}
	}
	w.violate(jobsSurvive, string(job.Nodes[0]), "job %s was signalled, though none of its instances is going", job.ID)
}
