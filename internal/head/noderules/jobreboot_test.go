package noderules

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

func TestWhoHoldsANodeWhoseRebootTimedOut(t *testing.T) {
	const timedOut = " : reboot issued : reboot timed out"
	for _, c := range []struct {
		before, now string
		want        events.Holder
	}{
		{"IDLE", "DOWN; reboot requested" + timedOut, events.HeldBySlurm},
		{"MIXED+DRAIN; Reboot ASAP", "DOWN+DRAIN; Reboot ASAP" + timedOut, events.HeldBySlurm},
		{"MIXED; kernel", "DOWN; kernel" + timedOut, events.HeldBySlurm},
		{"IDLE+DRAIN; disk", "DOWN+DRAIN; disk" + timedOut, events.HeldByAdmin},
		{"IDLE+DRAIN; disk", "DOWN; disk" + timedOut, events.HeldByAdmin},
		{"IDLE; disk", "DOWN+DRAIN; disk" + timedOut, events.HeldByAdmin},
	} {
		if got := after(asleep, booting, "IDLE", c.before, c.now).Hold.By; got != c.want {
			t.Errorf("after %q and %q the node is held by %q, want %q", c.before, c.now, got, c.want)
		}
	}
}

func TestOnlyAnInstanceFromBeforeAJobsRebootIsStranded(t *testing.T) {
	for _, c := range []struct {
		story  string
		before []string
		since  []string
		ago    time.Duration
		want   bool
	}{
		{"it was up", []string{asleep, booting, "IDLE"}, []string{"resume hook", booting}, 0, true},
		{"it was booting", []string{asleep, booting}, []string{"resume hook", booting}, 0, true},
		{"it was asleep", []string{asleep}, []string{"resume hook", booting}, 0, false},
		{"the reading came before the hook", []string{asleep, booting}, []string{booting}, 59 * time.Second, false},
		{"it was released meanwhile", []string{asleep, booting, "IDLE"}, []string{"suspend hook", "resume hook", booting}, 0, false},
		{"it has come up since", []string{asleep, booting, "IDLE"}, []string{"resume hook", "MIXED"}, 0, false},
		{"an admin has drained it", []string{asleep, booting, "IDLE"}, []string{"resume hook", booting + "+DRAIN; disk"}, 0, false},
	} {
		askedAt := time.Unix(1_800_000_000, 0).Add(time.Duration(len(c.before)+1)*time.Minute - c.ago)
		n := after(append(c.before, c.since...)...)
		if got := n.AwaitsReboot(after(c.before...), askedAt); got != c.want {
			t.Errorf("%s: got %t, want %t", c.story, got, c.want)
		}
	}
}

func TestOnlyANodeThatIsBackFromASlowRebootIsResumed(t *testing.T) {
	const issued = "; reboot requested : reboot issued"
	timedOutAt := time.Unix(1_800_001_000, 0)
	for story, c := range map[string]struct {
		change  func(rebooting, back *slurm.Node, in *Input)
		resumed bool
	}{
		"it is back":                  {func(_, _ *slurm.Node, _ *Input) {}, true},
		"it came too late":            {func(_, back *slurm.Node, _ *Input) { back.RebootAwaited = false }, false},
		"only its slurmd restarted":   {func(_, back *slurm.Node, _ *Input) { back.BootedAt = time.Unix(1_800_000_000, 0) }, false},
		"that boot is an earlier one": {func(_, back *slurm.Node, _ *Input) { back.SlurmdStartedAt = timedOutAt.Add(-time.Minute) }, false},
		"it booted a second ago":      {func(_, back *slurm.Node, in *Input) { in.Now = back.BootedAt.Add(time.Second) }, false},
		"it has nextstate=DOWN":       {func(rebooting, _ *slurm.Node, _ *Input) { rebooting.DownAfterReboot = true }, false},
		"an admin had drained it":     {func(_, back *slurm.Node, _ *Input) { back.Reason = "disk : reboot issued : reboot timed out" }, false},
		"it registered too small":     {func(_, back *slurm.Node, _ *Input) { back.Flags = append(back.Flags, slurm.InvalidReg) }, false},
		"the reading is old":          {func(_, _ *slurm.Node, in *Input) { in.ShownStale = true }, false},
		"the cloud has closed it":     {func(_, _ *slurm.Node, in *Input) { in.Desire = events.Desire{Wake: "w1", State: events.Closed} }, false},
	} {
		rebooting, back, in := shown("DOWN+REBOOT_ISSUED"+issued), shown("DOWN"+issued+" : reboot timed out"), Input{Now: later()}
		back.RebootAwaited, back.RebootTimedOutAt = true, timedOutAt
		back.BootedAt, back.SlurmdStartedAt = timedOutAt.Add(-20*time.Second), timedOutAt.Add(20*time.Second)
		c.change(&rebooting, &back, &in)
		r := Reading{Now: later(), Continuous: true}
		n := r.observe(r.observe(after(asleep, booting, "IDLE"), rebooting, Hooks{}), back, Hooks{})
		in.Shown = back
		if resumed := n.Step(in).Update.State == slurm.SetResume; resumed != c.resumed {
			t.Errorf("%s: resumed is %t", story, resumed)
		}
		if back.RebootAwaited && n.Hold.By != events.HeldByAdmin {
			t.Errorf("%s: the node is held by %q, for which the cloud would release it", story, n.Hold.By)
		}
	}
}
