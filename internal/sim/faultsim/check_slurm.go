package faultsim

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

const adminsReason = "bad disk"

// drain is one of an admin's.
type drain struct {
	at time.Time
	// erased is set while Slurm itself has dropped it, until the agent puts it back.
	erased bool
	// seeming marks one of our own that has lost its reason. The agent may know it or leave it.
	seeming bool
}

// checkNode follows each change of a node.
func (w *world) checkNode(n *model.Node) {
	w.noteNode(n)
	if last := w.judge.slurmds[n]; n.Up() && last != nil && last != n.Slurmd && !last.Silent {
		w.violate(oneInstance, string(n.Name), "%s registered as %s, which was up on %s", n.Slurmd.Instance, n.Name, last.Instance)
	}
	if w.judge.slurmds[n] = nil; n.Up() {
		w.judge.slurmds[n] = n.Slurmd
	}
	if u := w.judge.update; u != nil && u.State == slurm.SetPowerDown {
		w.count(jobDuringRelease, len(n.Jobs) > 0)
		delete(w.judge.sentDownByAdmin, n)
	}
	if n.Comment != "" && !w.judge.bindings[n.Comment] {
		w.violate(oneOwner, string(n.Name), "%s has the comment %q, but that wake never had that instance", n.Name, n.Comment)
	}
	if w.judge.drains[n] == nil && n.Has(model.Drain) && n.Has(model.PoweringUp) && n.Reason == "" {
		// Our drain met a POWER_UP, and the resume cleared its reason. It may now pass for an admin's.
		w.count(drainRaced, true)
		w.judge.drains[n] = &drain{at: w.clock.Now(), seeming: true}
	}
	if d := w.judge.drains[n]; d != nil {
		w.checkDrain(n, d)
	}
}

func (w *world) checkDrain(n *model.Node, d *drain) {
	// Slurm clears the reason as it resumes a node, and leaves one that is down as it suspends it.
	u, stands := w.judge.update, n.Has(model.Drain) && !strings.HasPrefix(n.Reason, "nodewake:") || n.Has(model.Down) && n.Reason == adminsReason
	switch {
	case stands && (u == nil || u.State != slurm.SetPowerDown || d.at.After(w.judge.readAt)):
		w.count(drainPutBack, d.erased)
		d.erased = false
	case d.seeming:
		delete(w.judge.drains, n)
	case u == nil && !d.erased && !n.Has(model.PoweringDown) && d.at.After(w.judge.readAt):
		// Slurm has dropped it, reason and all, before the agent could see it.
		w.count(drainRaced, true)
		delete(w.judge.drains, n)
	case u == nil && n.Has(model.PoweringDown) && w.judge.sentDownByAdmin[n]:
		delete(w.judge.drains, n) // That is what Slurm makes of an admin's POWER_DOWN and drain together.
	case u == nil:
		d.erased = true
	case d.at.After(w.judge.readAt):
		w.count(drainRaced, true)
		delete(w.judge.drains, n)
	case d.erased && !w.judge.stateLostAt.IsZero():
		delete(w.judge.drains, n) // Only its state file could have told the agent.
	default:
		w.violate(drainsStay, string(n.Name), "the agent set %s on %s, which an admin had drained", u.State, n.Name)
	}
}

// dying says that a job has lost a machine, or is about to, through no doing of ours.
func (w *world) dying(nodes ...*model.Node) bool {
	return slices.ContainsFunc(nodes, func(n *model.Node) bool {
		return n != nil && n.Slurmd != nil && (n.Slurmd.Silent || w.judge.doomed[n.Slurmd.Instance])
	})
}

func (w *world) checkEviction(j *model.Job) {
	w.count(jobRequeued, j.Requeueable)
	u, subject := w.judge.update, ""
	if len(j.On) > 0 {
		subject = string(j.On[0].Name)
	}
	switch {
	case w.judge.byAdmin || w.dying(j.On...):
	case u == nil && slices.ContainsFunc(j.On, func(n *model.Node) bool { return n.Reason == "Node unexpectedly rebooted" }):
		// checkNode is about to see the node's second instance.
	case j.State == slurm.JobRunning:
		w.violate(jobsSurvive, subject, "job %d lost %s while it ran", j.Number, subject)
	case j.State == slurm.JobPending:
		w.violate(jobsRun, subject, "job %d lost its partition while it waited", j.Number)
	case j.Requeueable || u == nil || bootFailure(u.Reason):
	case !j.AllocatedAt.Before(w.judge.readAt):
		w.count(jobRaced, true)
	default:
		w.violate(waitersSurvive, subject, "job %d was ended by %s for %q", j.Number, u.State, u.Reason)
	}
}

func bootFailure(reason string) bool {
	return slices.ContainsFunc([]string{"within boot_timeout", "boot failed", "launch refused", "instance i-"}, func(words string) bool {
		return strings.Contains(reason, words)
	})
}

func (w *world) checkSignal(job slurm.Job) {
	for _, name := range job.Nodes {
		if w.dying(w.slurm.Node(name)) {
			return
		}
	}
	w.violate(jobsSurvive, string(job.Nodes[0]), "job %s was signalled, though none of its instances is going", job.ID)
}
