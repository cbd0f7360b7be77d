package faultsim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// An orphan's grace period begins with the first sweep that finds it, and no
	// sooner than a function that launched it can still be running.
	orphanGrace = resources.SweepInterval + 3*coolDown
	longestRun  = 5 * time.Minute
	// restWithin is short of the hour after which Slurm lifts a fence by itself.
	restWithin = 50 * time.Minute
)

// checkCalm comes before each sweep once the faults have stopped, and ends the run when all is at rest.
func (w *world) checkCalm() {
	calmFor := w.clock.Since(w.calmAt)
	if calmFor > 10*time.Second {
		w.liftDrains()
	}
	w.checkAccounts()
	invariant, subject, unrest := w.unrest()
	if unrest == "" {
		w.over = w.over || w.judge.inFlight == 0 && len(w.judge.drains) == 0
	} else if calmFor > restWithin {
		w.violate(invariant, subject, "%s after the faults stopped, %s %s", restWithin, subject, unrest)
	}
}

func (w *world) liftDrains() {
	for _, n := range w.slurm.AllNodes() {
		switch d := w.judge.drains[n]; {
		case d == nil && (n.Reason == adminsReason || n.Reason == "drained by an admin" || n.Reason == "" && n.Has(model.Down) && w.judge.everDrained[n]):
			// An agent that was away can't tell an admin's RESUME from Slurm's erasure, and puts the drain back.
			w.asAdmin(n, slurm.Update{State: slurm.SetResume})
		case d == nil || !d.erased || !w.judge.stateLostAt.IsZero():
			w.undrain(n)
		case w.clock.Since(w.calmAt) > 2*time.Minute:
			w.violate(drainsStay, string(n.Name), "Slurm erased the drain of %s, and it wasn't put back", n.Name)
		}
	}
	for n := range w.judge.drains {
		if w.slurm.Node(n.Name) != n {
			delete(w.judge.drains, n)
		}
	}
}

func (w *world) checkAccounts() {
	for _, i := range w.ec2.Instances() {
		since, was := w.judge.unaccountedSince[i.ID]
		switch {
		case i.Foreign || i.State.Going() || w.accountedFor(i) || w.clock.Since(i.Billed[0].From) < longestRun:
			delete(w.judge.unaccountedSince, i.ID)
		case !was:
			w.judge.unaccountedSince[i.ID] = w.clock.Now()
		case w.clock.Since(since) > orphanGrace+3*resources.SweepInterval:
			w.violate(nothingLeft, string(i.ID), "%s has been nobody's for %s", i.ID, w.clock.Since(since))
		}
	}
}

// accountedFor says that a node that Slurm has awake has the instance, or that the warm pool does.
func (w *world) accountedFor(i *model.Instance) bool {
	r := w.store.InstanceTable[i.ID]
	if n := w.slurm.Node(r.Node); n != nil && !n.Has(model.PoweredDown|model.PoweringDown) && strings.HasSuffix(n.Comment, "="+string(i.ID)) {
		return true
	}
	return w.nodeOn(i.ID) != nil || r.Owner == record.OwnedByWarmPool
}

// unrest names the first thing that isn't as the policies say of a cluster with no jobs.
func (w *world) unrest() (_ Invariant, subject, what string) {
	for _, j := range w.admin.jobs {
		if !j.Ended() && w.runnable(j) {
			return jobsRun, fmt.Sprint("job ", j.Number), "is " + string(j.State)
		}
	}
	var nodes []lifecycle.NodeName
	for _, n := range w.slurm.AllNodes() {
		nodes = append(nodes, n.Name)
		r := w.store.NodeTable[n.Name]
		switch static := n.Pool == "a" && n.Name.Index() <= w.admin.static; {
		case static && (!n.Up() || n.Flags != 0 || n.Slurmd.Silent || r.Wake.InstanceID != n.Slurmd.Instance):
			return comesToRest, string(n.Name), "is static and not up"
		case !static && (!n.Open() || n.Flags&^model.NotResponding != model.PoweredDown):
			return comesToRest, string(n.Name), "isn't asleep and open"
		case !static && len(r.Wakes()) > 0:
			return comesToRest, string(n.Name), "has a wake in its record"
		}
	}
	if want := w.admin.nodes(); len(nodes) != want || slices.ContainsFunc([]string{"p", "q"}, func(p string) bool { return w.store.PartitionTable[p].Changing() }) {
		return comesToRest, "Slurm", "doesn't run with the policies"
	}
	warm := 0
	for _, i := range w.ec2.Instances() {
		switch {
		case i.Foreign || i.State.Going() || w.nodeOn(i.ID) != nil:
		case i.State == record.Stopped && w.store.InstanceTable[i.ID].Owner == record.OwnedByWarmPool && warm < w.admin.warm:
			warm++
		default:
			return nothingLeft, string(i.ID), "is " + string(i.State)
		}
	}
	if warm < w.admin.warm {
		return comesToRest, "the warm pool", "is short"
	}
	return "", "", ""
}

func (a admin) nodes() int {
	count := a.maxNodes
	if a.typeOfB != "" {
		count += 2
	}
	if a.second {
		count += 2
	}
	return count
}

// runnable is false for a job that came in the instant before a policy took its nodes away.
func (w *world) runnable(j *model.Job) bool {
	fitting := 0
	for _, n := range w.slurm.AllNodes() {
		if n.Partition == j.Partition && n.Size().CPUs >= j.CPUs {
			fitting++
		}
	}
	return fitting >= j.Nodes || j.SubmittedAt.Before(w.judge.restartedAt.Add(-time.Minute))
}
