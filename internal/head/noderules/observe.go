package noderules

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Reading describes one reading of Slurm's nodes.
type Reading struct {
	// Began is from before the reading, and Now from after it.
	Began, Now time.Time
	// Continuous says that the previous reading was a moment ago.
	Continuous bool
	// ResumesAtOnce lets a wake begin with the allocation, a second before the resume.
	ResumesAtOnce bool
	// ShortFence says that the global SuspendTimeout is shorter than our partitions'.
	ShortFence bool
	NewWake    func() lifecycle.WakeID
}

// Hooks has the times of a node's latest hook calls since the previous reading.
type Hooks struct{ ResumedAt, SuspendedAt time.Time }

// Observe updates the node from what Slurm shows. The hooks only make its times
// more exact, and reveal a whole cycle that passed between two readings.
func (n *Node) Observe(r Reading, shown slurm.Node, hooks Hooks) {
	phase, firstSight := n.Phase(), n.Power == ""
	power, early := n.powerShown(r, shown)
	stillAsleep := phase == Asleep && !firstSight && power == events.PoweredDown
	if stillAsleep && shown.Busy() {
		return // Slurm is about to resume it, and that is the change to report.
	}
	n.enter(power)
	if n.Wake != "" {
		n.replaceWake(r, hooks)
	} else if phase != LeftFenced || power != events.PoweringDown {
		n.findWake(r, shown, hooks, firstSight)
	}
	n.Early = early
	n.copyShown(shown)
	idleAt := n.IdleAt
	n.observePhase(r, shown, hooks)
	n.observeUse(idleAt, r.Now)
}

func (n *Node) observePhase(r Reading, shown slurm.Node, hooks Hooks) {
	switch n.Phase() {
	case Asleep, LeftFenced:
	case Allocated, PoweringUp:
		n.answered = false
		n.observePoweringUp(hooks)
	case Up, PowerDownPending:
		n.answered = answers(shown)
		n.observeUp(r, shown)
	case FenceUnsaved, Fenced:
		n.observeRelease(r, hooks)
		n.observeFence(r, shown)
	case PoweredDown:
		n.observeRelease(r, hooks)
	}
}

// powerShown counts a node as powering up early, from its allocation. It never does
// so beside an older wake, whose instance could still register and take the job.
func (n *Node) powerShown(r Reading, shown slurm.Node) (power events.Power, early bool) {
	noOlderWake := n.Wake == "" || n.Phase() == Allocated
	if r.ResumesAtOnce && noOlderWake && aboutToResume(shown) {
		return events.PoweringUp, true
	}
	return powerOf(shown, n.Power), false
}

func aboutToResume(shown slurm.Node) bool {
	return shown.Has(slurm.PoweredDown) && shown.Has(slurm.Allocated, slurm.Mixed) &&
		!shown.Has(slurm.PoweringUp, slurm.PoweringDown, slurm.PowerDown, slurm.Completing, slurm.Drain, slurm.Down)
}

// fencedByCrash finds a node whose jobs slurmctld had saved before a crash, but not the RESUME that
// opened it to them. They haven't started, and can't: Slurm ignores the node until the fence is lifted.
// So the node counts as empty, its instance is ended, and the jobs wait for its next wake.
func fencedByCrash(shown slurm.Node) bool {
	return shown.Has(slurm.PoweringDown) && shown.Has(slurm.PoweringUp)
}

// powerOf reads a node's power state. For a second after a POWER_DOWN, a node
// that was asleep or booting has none of the flags that say so.
func powerOf(shown slurm.Node, was events.Power) events.Power {
	switch {
	case shown.Has(slurm.PoweringDown):
		return events.PoweringDown
	case shown.Has(slurm.PoweringUp):
		return events.PoweringUp
	case shown.Has(slurm.PoweredDown):
		return events.PoweredDown
	case shown.Has(slurm.PowerDown) && was == events.PoweredDown:
		return was
	case shown.Has(slurm.PowerDown) && was == events.PoweringUp && shown.Has(slurm.NotResponding):
		return was
	}
	return events.PoweredUp
}

// findWake gives a wake to a node that has none, unless the node is just asleep.
func (n *Node) findWake(r Reading, shown slurm.Node, hooks Hooks, firstSight bool) {
	commented, _ := readComment(shown.Comment)
	switch {
	case firstSight && commented != "":
		n.beginWake(commented, r, hooks)
	// A node that Slurm gave up on while no agent ran needs a wake to get back into service.
	case n.Power != events.PoweredDown, n.holdShown(shown).By == events.HeldBySlurm:
		n.beginWake(r.NewWake(), r, hooks)
	}
}

// replaceWake begins a new wake if Slurm has resumed the node a second time.
func (n *Node) replaceWake(r Reading, hooks Hooks) {
	if n.Power != events.PoweringUp {
		return
	}
	old := n.Wake
	switch {
	case !n.ReleasedAt.IsZero() || hooks.SuspendedAt.After(n.ResumedAt):
		n.beginWake(r.NewWake(), r, hooks)
		n.Replaces = old
	case !n.RegisteredAt.IsZero() && hooks.ResumedAt.After(n.RegisteredAt):
		// No release came between, as when slurmctld crashes and loses its last minutes.
		// A job may still run on the old instance, and Replaces would let the cloud end it.
		n.beginWake(r.NewWake(), r, hooks)
	}
}

func (n *Node) beginWake(wake lifecycle.WakeID, r Reading, hooks Hooks) {
	called := n.called
	n.forgetWake()
	n.Wake = wake
	n.answerCall(called)
	if n.Power == events.PoweringUp {
		n.ResumedAt = orNow(hooks.ResumedAt, r.Now)
	}
}

// copyShown takes over the facts that are read the same way in every phase.
func (n *Node) copyShown(shown slurm.Node) {
	n.Busy, n.Leaving, n.Kept = shown.Busy() && !fencedByCrash(shown), shown.Has(slurm.PowerDown), shown.Kept
	n.setHold(n.holdShown(shown))
	if n.Hold.By == "" {
		n.OldReason = shown.Reason
	}
	n.JobHasInstance = n.JobHasInstance && n.Instance == ""
	n.Instance = ""
	if wake, instance := readComment(shown.Comment); n.Wake != "" && wake == n.Wake {
		n.Instance = instance
	}
}

// observePoweringUp takes the hook's time for a resume that a reading saw before the hook had written.
func (n *Node) observePoweringUp(hooks Hooks) {
	if lag := n.ResumedAt.Sub(hooks.ResumedAt); !hooks.ResumedAt.IsZero() && lag > 0 && lag < hookLag {
		n.ResumedAt = hooks.ResumedAt
		n.putAllocationFirst()
	}
}

// observeUp dates the registration, and the times for which the node has had no work.
func (n *Node) observeUp(r Reading, shown slurm.Node) {
	if n.RegisteredAt.IsZero() {
		n.RegisteredAt = r.Now
		if !r.Continuous {
			n.RegisteredAt = endOfSecond(shown.SlurmdStartedAt, r.Now)
		}
	}
	if shown.Has(slurm.Rebooting) {
		n.DownAfterReboot = shown.DownAfterReboot
	}
	n.observeIdleness(r, shown)
	n.observeCompleting(r, shown)
}

func (n *Node) observeRelease(r Reading, hooks Hooks) {
	if n.ReleasedAt.IsZero() {
		n.ReleasedAt = orNow(hooks.SuspendedAt, r.Now)
	}
}

// observeFence marks a release that a crash of slurmctld could undo. Slurm would then
// give the node jobs again. No command makes it save at once, or says that it has.
func (n *Node) observeFence(r Reading, shown slurm.Node) {
	n.lacksDrain = n.Instance != "" && n.fenceLacksDrain(r, shown)
	if n.Instance == "" || n.lacksDrain {
		n.Unsaved, n.fencedAt = n.lacksDrain, time.Time{}
		return
	}
	n.fencedAt = orNow(n.fencedAt, r.Began)
	n.Unsaved = r.Began.Sub(n.fencedAt) < slurm.SavedWithin
}

// endOfSecond is the latest moment that Slurm can have stamped with a whole second.
func endOfSecond(second, now time.Time) time.Time {
	if end := second.Add(slurmResolution - time.Millisecond); !second.IsZero() && end.Before(now) {
		return end
	}
	return now
}

func orNow(at, now time.Time) time.Time {
	if at.IsZero() {
		return now
	}
	return at
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
