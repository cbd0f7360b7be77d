package faultsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// An encore follows a run's recovery. With no fault and no other job in the way, every deadline is at its tightest.

const readyOnTime Invariant = "in a calm cluster, a node is ready for a need that can be foreseen"

const (
	// steadyBoot is every boot in a run whose boots don't vary.
	steadyBoot = 40 * time.Second
	// readyWithin allows for AWS's delays, which vary even so.
	readyWithin = 15 * time.Second
)

func (w *world) playEncore() {
	w.note("an encore")
	w.runUntil(w.clock.Now().Add(time.Minute))
	pick(w,
		w.awaitTimedJob, w.awaitTimedJob, w.awaitReservation, w.awaitWindow, w.awaitDependant,
		w.planPipeline, w.planLicensedJobs, w.makePlan, w.changePlans, w.pauseBeforePlans,
	)()
}

// wellAhead leaves time for the longest lead.
func (w *world) wellAhead() time.Duration { return longestLead + w.upTo(time.Minute) }

// owesReadiness is false where a budget may be spent on other nodes, or a fault has left a node up that will fail its first job.
func (w *world) owesReadiness(pools ...string) bool {
	flawed := slices.ContainsFunc(w.slurm.AllNodes(), func(n *model.Node) bool { return n.Up() && n.Slurmd.Defect != "" })
	return w.admin.budget == 0 && !flawed && !slices.ContainsFunc(pools, func(pool string) bool { return !w.wakesAhead(pool) })
}

func (w *world) awaitTimedJob() {
	spec := w.aShape(2 * readyWithin)
	spec.BeginAt = w.inWholeSeconds(w.wellAhead())
	j := w.submitPlanned(spec)
	if w.owesReadiness("a", "b", "c") {
		w.awaitStart(j, j.BeginAt)
	}
}

func (w *world) awaitStart(j *model.Job, at time.Time) {
	w.clock.At(at.Add(readyWithin), func() {
		if len(j.On) == 0 {
			w.violate(readyOnTime, fmt.Sprint("job ", j.Number), "job %d has no nodes %s after its time", j.Number, readyWithin)
		}
		for _, n := range j.On {
			w.requireReady(n.Name, at)
		}
	})
}

func (w *world) awaitReservation() {
	b, booked := w.book(w.wellAhead(), true)
	if booked && w.owesReadiness("a") {
		w.clock.At(b.StartAt.Add(readyWithin), func() {
			for _, name := range b.Nodes {
				w.requireReady(name, b.StartAt)
			}
		})
	}
}

func (w *world) awaitWindow() {
	win := w.aWindow(w.wellAhead())
	win.static = 2
	opensAt := w.clock.Now().Truncate(day).Add(win.opens)
	if opensAt.Before(w.clock.Now()) {
		opensAt = opensAt.Add(day)
	}
	w.admin.standby.window = win
	w.pushPolicies()
	w.runUntil(opensAt.Add(win.lasts))
	if w.owesReadiness("a") && w.head.skew == 0 {
		w.clock.At(opensAt.Add(readyWithin), func() { w.requireReady("p-a-2", opensAt) })
	}
}

// awaitDependant has a job end at its time limit, so that the guess for the next is right.
func (w *world) awaitDependant() {
	first, next := batchJob(1, 2, w.wellAhead().Truncate(time.Second)), batchJob(2, 2, 2*readyWithin)
	first.TimeLimit, first.Name, first.Constraint, next.Constraint = first.Runtime, fmt.Sprint("after ", len(w.admin.jobs)), "a", "a"
	byLicence := w.oneIn(2)
	if byLicence {
		first.Licences, next.Licences = map[string]int{licence: 1}, map[string]int{licence: 1}
	}
	before := w.submitJob(first)
	if !byLicence {
		next.AfterOK = []*model.Job{before}
	}
	j := w.submitPlanned(next)
	// After slower boots, a node may be up so early that its guess runs out.
	foreseeable := w.steadyBoots && !w.checker.bootDragged && w.checker.grantsLost == 0
	if foreseeable && w.owesReadiness("a") && w.admin.standby.a.ahead == policy.AheadPredicted {
		w.onStart[before] = func() { w.awaitStart(j, before.StartedAt.Add(first.Runtime)) }
	}
}

// requireReady wants a node to have been woken before its need. Where start-ups can be foreseen, it must be up by now.
func (w *world) requireReady(name lifecycle.NodeName, neededAt time.Time) {
	n := w.slurm.Node(name)
	foreseeable := w.steadyBoots && w.checker.grantsLost == 0
	switch {
	case !awake(n) || !n.ResumedAt.Before(neededAt):
		w.violate(readyOnTime, string(name), "%s wasn't woken ahead of %s", name, neededAt.Sub(w.began))
	case foreseeable && !n.Up():
		w.violate(readyOnTime, string(name), "%s still boots %s after it was needed", name, readyWithin)
	}
	w.count(readyChecked, foreseeable)
}

// changePlans has the admin change the policy while users' plans are under way.
func (w *world) changePlans() {
	w.makePlan()
	w.clock.After(w.upTo(50*time.Second), w.changeStandby)
}

func (w *world) pauseBeforePlans() {
	w.faults.staysPaused = true
	if w.oneIn(2) {
		w.pauseWithRelease()
	} else {
		w.pauseAll()
	}
	w.makePlan()
	w.count(pausedOverStandby, true)
	endsAt := w.clock.Now().Add(w.upTo(6 * time.Minute))
	w.runUntil(endsAt)
	w.clock.At(endsAt, func() {
		w.faults.staysPaused = false
		w.unpause()
	})
}

// countUse runs as a job gets its nodes, and counts what standing by has been good for.
func (w *world) countUse(j *model.Job) {
	for _, n := range j.On {
		if n.Slurmd == nil || !n.Up() || w.checker.used[n.Slurmd.Instance] {
			continue
		}
		w.checker.used[n.Slurmd.Instance] = true
		guessed := w.checker.guessedAt[n].Equal(n.ResumedAt) && w.admin.standby.of(n.Pool).ahead == policy.AheadPredicted
		w.count(guessWasRight, guessed && slices.Contains(w.admin.planned, j))
	}
}
