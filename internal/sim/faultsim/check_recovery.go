package faultsim

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
)

const (
	// An orphan's grace period begins with the first sweep that finds it, and no
	// sooner than a function that launched it can still be running.
	orphanGrace = resources.SweepInterval + 3*coolDown
	longestRun  = 5 * time.Minute
	// recoverWithin is less than the hour after which Slurm lifts a fence by itself.
	recoverWithin = 50 * time.Minute
)

// checkRecovery runs before each sweep once the faults have stopped, and ends the run when the cluster has recovered.
func (w *world) checkRecovery() {
	recovering := w.recovering()
	if recovering > 10*time.Second {
		w.liftDrains()
		w.hastenJobs()
	}
	w.checkAccounts()
	left := cmp.Or(w.unfinishedJob(), w.unsettledNode(), w.unappliedPolicy(), w.unsettledInstance(), w.wrongName())
	switch {
	case left != nil && recovering > recoverWithin:
		w.violate(left.Invariant, left.Subject, "%s after the faults stopped, %s %s", recoverWithin, left.Subject, left.Detail)
	case left != nil, w.checker.inFlight > 0, len(w.checker.drains) > 0, !w.clock.Now().After(w.runsUntil):
	case w.encores > 0:
		w.encores, w.faultsStopAt = w.encores-1, w.clock.Now()
		w.playEncore()
	default:
		w.over = true
	}
}

// recovering is the time since the last fault stopped.
func (w *world) recovering() time.Duration {
	return min(w.clock.Since(w.faultsStopAt), w.clock.Since(w.spellEndsAt))
}

// hastenJobs ends the jobs that are faults in themselves.
func (w *world) hastenJobs() {
	w.cancelHopelessJobs()
	for _, j := range w.admin.jobs {
		if j.Sticks || j.Runtime > longestJob {
			w.slurm.Hasten(j)
		}
	}
}

func (w *world) liftDrains() {
	for _, n := range w.slurm.AllNodes() {
		lostItsReason := n.Reason == "" && n.Has(model.Down) && w.checker.everDrained[n]
		switch d := w.checker.drains[n]; {
		case d == nil && (n.Reason == adminsReason || n.Reason == noderules.LostDrainReason || lostItsReason):
			// An agent that was away can't tell an admin's RESUME from Slurm's erasure, and puts the drain back.
			w.resume(n)
		case d == nil || !d.erased || !w.checker.stateLostAt.IsZero():
			w.undrain(n)
		}
	}
	for n := range w.checker.drains {
		if w.slurm.Node(n.Name) != n {
			delete(w.checker.drains, n)
		}
	}
}

func (w *world) checkAccounts() {
	for _, i := range w.ec2.Instances() {
		since, was := w.checker.unaccountedSince[i.ID]
		switch {
		case i.Foreign || i.State.Going() || w.accountedFor(i) || w.clock.Since(i.Billed[0].From) < longestRun:
			delete(w.checker.unaccountedSince, i.ID)
		case !was:
			w.checker.unaccountedSince[i.ID] = w.clock.Now()
		case w.clock.Since(since) > orphanGrace+3*resources.SweepInterval:
			w.violate(nothingLeft, string(i.ID), "%s has been nobody's for %s", i.ID, w.clock.Since(since))
		}
	}
}

// accountedFor says that the instance belongs to a node that is awake in Slurm, or to the warm pool.
func (w *world) accountedFor(i *model.Instance) bool {
	r := w.store.InstanceTable[i.ID]
	if n := w.slurm.Node(r.Node); n != nil && !n.Has(model.PoweredDown|model.PoweringDown) && strings.HasSuffix(n.Comment, "="+string(i.ID)) {
		return true
	}
	return w.nodeOn(i.ID) != nil || r.Owner == record.OwnedByWarmPool
}

// The next four functions each return what still keeps a cluster from having recovered, or nil.

func (w *world) unfinishedJob() *Violation {
	for _, j := range w.admin.jobs {
		if !j.Ended() && w.runnable(j) {
			return &Violation{jobsRun, "is " + string(j.State), fmt.Sprint("job ", j.Number)}
		}
	}
	return nil
}

func (w *world) unsettledNode() *Violation {
	for _, pool := range poolsOf(w.slurm.AllNodes()) {
		lacks := w.spareNodes(pool[0].Pool)
		for _, n := range pool {
			r := w.store.NodeTable[n.Name]
			up := n.Up() && n.Flags == 0 && !n.Slurmd.Silent && r.Wake.InstanceID == n.Slurmd.Instance
			switch static := w.static(n); {
			case static && !up:
				return &Violation{recovers, "is static and not up", string(n.Name)}
			case static, up && lacks > 0:
				lacks--
			case w.closedForSpares(n):
			case !n.Open() || n.Flags&^model.NotResponding != model.PoweredDown:
				return &Violation{recovers, "isn't asleep and open", string(n.Name)}
			case len(r.Wakes()) > 0:
				return &Violation{recovers, "has a wake in its record", string(n.Name)}
			}
		}
		if lacks > 0 {
			return &Violation{recovers, "is in a pool that lacks a spare node", string(pool[0].Name)}
		}
	}
	return nil
}

// closedForSpares finds a sleeping node that the budget has no room for, beside the spare nodes.
func (w *world) closedForSpares(n *model.Node) bool {
	return w.sparesUseBudget() && n.Has(model.PoweredDown|model.PoweringDown) && strings.Contains(n.Reason, "max_hourly_usd")
}

func (w *world) sparesUseBudget() bool {
	return w.admin.budget > 0 && (w.spareNodes("a") > w.staticNodes() || w.spareNodes("b") > 0)
}

// sparesLeaveNoRoomToWarm counts each of pool a's instances at its more expensive type, as the budget may.
func (w *world) sparesLeaveNoRoomToWarm() bool {
	ofA, _ := w.types.Lookup(fallbackType)
	ofB, _ := w.types.Lookup(w.admin.typeOfB)
	usd := float64(max(w.spareNodes("a"), w.staticNodes())+1)*ofA.HourlyUSD + float64(w.spareNodes("b"))*ofB.HourlyUSD
	return w.sparesUseBudget() && usd > w.admin.budget
}

func (w *world) unappliedPolicy() *Violation {
	if len(w.slurm.AllNodes()) != w.admin.nodes() || w.store.PartitionTable["p"].Changing() || w.store.PartitionTable["q"].Changing() {
		return &Violation{recovers, "doesn't run with the policies", "Slurm"}
	}
	return nil
}

func (w *world) unsettledInstance() *Violation {
	warm := 0
	for _, i := range w.ec2.Instances() {
		switch {
		case i.Foreign || i.State.Going() || w.nodeOn(i.ID) != nil:
		case i.State == record.Stopped && w.store.InstanceTable[i.ID].Owner == record.OwnedByWarmPool && warm < w.admin.warm:
			warm++
		default:
			return &Violation{nothingLeft, "is " + string(i.State), string(i.ID)}
		}
	}
	if warm < w.admin.warm && !w.sparesLeaveNoRoomToWarm() {
		return &Violation{recovers, "is short", "the warm pool"}
	}
	return nil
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

// runnable is false for a job that was submitted just before a policy removed the nodes that it needs.
func (w *world) runnable(j *model.Job) bool {
	fitting := 0
	for _, n := range w.slurm.AllNodes() {
		if n.Partition == j.Partition && n.Size().CPUs >= j.CPUs {
			fitting++
		}
	}
	return fitting >= j.Nodes || j.SubmittedAt.Before(w.checker.restartedAt.Add(-time.Minute))
}
