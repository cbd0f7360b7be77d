package faultsim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	// releaseTakes covers the sweep that finds a clock run out, the release, and this check's own pace.
	releaseTakes = 3 * resources.SweepInterval
)

// wait is a state in which an instance may bill without work for a limited time.
type wait string

const (
	waitBoot    wait = "booting"
	waitOwner   wait = "nobody's"
	waitPeers   wait = "waiting for its job's other nodes"
	waitJob     wait = "idle"
	waitGuess   wait = "kept for a guess"
	waitAdmin   wait = "drained by an admin"
	waitCleanUp wait = "completing"
)

// waste is the time since a running instance last worked or was kept up. Each wait
// that it has been in adds its limit once, so no cycle of waits can keep it for ever.
type waste struct {
	at     time.Time
	calmAt calmTime
	limits map[wait]time.Duration
}

func (waste *waste) limit() time.Duration {
	limit := releaseTakes
	for _, d := range waste.limits {
		limit += d
	}
	return limit
}

// noteWork catches the jobs that start and end between two checks.
func (w *world) noteWork(j *model.Job) {
	if w.slurm.Working(j) || j.State == slurm.JobCompleting || (j.State == slurm.JobCompleted && w.slurm.CompletingTime == 0) {
		for _, n := range j.On {
			if n.Slurmd != nil {
				delete(w.checker.wastes, n.Slurmd.Instance)
			}
		}
	}
}

// checkWaste holds every running instance to the third promise. It says whether any is on a clock.
func (w *world) checkWaste() (onAClock bool) {
	w.followAlarms()
	for _, i := range w.ec2.Instances() {
		n := w.nodeOn(i.ID)
		if i.Foreign || !i.Alive() || w.working(n) || w.keptUp(n) || w.keptInBoot(i) {
			delete(w.checker.wastes, i.ID)
			continue
		}
		onAClock = w.checkIdler(i, n) || onAClock
	}
	return onAClock
}

func (w *world) working(n *model.Node) bool { return n != nil && w.slurm.HasProcesses(n.Slurmd) }

// keptUp says that a policy or an admin wants a node up without a job.
func (w *world) keptUp(n *model.Node) bool {
	switch {
	case n == nil || w.orderedOff(n):
		return false
	case w.keptByAdmin(n), w.standingBy(n):
		return true
	case onlyCompleting(n):
		return false
	case w.exempt(n) && (w.looksHeldByAdmin(n) || !n.Has(model.Down|model.Drain)):
		return true
	case w.looksHeldByAdmin(n):
		return w.admin.drainedTimeout == policy.Never
	}
	waitsForItsJob := strings.HasPrefix(n.Reason, "nodewake: making room") && !n.Has(model.Down)
	return w.static(n) && (waitsForItsJob || !n.Has(model.Down|model.Drain))
}

// keptInBoot finds an instance that never registered, on a node that an admin has drained and keeps to inspect it.
func (w *world) keptInBoot(i *model.Instance) bool {
	n := w.slurm.Node(w.checker.nodeOf[i.ID])
	awaited := n != nil && n.Has(model.PoweringUp) && strings.HasSuffix(n.Comment, "="+string(i.ID))
	return awaited && w.looksHeldByAdmin(n) && w.keptByAdmin(n)
}

func onlyCompleting(n *model.Node) bool {
	return len(n.Jobs) > 0 && !slices.ContainsFunc(n.Jobs, func(j *model.Job) bool { return j.State != slurm.JobCompleting })
}

// waitOf is what an instance without work is waiting for, and how long it may. n is nil unless a node is up on it.
func (w *world) waitOf(i *model.Instance, n *model.Node) (wait, time.Duration) {
	mayBeOrphan := i.Attempt == strayAttempt || w.checker.surplus[i.ID] || !w.checker.tablesLostAt.IsZero() || w.doubtedWarm(i)
	owner := w.slurm.Node(w.checker.nodeOf[i.ID])
	// An awaited instance may be one whose slurmd Slurm ignores, for having started before the node's last resume.
	awaited := n == nil && owner != nil && owner.Has(model.PoweringUp)
	switch {
	case awaited && w.looksHeldByAdmin(owner):
		return waitAdmin, w.admin.drainedTimeout
	case n == nil && mayBeOrphan:
		return waitOwner, longestRun + orphanGrace
	case awaited, n == nil && w.machines.Slurmd(i.ID) == nil:
		return waitBoot, bootTimeout
	case n == nil:
		return waitJob, w.admin.idleTimeout
	case onlyCompleting(n):
		return waitCleanUp, w.admin.drainedTimeout
	case (w.looksHeldByAdmin(n) || w.mayBeAdminsStill(n)) && !w.orderedOff(n):
		return waitAdmin, w.admin.drainedTimeout
	case len(n.Jobs) > 0:
		return waitPeers, bootTimeout
	}
	return waitJob, w.admin.idleTimeout
}

// mayBeAdminsStill finds a drain of Slurm's that followed an admin's which had lost its reason. An agent that
// missed the RESUME between them sees the same as if there had been none, and must leave the drain alone.
func (w *world) mayBeAdminsStill(n *model.Node) bool {
	return n.Has(model.Drain) && w.store.NodeTable[n.Name].Slurm.Hold == events.Hold{By: events.HeldByAdmin}
}

// doubtedWarm finds a warm instance whose record is too old to trust. Like any orphan, it is ended only on the agent's word.
func (w *world) doubtedWarm(i *model.Instance) bool {
	stored := w.store.InstanceTable[i.ID]
	return stored.Owner == record.OwnedByWarmPool && !stored.OrphanedAt.IsZero()
}

// checkIdler says whether the instance's clock runs. It doesn't once only an alarm is left to name it.
func (w *world) checkIdler(i *model.Instance, n *model.Node) (onAClock bool) {
	idle := w.checker.wastes[i.ID]
	if idle == nil {
		idle = &waste{w.clock.Now(), w.calmNow(), map[wait]time.Duration{waitJob: w.admin.idleTimeout}}
		w.checker.wastes[i.ID] = idle
	}
	state, limit := w.waitOf(i, n)
	endless := limit == policy.Never
	if endless {
		limit = w.clock.Since(idle.at)
	}
	idle.limits[state] = limit
	if spell := w.checker.idleSpells[n]; spell != nil && len(spell.guesses) > 0 {
		idle.limits[waitGuess] = max(idle.limits[waitGuess], w.guessedFor(spell))
	}
	warming := w.store.InstanceTable[i.ID].Owner == record.OwnedByWarmPool && !w.doubtedWarm(i)
	switch {
	case warming && min(w.clock.Since(idle.at), w.clock.Since(w.faultsStopAt)-faultDelays) > idle.limit():
		w.violate(nothingWasted, string(i.ID), "%s has run for the warm pool since %s", i.ID, idle.at.Sub(w.began))
	case warming: // The cloud can end it without the head node, so an outage stops no clock and needs no alarm.
	case w.outageIsAlarming() && w.clock.Since(idle.at) > idle.limit():
		w.requireAlarm(i, "the cloud can't hear from Slurm")
		return false
	case w.calmSince(idle.calmAt) > idle.limit():
		w.violate(nothingWasted, string(i.ID), "%s has had no work for %s, and may go %s without, having been %q%s",
			i.ID, w.calmSince(idle.calmAt).Round(time.Second), idle.limit(), slices.Sorted(maps.Keys(idle.limits)), onNode(n))
	case state == waitCleanUp && w.calmSince(idle.calmAt) > stuckAlarmWithin+releaseTakes:
		w.requireAlarm(i, "its job is stuck")
		return !endless
	}
	return true
}

func onNode(n *model.Node) string {
	if n == nil {
		return ""
	}
	return " on " + string(n.Name)
}
