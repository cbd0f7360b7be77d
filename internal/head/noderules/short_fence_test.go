package noderules

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

func TestAShortFenceIsDrainedIfItsInstanceMayYetBoot(t *testing.T) {
	const released = "IDLE+POWERING_DOWN" + named
	for _, c := range []struct {
		story, before, state string
		short, drained       bool
	}{
		{"a boot that was given up", booting + named, released, true, true},
		{"one whose node stays down", booting + named, "DOWN+POWERING_DOWN; nodewake: late" + onOurs, true, true},
		{"a reboot", "DOWN+REBOOT_ISSUED; reboot issued" + onOurs, released, true, true},
		{"a silent node", "IDLE+NOT_RESPONDING" + named, released, true, true},
		{"a node that answered", "IDLE" + named, released, true, false},
		{"a node with no instance", booting, "IDLE+POWERING_DOWN", true, false},
		{"a node with jobs", booting + named, refenced + named, true, false},
		{"an admin's down", booting + named, "DOWN+POWERING_DOWN; mine" + onOurs, true, false},
		{"a fence of full length", booting + named, released, false, false},
	} {
		n := after(booting, c.before)
		for _, now := range []time.Time{later(), later().Add(time.Minute)} {
			n.Observe(Reading{Began: now, Now: now, ShortFence: c.short}, shown(c.state), Hooks{})
		}
		drained := steer(n, shown(c.state), events.Desire{}, Gating{}).Update.State == slurm.SetDrain
		if drained != c.drained || n.Unsaved != c.drained {
			t.Errorf("%s: drained is %t and unsaved %t, want both %t", c.story, drained, n.Unsaved, c.drained)
		}
	}
}

func TestAShortFenceCountsOnceItsDrainIsSaved(t *testing.T) {
	const released, drained = "IDLE+POWERING_DOWN" + named, "IDLE+DRAIN+POWERING_DOWN; nodewake: going" + onOurs
	n := after(booting, booting+named)
	for _, step := range []struct {
		second  int64
		state   string
		unsaved bool
	}{{0, released, true}, {10, drained, true}, {15, drained, true}, {16, drained, false}} {
		now := time.Unix(later().Unix()+step.second, 0)
		n.Observe(Reading{Began: now, Now: now, ShortFence: true}, shown(step.state), Hooks{})
		if n.Unsaved != step.unsaved {
			t.Errorf("at %d s unsaved is %t", step.second, n.Unsaved)
		}
	}
}
