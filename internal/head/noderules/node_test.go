package noderules

import (
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// cycle is one node, and a clock that moves a second for each reading.
type cycle struct {
	Node
	now time.Time
}

func (c *cycle) turn(state string, d events.Desire, g Gating) Action {
	c.now, d.Wake = c.now.Add(time.Second), "w1"
	c.Observe(Reading{Began: c.now, Now: c.now, ResumesAtOnce: true, NewWake: func() lifecycle.WakeID { return "w1" }}, shown(state), Hooks{})
	return c.Step(Input{Shown: shown(state), Desire: d, Gating: g, Now: c.now})
}

func TestANodeGoesThroughEveryPhase(t *testing.T) {
	off, gone := events.Desire{State: events.Off}, events.Desire{State: events.Off, InstanceGone: true}
	open, paused := Gating{Open: true}, Gating{ClosedFor: "paused"}
	c := cycle{now: later()}
	for i, step := range []struct {
		state  string
		desire events.Desire
		gating Gating
		phase  Phase
		sets   slurm.Transition
	}{
		{state: asleep, phase: Asleep},
		{state: "MIXED+POWERED_DOWN", phase: Allocated},
		{state: booting + named, phase: PoweringUp},
		{"IDLE" + named, off, open, Up, slurm.SetPowerDown},
		{"MIXED+POWER_DOWN" + named, off, open, PowerDownPending, ""},
		{"IDLE+POWERING_DOWN" + named, gone, open, FenceUnsaved, ""},
		{"IDLE+POWERING_DOWN" + named, off, open, Fenced, ""},
		{asleep + named, off, open, PoweredDown, slurm.SetDrain},
		{"IDLE+DRAIN+POWERING_DOWN; nodewake: paused", gone, paused, LeftFenced, ""},
		{"IDLE+DRAIN+POWERING_DOWN; nodewake: paused", gone, open, LeftFenced, slurm.SetIdle},
		{state: asleep, phase: Asleep},
	} {
		action := c.turn(step.state, step.desire, step.gating)
		if c.Phase() != step.phase || action.Update.State != step.sets {
			t.Fatalf("step %d: %s and sets %q, want %s and %q", i+1, c.Phase(), action.Update.State, step.phase, step.sets)
		}
		if !action.LookAgainAt.IsZero() {
			c.now = action.LookAgainAt.Add(-time.Second)
		}
	}
}

func TestOpeningANodeClearsEveryReasonButAnAdmins(t *testing.T) {
	gone := events.Desire{State: events.Off, InstanceGone: true}
	for state, want := range map[string]slurm.Update{
		"IDLE+DRAIN+POWERED_DOWN; nodewake: paused":  {State: slurm.SetIdle, ClearReason: true},
		"IDLE+POWERED_DOWN; nodewake: paused":        {State: slurm.SetIdle, ClearReason: true},
		"IDLE+POWERING_DOWN; nodewake: sold out":     {State: slurm.SetResume, ClearReason: true},
		"DOWN+POWERING_DOWN; Not responding":         {State: slurm.SetIdle, ClearReason: true},
		"MIXED+DRAIN; nodewake: making room for one": {State: slurm.SetUndrain, ClearReason: true},
		"IDLE+POWERING_DOWN; bad disk":               {State: slurm.SetResume},
		"IDLE+POWERED_DOWN; bad disk":                {},
		"IDLE+DRAIN+POWERED_DOWN; bad disk":          {},
	} {
		c, desire := cycle{now: later()}, gone
		if strings.HasPrefix(state, "MIXED") {
			desire = events.Desire{}
		}
		c.turn(state, desire, Gating{Open: true})
		c.now = c.now.Add(time.Minute)
		if got := c.turn(state, desire, Gating{Open: true}).Update; got != want {
			t.Errorf("%s: got %+v, want %+v", state, got, want)
		}
	}
}

func TestTheFenceOutlastsAnEviction(t *testing.T) {
	c, gone := cycle{now: later()}, events.Desire{State: events.Off, InstanceGone: true}
	if !c.turn(booting, events.Desire{State: events.Closed}, Gating{}).Evicts {
		t.Fatal("the drain of a booting node evicts no job")
	}
	until := c.now.Add(KillRetriedFor)
	for c.now.Before(until.Add(-time.Second)) {
		if got := c.turn("IDLE+POWERING_DOWN", gone, Gating{}); got != (Action{LookAgainAt: until}) {
			t.Fatalf("%v early, the action is %+v", until.Sub(c.now), got)
		}
	}
	if got := c.turn("IDLE+POWERING_DOWN", gone, Gating{}); got.Update.State != slurm.SetResume {
		t.Errorf("once the wait is over, the action is %+v", got)
	}
}

func TestNoJobIsEvictedOnAnOldReadingOfTheQueue(t *testing.T) {
	for stale, want := range map[bool]slurm.Transition{false: slurm.SetDrain, true: ""} {
		n := after(booting)
		n.Requeueable = true
		in := Input{Shown: shown(booting), Desire: events.Desire{Wake: "w1", State: events.Closed, IfRequeueable: true}, QueueStale: stale}
		if got := n.Step(in).Update.State; got != want {
			t.Errorf("with a stale reading %t, the step is %q, want %q", stale, got, want)
		}
	}
}

func BenchmarkTurn(b *testing.B) {
	n, up := after(booting, "MIXED"+named), shown("MIXED"+named)
	r, d := Reading{Now: later()}, events.Desire{Wake: "w1", State: events.Up, Instance: "i-1"}
	b.ReportAllocs()
	for b.Loop() {
		n.Observe(r, up, Hooks{})
		n.Step(Input{Shown: up, Desire: d, Now: r.Now})
	}
}
