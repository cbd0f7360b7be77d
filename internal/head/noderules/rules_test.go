package noderules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// shown builds a node from "STATE+FLAG; reason; comment".
func shown(text string) slurm.Node {
	parts := append(strings.Split(text, "; "), "", "")
	n := slurm.Node{Name: "n", Reason: parts[1], Comment: parts[2], Unhealthy: strings.HasPrefix(parts[1], "NHC:")}
	for word := range strings.SplitSeq(parts[0], "+") {
		n.Flags = append(n.Flags, slurm.Flag(word))
	}
	return n
}

// after is what the agent remembers once Slurm has shown a node in each state in turn.
func after(states ...string) (t Node) {
	wakes := 0
	l := Reading{Now: time.Unix(1_800_000_000, 0).UTC(), Continuous: true, NewWake: func() lifecycle.WakeID {
		wakes++
		return lifecycle.WakeID(fmt.Sprint("w", wakes))
	}}
	var h Hooks
	for _, state := range states {
		l.Now = l.Now.Add(time.Minute)
		switch state {
		case "suspend hook":
			h.SuspendedAt = l.Now
		case "resume hook":
			h.ResumedAt = l.Now
		default:
			l.Began = l.Now
			t, h = l.observe(t, shown(state), h), Hooks{}
		}
	}
	return t
}

// observe gives a copy of the node after one more reading.
func (r Reading) observe(n Node, s slurm.Node, h Hooks) Node {
	n.Observe(r, s, h)
	return n
}

// later is after every reading in these tests.
func later() time.Time { return time.Unix(2_000_000_000, 0) }

// steer gives the node's next action, and leaves the node as it is.
func steer(n Node, s slurm.Node, d events.Desire, g Gating) Action {
	return n.Step(Input{Shown: s, Desire: d, Gating: g, Now: later()})
}

const (
	asleep   = "IDLE+POWERED_DOWN"
	booting  = "MIXED+NOT_RESPONDING+POWERING_UP"
	named    = "; ; nodewake: wake=w1 instance=i-1"
	refenced = booting + "+POWERING_DOWN"
	onOurs   = "; nodewake: wake=w1 instance=i-1"
	marked   = "; nodewake: held: wake=w1 instance=i-1"
)

func TestObserve(t *testing.T) {
	for _, c := range []struct {
		story  string
		states []string
		want   string
	}{
		{"a sleeping node has no wake", []string{asleep, "MIXED+POWERED_DOWN"}, "powered-down"},
		{"a wake lasts through the cycle", []string{asleep, booting, "MIXED" + named, "IDLE+POWERING_DOWN" + named}, "powering-down w1 i-1 registered"},
		{"a resume after a release replaces the wake", []string{booting, "IDLE+POWERING_DOWN" + named, booting + named}, "powering-up w2 replaces-w1"},
		{"a slurmctld that forgot the registration ends nothing", []string{booting, "MIXED" + named, booting + named}, "powering-up w1 i-1 registered"},
		{"nor does one that forgot the resume too", []string{booting, "MIXED" + named, "resume hook", booting}, "powering-up w2"},
		{"a node that timed out unseen gets a wake to return by", []string{"DOWN+POWERED_DOWN; ResumeTimeout reached"}, "powered-down w1 slurm"},
		{"but stays an admin's if it was", []string{booting + "+DRAIN; mine", "DOWN+POWERED_DOWN; ResumeTimeout reached"}, "powered-down w1 admin"},
		{"even if its resume cleared the reason", []string{booting + "+DRAIN", "DOWN+POWERED_DOWN; ResumeTimeout reached"}, "powered-down w1 admin"},
		{"a sleeper that an admin holds has no wake", []string{"IDLE+DRAIN+POWERED_DOWN; mine"}, "powered-down admin"},
		{"only the hook shows a whole cycle", []string{booting, "suspend hook", booting}, "powering-up w2 replaces-w1"},
		{"a repeated resume is the same wake", []string{booting, booting + "+POWERED_DOWN", booting}, "powering-up w1"},
		{"a revived node keeps its wake", []string{booting, "DOWN+POWERED_DOWN; ResumeTimeout reached", "MIXED"}, "powered-up w1 registered"},
		{"nor is it an admin's for having lost its reason", []string{booting, "DOWN"}, "powered-up w1 registered slurm"},
		{"nor is a closed sleeper", []string{asleep + "+DRAIN; nodewake: paused", "IDLE+DRAIN"}, "powered-up w1 registered slurm"},
		{"unless it was before", []string{booting + "+DRAIN; mine", "DOWN"}, "powered-up w1 registered admin"},
		{"lost state is recovered from the comment", []string{"MIXED; ; nodewake: wake=old instance=i-1"}, "powered-up old i-1 registered"},
		{"a stale comment starts nothing", []string{asleep, asleep + named}, "powered-down"},
		{"a failed boot never reads as up", []string{booting, "DOWN+DRAIN+POWER_DOWN+NOT_RESPONDING; nodewake: late"}, "powering-up w1 nodewake"},
		{"nor does a sleeper being powered down", []string{asleep, "IDLE+POWER_DOWN"}, "powered-down"},
		{"Slurm's own reason", []string{"DOWN+NOT_RESPONDING; Not responding"}, "powered-up w1 registered slurm"},
		{"and its list of shortages", []string{"IDLE+DRAIN; Low CPUs, Low RealMemory (reported:1 < 90.00% of configured:9)"}, "powered-up w1 registered slurm"},
		{"but not an admin's like them", []string{"IDLE+DRAIN; Low RealMemory, replacing a DIMM"}, "powered-up w1 registered admin"},
		{"even after one that RESUME left behind", []string{"IDLE; mended", "DOWN; mended : Not responding"}, "powered-up w1 registered slurm"},
		{"a health check's drain is no admin's", []string{"IDLE", "IDLE+DRAIN; NHC: no GPU"}, "powered-up w1 registered slurm"},
		{"even on a sleeper, which gets a wake to return by", []string{asleep, asleep + "+DRAIN; NHC: no GPU"}, "powered-down w1 slurm"},
		{"unless it was written over one", []string{"IDLE+DRAIN; mine", "IDLE+DRAIN; NHC: no GPU", "IDLE+DRAIN; NHC: no GPU"}, "powered-up w1 registered admin"},
		{"a marked comment shows an erased drain to a new agent", []string{"IDLE+POWERING_DOWN; mine" + marked}, "powering-down w1 i-1 admin"},
		{"any other is an admin's", []string{"IDLE+DRAIN; Not responding to ssh, keep it"}, "powered-up w1 registered admin"},
	} {
		n := after(c.states...)
		words := fmt.Sprintln(n.Power, n.Wake, n.Instance)
		if n.Replaces != "" {
			words += " replaces-" + string(n.Replaces)
		}
		if !n.RegisteredAt.IsZero() {
			words += " registered"
		}
		if got := strings.Join(strings.Fields(words+" "+string(n.Hold.By)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.story, got, c.want)
		}
	}
}

func TestErasedDrain(t *testing.T) {
	for before, want := range map[string]events.Holder{"IDLE": events.HeldByAdmin, "IDLE; mine": "", "IDLE+DRAIN+POWER_DOWN; mine": events.HeldByAdmin} {
		n := after(booting, before)
		n.PowerDownSent = true
		if got := n.holdShown(shown("IDLE+POWERING_DOWN; mine")).By; got != want {
			t.Errorf("after %q the node is held by %q, want %q", before, got, want)
		}
	}
}

func TestADrainWithNoReasonStaysTheAdmins(t *testing.T) {
	const silent = "DOWN+DRAIN+NOT_RESPONDING; Not responding"
	if got := after(booting, "IDLE", "IDLE+DRAIN", silent, silent).Hold; got.By != events.HeldByAdmin {
		t.Errorf("the hold is %+v", got)
	}
}

func TestAnAdminsHoldOutlivesAReasonFromSlurmd(t *testing.T) {
	for _, c := range []struct{ held, written, want string }{
		{"MIXED+DRAIN; mine", "Kill task failed", "mine : Kill task failed"},
		{"MIXED+DRAIN; mine", "Kill task failed (JobId=7 StepId=0)", "mine : Kill task failed (JobId=7 StepId=0)"},
		{"DOWN; mine", "SlurmdSpoolDir is full", "mine : SlurmdSpoolDir is full"},
		{"MIXED+DRAIN; mine : Kill task failed (JobId=6 StepId=0)", "Kill task failed (JobId=7 StepId=0)", "mine : Kill task failed (JobId=7 StepId=0)"},
		{"MIXED+DRAIN", "Kill task failed", LostDrainReason + " : Kill task failed"},
	} {
		overwritten := "MIXED+DRAIN; " + c.written
		n := after(booting, "MIXED", c.held, overwritten, overwritten)
		update := steer(n, shown(overwritten), events.Desire{}, Gating{}).Update
		if n.Hold.By != events.HeldByAdmin || update != (slurm.Update{State: slurm.SetDrain, Reason: c.want}) {
			t.Errorf("after %q the hold is %+v and the update %+v, want the reason %q", c.held, n.Hold, update, c.want)
		}
		if by := after("MIXED+DRAIN; " + c.want).Hold.By; by != events.HeldByAdmin {
			t.Errorf("an agent with no state takes %q to be by %q", c.want, by)
		}
	}
	if by := after(booting, "MIXED", "MIXED+DRAIN; Kill task failed").Hold.By; by != events.HeldBySlurm {
		t.Errorf("with no admin's hold before it, the drain is by %q", by)
	}
}

func TestAHeldReleasePutsBackNoHealthChecksReason(t *testing.T) {
	const leaving, erased = "IDLE+DRAIN+POWER_DOWN; NHC: no GPU" + marked, "IDLE+POWERING_DOWN; NHC: no GPU" + marked
	for want, n := range map[string]Node{
		"mine":          after(booting, "IDLE+DRAIN; mine", leaving, erased),
		LostDrainReason: after(leaving, erased), // The agent has lost its state.
	} {
		if got := steer(n, shown(erased), events.Desire{}, Gating{}).Update; got.State != slurm.SetDrain || got.Reason != want {
			t.Errorf("the update is %+v, want a drain for %q", got, want)
		}
	}
}

func TestAFenceThatACrashPutBackEndsTheWakeAndSparesItsJobs(t *testing.T) {
	n := after(booting, refenced, refenced)
	if n.Busy || n.Power != events.PoweringDown {
		t.Errorf("the report %+v keeps the cloud from ending the instance", n.NodeState)
	}
	gone := events.Desire{Wake: "w1", State: events.Off, InstanceGone: true}
	if got := steer(n, shown(refenced), gone, Gating{ClosedFor: "paused"}).Update.State; got != slurm.SetResume {
		t.Errorf("under a closed gate the node is set %q", got)
	}
	if n = after(booting, refenced, booting+"+POWERED_DOWN"); n.Wake != "w2" || n.Power != events.PoweringUp || !n.Busy {
		t.Errorf("once the fence is lifted the report is %+v, want a new wake", n.NodeState)
	}
}

func TestAJobThatComesAsTheFenceIsLiftedIsNotDrainedAway(t *testing.T) {
	const allocated = "ALLOCATED+POWERED_DOWN"
	n := after(booting, "IDLE+POWERING_DOWN")
	n.Observe(Reading{Began: later(), Now: later()}, shown(allocated), Hooks{})
	gone := events.Desire{Wake: "w1", State: events.Off, InstanceGone: true}
	action := steer(n, shown(allocated), gone, Gating{ClosedFor: "its partition is deleted"})
	if n.Wake != "w1" || !action.Finished {
		t.Errorf("wake %s gets %+v, want the old wake to finish with no update", n.Wake, action)
	}
}

func TestAReleaseIsUnsavedUntilSlurmHasShownItForLongEnough(t *testing.T) {
	const up, released = "IDLE" + named, "IDLE+POWERING_DOWN" + named
	n, gone := after(booting, up), events.Desire{Wake: "w1", State: events.Off, InstanceGone: true}
	for _, step := range []struct {
		second  int64
		state   string
		unsaved bool
	}{
		{0, released, true}, {5, released, true},
		{6, up, false}, // A crash has undone it.
		{7, released, true}, {12, released, true}, {13, released, false},
	} {
		// Only a reading that began late enough counts.
		began := time.Unix(1_900_000_000+step.second, 0)
		n = Reading{Began: began, Now: began.Add(time.Minute)}.observe(n, shown(step.state), Hooks{})
		lifts := steer(n, shown(step.state), gone, Gating{}).Update.State == slurm.SetResume
		if n.Unsaved != step.unsaved || lifts != (step.second == 13) {
			t.Errorf("at %d s unsaved is %t, and the fence is lifted: %t", step.second, n.Unsaved, lifts)
		}
	}
}

func TestSteer(t *testing.T) {
	off, gone := events.Desire{State: events.Off}, events.Desire{State: events.Off, InstanceGone: true}
	failBoot := events.Desire{State: events.Closed, WhileBooting: true}
	planned := events.Desire{State: events.Closed, WhileUp: true}
	dead := events.Desire{State: events.Closed, InstanceGone: true, Instance: "i-1"}
	reclaimed := events.Desire{State: events.Closed, Interrupted: true, Instance: "i-1"}
	release := events.Desire{State: events.Off, EvenIfHeld: true}
	deadAndHeld := events.Desire{State: events.Up, InstanceGone: true, Instance: "i-1"}
	for _, c := range []struct {
		story, state string
		desire       events.Desire
		want         string
	}{
		{"a node whose registration Slurm has lost isn't drained under its jobs", "MIXED+POWERING_UP", planned, ""},
		{"but it is once it has registered again", "MIXED", planned, "DRAIN"},
		{"or has no job", "IDLE+POWERING_UP", planned, "DRAIN"},
		{"an idle node is powered down", "IDLE", off, "POWER_DOWN"},
		{"a sleeping one is drained first", asleep, off, "DRAIN"},
		{"and then fenced", asleep + "+DRAIN; nodewake: going", off, "POWER_DOWN"},
		{"a busy one isn't", "MIXED", off, ""},
		{"nor one that was busy since", "IDLE", events.Desire{State: events.Off, IdleAt: time.Unix(1, 0)}, ""},
		{"nor an admin's", "IDLE+DRAIN; mine", off, ""},
		{"until drained_timeout, when it is marked", "IDLE+DRAIN; mine" + onOurs, release, "POWER_DOWN comment"},
		{"one that never registered is set down first", "IDLE+DRAIN+POWERING_UP; mine" + onOurs, release, "DOWN"},
		{"and then marked", "DOWN+DRAIN+POWERING_UP; mine" + onOurs, release, "POWER_DOWN comment"},
		{"either only if it is still empty", "MIXED+DRAIN; mine" + onOurs, release, ""},
		{"the mark stays until Slurm acts", "IDLE+DRAIN+POWER_DOWN; mine" + marked, release, ""},
		{"the erased drain is put back, and the mark goes", "IDLE+POWERING_DOWN; mine" + marked, release, "DRAIN comment"},
		{"also on a node that is down", "DOWN+POWERING_DOWN; mine" + marked, release, "DRAIN comment"},
		{"a mark also goes where an admin has drained the node again", "IDLE+DRAIN+POWERING_DOWN; mine" + marked, release, " comment"},
		{"an admin's drain doesn't keep dead jobs from their requeue", "MIXED+DRAIN; mine" + onOurs, deadAndHeld, "DOWN"},
		{"nor does a mere stop", "MIXED+DRAIN; mine" + onOurs, events.Desire{State: events.Up, InstanceStopped: true, Instance: "i-1"}, "DOWN"},
		{"another wake's desire is ignored", "IDLE", events.Desire{State: events.Off, Wake: "w0"}, ""},
		{"the fence stays until the instance goes", "IDLE+POWERING_DOWN", off, ""},
		{"and is lifted then", "IDLE+POWERING_DOWN" + named, gone, "RESUME comment"},
		{"unless that would undo an admin's drain", "IDLE+DRAIN+POWERING_DOWN; mine", gone, "finish"},
		{"a fence that a crash put back under a job stays until the instance goes", refenced, off, ""},
		{"and is lifted then", refenced + named, gone, "RESUME comment"},
		{"with any drain that the crash put back", refenced + "+DRAIN" + named, gone, "RESUME comment"},
		{"a failed boot is drained", booting, failBoot, "DRAIN"},
		{"then downed", "IDLE+DRAIN+POWERING_UP; nodewake: late", failBoot, "DOWN"},
		{"then powered down", "DOWN+DRAIN+POWERING_UP; nodewake: late", failBoot, "POWER_DOWN"},
		{"one that registered is left", "MIXED", failBoot, ""},
		{"one that registered just before the drain keeps its job", "MIXED+DRAIN; nodewake: late", failBoot, ""},
		{"a dead instance's jobs are requeued", "MIXED+DRAIN; nodewake: dead; nodewake: wake=w1 instance=i-1", dead, "DOWN"},
		{"but not for another instance's death", "MIXED+DRAIN; nodewake: dead; nodewake: wake=w1 instance=i-2", dead, ""},
		{"a reclaimed instance's node is drained", "MIXED" + named, reclaimed, "DRAIN"},
		{"and its jobs are warned", "MIXED+DRAIN; nodewake: spot; nodewake: wake=w1 instance=i-1", reclaimed, "warn"},
		{"but a node on another instance isn't drained", "MIXED; ; nodewake: wake=w1 instance=i-2", reclaimed, ""},
		{"nor are its jobs warned", "MIXED+DRAIN; mine; nodewake: wake=w1 instance=i-2", events.Desire{State: events.Up, Interrupted: true, Instance: "i-1"}, ""},
	} {
		if c.desire.Wake == "" {
			c.desire.Wake = "w1"
		}
		m := steer(after(booting, c.state, c.state), shown(c.state), c.desire, Gating{})
		got := string(m.Update.State)
		if m.Update.SetComment {
			got += " comment"
		}
		if m.Finished {
			got += "finish"
		}
		if m.WarnJobs {
			got += "warn"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.story, got, c.want)
		}
	}
}

func TestJobsKeepANodeForAsLongAsTheyMayRunOnIt(t *testing.T) {
	const completing = "IDLE+COMPLETING+DRAIN; nodewake: spot; nodewake: wake=w1 instance=i-1"
	now := time.Now()
	for story, c := range map[string]struct {
		desire events.Desire
		down   bool
	}{
		"a job that saves its work isn't stuck":   {events.Desire{CompletingAt: now, ReclaimAt: now.Add(time.Second)}, false},
		"unless the reclaim is overdue":           {events.Desire{CompletingAt: now, ReclaimAt: now}, true},
		"it may go on saving during a shutdown":   {events.Desire{InstanceGone: true, InstanceShuttingDown: true}, false},
		"but not once the instance is terminated": {events.Desire{InstanceGone: true}, true},
	} {
		n := after(completing, completing)
		n.JobsWarned, n.CompletingAt = true, now
		c.desire.Wake, c.desire.State, c.desire.Instance = n.Wake, events.Closed, "i-1"
		action := n.Step(Input{Shown: shown(completing), Desire: c.desire, Now: now})
		if down := action.Update.State == slurm.SetDown; down != c.down || action.LosesJobs != (c.down && c.desire.InstanceGone) {
			t.Errorf("%s: got %+v", story, action)
		}
	}
}

// Whatever Slurm shows and the cloud asks, no step ends a running job or undoes an admin's hold.
func TestNoStepHarmsAJobOrAHold(t *testing.T) {
	word := func(t *rapid.T, words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
	state := rapid.Custom(func(t *rapid.T) string {
		return word(t, "IDLE", "MIXED", "ALLOCATED", "DOWN", "IDLE+COMPLETING") + word(t, "", "+DRAIN") + word(t, "", "+POWER_DOWN") +
			word(t, "", "+POWERING_UP+NOT_RESPONDING", "+POWERING_DOWN", "+POWERED_DOWN") +
			word(t, "; mine", "; nodewake: sick", "; Not responding") + word(t, "", "; nodewake: wake=w1 instance=i-1")
	})
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			states := rapid.SliceOfN(state, 1, 3).Draw(t, "states")
			n, tracked := shown(states[len(states)-1]), after(states...)
			d := events.Desire{
				Wake: tracked.Wake, State: events.DesiredState(word(t, "up", "off", "closed")), Instance: lifecycle.InstanceID(word(t, "", "i-1", "i-2")),
				EvenIfHeld: rapid.Bool().Draw(t, "held"), InstanceGone: rapid.Bool().Draw(t, "gone"), WhileBooting: rapid.Bool().Draw(t, "booting"),
			}
			rest := Gating{ClosedFor: word(t, "", "paused"), Open: rapid.Bool().Draw(t, "open"), Static: rapid.Bool().Draw(t, "static")}
			update := steer(tracked, n, d, rest).Update
			step := update.State
			if step == slurm.SetDrain && tracked.Wake == "" && n.Busy() {
				t.Fatalf("DRAIN evicts the job of %v", n)
			}
			if step == slurm.SetDown && (n.Busy() && (!d.InstanceGone || d.Instance != "i-1") || !n.Has(slurm.Drain)) {
				t.Fatalf("DOWN for %v with %+v", n, d)
			}
			keepsHold := (step == slurm.SetDown && update.Reason == "mine") || (step == slurm.SetPowerDown && d.EvenIfHeld && strings.HasPrefix(update.Comment, heldMark))
			if step != "" && !keepsHold && n.Reason == "mine" && n.Has(slurm.Drain, slurm.Down) {
				t.Fatalf("%s for %v with %+v", step, n, d)
			}
		}
	})
}
