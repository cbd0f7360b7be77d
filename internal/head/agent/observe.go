package agent

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// tracked is what the agent remembers about a node.
type tracked struct {
	events.NodeState
	// Waker is the job in NodeState.Job, for as long as it hasn't started.
	Waker      waker     `json:"waker,omitzero"`
	LastBusyAt time.Time `json:"last_busy_at,omitzero"`
	// PowerDownSent is stored before the command runs.
	PowerDownSent bool `json:"power_down_sent,omitempty"`
	// OldReason is what the node showed while nobody held it: later releases
	// leave a reason behind after RESUME, and append their own to it.
	OldReason string `json:"old_reason,omitempty"`
	// EvictedAt is when we took off it the jobs that waited for it, or whose instance had died.
	EvictedAt time.Time `json:"evicted_at,omitzero"`
	// HeardAgain is set once Slurm has been made to hear from it a second time.
	HeardAgain bool `json:"heard_again,omitempty"`
	// JobsWarned is set once its jobs know that EC2 is reclaiming its instance.
	JobsWarned bool `json:"jobs_warned,omitempty"`
	// LeftFenced marks a node whose wake is over, but which an admin's hold or
	// a gate keeps powering down.
	LeftFenced bool `json:"left_fenced,omitempty"`
	// fencedAt is when this agent first saw it powering down. A stored time could be from another clock.
	fencedAt time.Time
}

// hooks are the times of the latest hook calls for a node since the last look.
type hooks struct{ resumedAt, suspendedAt time.Time }

// look is the circumstances of one reading of Slurm's nodes.
type look struct {
	// began is from before the reading, and now from after it.
	began, now time.Time
	// watching says that the last reading was a moment ago.
	watching bool
	// restarted says that slurmctld may have restarted, and reset its busy clocks.
	restarted bool
	// early lets a wake begin with the allocation, a second ahead of the resume.
	early   bool
	newWake func() lifecycle.WakeID
}

// observe works out a node's state from what Slurm shows now. The hooks only
// sharpen its times, and reveal a whole cycle that passed unseen.
func (l look) observe(t tracked, n slurm.Node, h hooks) tracked {
	was := t.Power
	t.Power = powerOf(n, was)
	// Never beside an older wake, whose instance could still register and take the job.
	early := l.early && (t.Wake == "" || t.Early) && aboutToResume(n)
	if early {
		t.Power = events.PoweringUp
	}
	if t.Wake == "" && t.Power == events.PoweredDown && was == events.PoweredDown && n.Busy() {
		return t // Allocated, and about to be resumed. That is the change to report.
	}
	t.LeftFenced = t.LeftFenced && t.Power == events.PoweringDown
	t = l.withWake(t, was, n, h)
	t.Early = early
	t.Busy, t.Leaving, t.Hold = n.Busy(), n.Has(slurm.PowerDown), holdOn(n, t)
	t.Requeueable = t.Requeueable && t.Power == events.PoweringUp
	t.Pins = t.Pins && t.Power == events.PoweringUp && t.Instance == ""
	if t.Wake == "" && t.Hold.By == events.HeldByNodewake {
		t.Hold = events.Hold{} // The gate's doing, which may close thousands of nodes. The cloud knows.
	}
	if t.Hold.By == "" {
		t.OldReason = n.Reason
	}
	if t.Wake == "" {
		return t
	}
	t.Instance = ""
	if wake, instance := readComment(n.Comment); wake == t.Wake {
		t.Instance = instance
	}

	switch t.Power {
	case events.PoweringUp:
		if !h.resumedAt.IsZero() && h.resumedAt.Before(t.ResumedAt) && t.ResumedAt.Sub(h.resumedAt) < time.Second {
			t.ResumedAt = h.resumedAt // The poll saw it before the hook had written.
			t = allocatedFirst(t)
		}
	case events.PoweredUp:
		t = l.whileUp(t, n)
	case events.PoweringDown, events.PoweredDown:
		if t.ReleasedAt.IsZero() || t.Power == events.PoweringDown && was != events.PoweringDown {
			t.ReleasedAt = l.orNow(h.suspendedAt)
		}
	}
	return l.withUnsaved(t)
}

// withUnsaved marks a release that slurmctld could forget. It would then take the node
// for up, and give it jobs. No command makes it save at once, or says that it has.
func (l look) withUnsaved(t tracked) tracked {
	if t.Power != events.PoweringDown || t.Instance == "" {
		t.fencedAt, t.Unsaved = time.Time{}, false
		return t
	}
	if t.fencedAt.IsZero() {
		t.fencedAt = l.began
	}
	t.Unsaved = l.began.Sub(t.fencedAt) < slurm.SavedWithin
	return t
}

func aboutToResume(n slurm.Node) bool {
	return n.Has(slurm.PoweredDown) && n.Has(slurm.Allocated, slurm.Mixed) &&
		!n.Has(slurm.PoweringUp, slurm.PoweringDown, slurm.PowerDown, slurm.Completing, slurm.Drain, slurm.Down)
}

// powerOf reads a node's place in the cycle. For a second after a POWER_DOWN,
// a node that was asleep or booting has none of the flags that say so.
func powerOf(n slurm.Node, was events.Power) events.Power {
	switch {
	case n.Has(slurm.PoweringDown):
		return events.PoweringDown
	case n.Has(slurm.PoweringUp):
		return events.PoweringUp
	case n.Has(slurm.PoweredDown):
		return events.PoweredDown
	case n.Has(slurm.PowerDown) && was == events.PoweredDown:
		return was
	case n.Has(slurm.PowerDown) && was == events.PoweringUp && n.Has(slurm.NotResponding):
		return was
	}
	return events.PoweredUp
}

// withWake begins a wake where Slurm shows one that the agent has no id for.
func (l look) withWake(t tracked, was events.Power, n slurm.Node, h hooks) tracked {
	commented, _ := readComment(n.Comment)
	wasOver := !t.ReleasedAt.IsZero() || h.suspendedAt.After(t.ResumedAt)
	resumedAgain := !t.RegisteredAt.IsZero() && h.resumedAt.After(t.RegisteredAt)
	next := withoutWake(t)
	switch {
	case t.Wake != "" && t.Power == events.PoweringUp && wasOver:
		next.Wake, next.Replaces = l.newWake(), t.Wake
	case t.Wake != "" && t.Power == events.PoweringUp && resumedAgain:
		// No release came between, as when slurmctld crashes and loses its last
		// minutes. A job may still run there, so the instance isn't vouched free.
		next.Wake = l.newWake()
	case t.Wake != "" || t.LeftFenced:
		return t
	case was == "" && commented != "":
		next.Wake = commented
	case t.Power == events.PoweredDown && holdOn(n, t).By != events.HeldBySlurm:
		// One that Slurm gave up on while the agent was away needs a wake to get back into service.
		return t
	default:
		next.Wake = l.newWake()
	}
	if next.Power == events.PoweringUp {
		next.ResumedAt = l.orNow(h.resumedAt)
	}
	return next
}

func withoutWake(t tracked) tracked {
	return tracked{OldReason: t.OldReason, NodeState: events.NodeState{
		Node: t.Node, Partition: t.Partition, Pool: t.Pool, Stamp: t.Stamp, Power: t.Power, Hold: t.Hold,
	}}
}

func (l look) whileUp(t tracked, n slurm.Node) tracked {
	t.ReleasedAt = time.Time{}
	if t.RegisteredAt.IsZero() {
		t.RegisteredAt = l.now
		if !l.watching {
			t.RegisteredAt = l.within(n.SlurmdStartedAt)
		}
	}
	// A job can come and go between two looks, leaving only Slurm's busy clock moved.
	wasBusy := !n.LastBusyAt.Equal(t.LastBusyAt) && n.LastBusyAt.After(t.IdleAt) && !l.restarted
	if !t.IdleAt.IsZero() && (t.Busy || wasBusy) {
		endedAt := l.now
		if !t.Busy {
			endedAt = l.within(n.LastBusyAt)
		}
		t.IdledSeconds += max(0, endedAt.Sub(t.IdleAt)).Round(time.Second).Seconds()
	}
	switch {
	case t.Busy:
		t.IdleAt = time.Time{}
	case t.IdleAt.IsZero() || wasBusy:
		t.IdleAt = latest(l.within(n.LastBusyAt), t.RegisteredAt)
	}
	t.LastBusyAt = n.LastBusyAt
	return t
}

// within is the latest that something can have happened which Slurm stamped
// with a whole second.
func (l look) within(second time.Time) time.Time {
	if end := second.Add(time.Second - time.Millisecond); !second.IsZero() && end.Before(l.now) {
		return end
	}
	return l.now
}

func (l look) orNow(at time.Time) time.Time {
	if at.IsZero() {
		return l.now
	}
	return at
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
