package faultsim

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// One run in monthEndEvery begins just before a month's end, and has a monthly budget for its spell.
const monthEndEvery = 4 * spellEvery

func nearMonthEnd(seed uint64) bool { return seed%monthEndEvery == spellEvery/2 }

// beginning has some months end among the faults, and others after them.
func beginning(seed uint64) time.Time {
	if !nearMonthEnd(seed) {
		return time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	}
	minutesLeft := []int{4, 10, 30, 45}
	return time.Date(2026, 2, 1, 0, -minutesLeft[seed/monthEndEvery%4], 0, 0, time.UTC)
}

func monthlySpell() spell { return spell{monthUsedUp, always((*world).useUpMonth), true} }

// useUpMonth sets a budget that a deep queue soon uses up, in this month and the next. An admin may raise it.
func (w *world) useUpMonth() {
	waiting := make([]*model.Job, 4)
	if w.standsBy { // A deep queue would leave no node to stand by.
		waiting, w.admin.standby.a.spare = waiting[:1], 1
		w.throughSpell(10*time.Minute, w.planTimedJob)
	}
	w.setMonthlyBudget(w.monthsBill().usd + pick(w, 0.02, 0.04, 0.08))
	w.throughSpell(time.Minute, func() {
		for i, j := range waiting {
			if j == nil || j.Ended() {
				spec := batchJob(pick(w, 1, 1, 1, 2), pick(w, 1, 2), w.upTo(pick(w, time.Minute, longestJob)))
				spec.Requeueable = !w.oneIn(4)
				waiting[i] = w.submitJob(spec)
			}
		}
	})
	if w.oneIn(3) {
		w.clock.After(w.upTo(w.spellLeft()), func() { w.setMonthlyBudget(w.monthsBill().usd + 0.04) })
	}
	w.throughSpell(checkMonthEvery, w.checkMonth)
	w.throughSpell(time.Minute, w.stir) // A doze would leave out the sweeps that read the month.
	w.clock.After(w.spellLeft(), func() { w.setMonthlyBudget(pick(w, 0, 1000.0)) })
}

func (w *world) setMonthlyBudget(usd float64) {
	if usd > 0 && usd < w.admin.monthlyBudget {
		return
	}
	w.admin.monthlyBudget = usd
	w.checker.month.begin(w.calmNow())
	w.pushPolicies()
}

func (w *world) keepLifecycle(l lifecycle.Lifecycle) {
	if !slices.ContainsFunc(w.lifecycles, func(kept lifecycle.Lifecycle) bool { return kept.Wake == l.Wake }) {
		w.lifecycles = append(w.lifecycles, l)
	}
}

func (c cloud) LifecyclesOfDays(_ context.Context, since, until, _ time.Time) ([]lifecycle.Lifecycle, error) {
	return ask(c.process, "LifecyclesOfDays", func() ([]lifecycle.Lifecycle, error) {
		outside := func(l lifecycle.Lifecycle) bool { return l.ResumedAt.Before(since) || !l.ResumedAt.Before(until) }
		return slices.DeleteFunc(slices.Clone(c.lifecycles), outside), nil
	})
}
