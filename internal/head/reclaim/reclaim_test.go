package reclaim

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const delay = 121 * time.Second

// at counts from the warning.
func at(seconds int) time.Time { return time.Unix(1798200000+int64(seconds), 0).UTC() }

// shown reads a job such as "RUNNING a b no-requeue". The script is on node a.
func shown(text string) slurm.Run {
	words := strings.Fields(text)
	r := slurm.Run{Job: slurm.Job{Key: "7", ID: "7", State: slurm.JobState(words[0]), Batch: true, Requeueable: true}, BatchHost: "a", Priority: 50}
	for _, word := range words[1:] {
		switch word {
		case "no-requeue":
			r.Requeueable = false
		case "srun":
			r.Batch, r.Requeueable, r.BatchHost = false, false, ""
		case "requeued", "twice":
			r.Restarts++
		case "delayed":
			r.BatchHost, r.SubmittedAt, r.EligibleAt = "", at(10), at(10).Add(delay)
		case "later":
			r.EligibleAt = at(100)
		case "held":
			r.Priority = 0
		case "unfit":
			r.Priority, r.FitsNoNode = 0, true
		case "exclusive":
			r.Exclusive = true
		case "first":
			r.ID = "7+0"
		case "second":
			r.Key, r.ID = "8", "7+1"
		default:
			r.Nodes = append(r.Nodes, lifecycle.NodeName(word))
		}
	}
	return r
}

// reading is what Slurm shows at some second, with a comma between components, and the action that should follow.
type reading struct {
	second      int
	shown, want string
}

// play stores and loads the record between any two steps, as if the agent restarted there.
func play(t *testing.T, notices map[lifecycle.NodeName]Notice, prepare func(Jobs, *Input), readings ...reading) {
	t.Helper()
	jobs := Jobs{}
	for i, r := range readings {
		in := Input{RequeueDelay: delay, Now: at(r.second)}
		var placed []slurm.Job
		for component := range strings.SplitSeq(r.shown, ",") {
			in.Components, placed = append(in.Components, shown(component)), append(placed, shown(component).Job)
		}
		if i == 0 {
			jobs.Find(placed, notices, in.Now)
		}
		if prepare != nil {
			prepare(jobs, &in)
		}
		j := jobs["7"]
		action := j.Step(&in)
		if action.Do == Signal {
			j.Told = Signalled
		}
		got := string(action.Do) + " " + action.Signal
		if action.Counts {
			got += " counts"
		}
		if action.GuardsDependants {
			got += " guards"
		}
		if got = strings.Join(strings.Fields(got), " "); got != r.want {
			t.Errorf("at %d s, with the job %s: got %q, want %q", r.second, r.shown, got, r.want)
		}
		stored, err := json.Marshal(Jobs{"7": j})
		if jobs = (Jobs{}); err != nil || json.Unmarshal(stored, &jobs) != nil {
			t.Fatalf("the record %s doesn't load: %v", stored, err)
		}
	}
}

func warned(signal string, nodes ...lifecycle.NodeName) map[lifecycle.NodeName]Notice {
	notices := map[lifecycle.NodeName]Notice{}
	for _, name := range nodes {
		notices[name] = Notice{At: at(120), Signal: signal}
	}
	return notices
}

func withNoKill(noKill bool) func(Jobs, *Input) {
	return func(jobs Jobs, in *Input) {
		j := jobs["7"]
		j.Sort(in.Components, map[slurm.JobKey]bool{"7": noKill})
		jobs["7"] = j
	}
}

func TestTermComesWithTheRequeue(t *testing.T) {
	play(t, warned("TERM", "a"), nil,
		reading{0, "RUNNING a", "requeue counts"},
		reading{1, "RUNNING a", "requeue"}, // Slurm didn't get the first.
		reading{2, "COMPLETING a requeued", ""},
		reading{10, "PENDING requeued delayed", "return"})
}

func TestAJobWaitsAMomentBeforeItMayReturnToASurvivingNode(t *testing.T) {
	play(t, warned("TERM", "b"), withNoKill(false),
		reading{0, "RUNNING a b", "requeue counts"},
		reading{11, "PENDING requeued delayed", ""},
		reading{12, "PENDING requeued delayed", "return"})
}

func TestOnlySlurmsOwnDelayIsLifted(t *testing.T) {
	for _, then := range []string{"PENDING requeued delayed held", "PENDING requeued delayed later", "PENDING requeued twice delayed", "CANCELLED requeued"} {
		play(t, warned("TERM", "a"), nil, reading{0, "RUNNING a", "requeue counts"}, reading{20, then, "forget"})
	}
}

func TestAnotherSignalComesFirst(t *testing.T) {
	signalled := reading{0, "RUNNING a", "signal USR1 guards"}
	for _, end := range []string{"COMPLETED a", "FAILED a"} {
		play(t, warned("USR1", "a"), nil, signalled,
			reading{5, "COMPLETING a", "guards"},
			reading{6, end, "revive counts guards"},
			reading{10, "PENDING requeued delayed", "return"})
	}
	play(t, warned("USR1", "a"), nil, signalled, reading{109, "RUNNING a", "guards"}, reading{110, "RUNNING a", "requeue counts guards"})
	play(t, warned("USR1", "a"), nil, signalled, reading{5, "CANCELLED a", "forget"})
	play(t, warned("USR1", "a"), nil, signalled, reading{5, "TIMEOUT a", "forget"})
}

func TestTheRequeueComesFirstWhereASignalWouldDoNoGood(t *testing.T) {
	play(t, warned("USR1", "a"), nil, reading{0, "SUSPENDED a", "requeue counts"})
	play(t, warned("USR1", "a"), nil, reading{0, "CONFIGURING a b", "requeue counts"})
	play(t, warned("USR1", "a"), nil, reading{115, "RUNNING a", "requeue counts"})
	judged := func(_ Jobs, in *Input) { in.Dependants = []slurm.Dependant{{JudgesArray: true}} }
	play(t, warned("USR1", "a"), judged, reading{0, "RUNNING a", "requeue counts"})
}

func TestAJobThatCannotBeRequeuedRunsOn(t *testing.T) {
	for _, kind := range []string{" a no-requeue", " a srun"} {
		play(t, warned("USR2", "a"), nil,
			reading{0, "RUNNING" + kind, ""},
			reading{89, "RUNNING" + kind, ""},
			reading{90, "RUNNING" + kind, "signal USR2"},
			reading{91, "RUNNING" + kind, ""},
			reading{92, "FAILED" + kind, "forget"})
	}
}

func TestNoKillSavesAJobThatKeepsItsScript(t *testing.T) {
	play(t, warned("TERM", "b"), withNoKill(true), reading{0, "RUNNING a b", ""}, reading{119, "RUNNING a b", ""}, reading{125, "RUNNING a", "forget"})
	play(t, warned("TERM", "a"), withNoKill(true), reading{100, "RUNNING a b srun", ""})
	play(t, warned("TERM", "a", "b"), withNoKill(true), reading{100, "RUNNING a b srun", "signal TERM"})
	play(t, warned("TERM", "a"), withNoKill(true), reading{0, "RUNNING a b", "requeue counts"})
	// Slurm never says whether this one has it.
	play(t, warned("TERM", "b"), nil, reading{0, "RUNNING a b", ""}, reading{7, "RUNNING a b", "requeue counts"})
}

func TestALostJobWaitsForItsInstanceToEnd(t *testing.T) {
	lost := map[lifecycle.NodeName]Notice{"a": Loss(events.Desire{Instance: "i-1", InstanceShuttingDown: true}, at(0))}
	ends := func(jobs Jobs, in *Input) {
		jobs.NoteEnded("i-2")
		if !in.Now.Before(at(40)) {
			jobs.NoteEnded("i-1")
		}
	}
	play(t, lost, ends,
		reading{0, "RUNNING a", ""},
		reading{10, "PENDING requeued delayed", "counts"},
		reading{39, "PENDING requeued delayed", ""},
		reading{40, "PENDING requeued delayed", "return"})
}

func TestAJobThatSlurmLeavesHalfDoneIsRequeuedWhole(t *testing.T) {
	lost := map[lifecycle.NodeName]Notice{"a": Loss(events.Desire{}, at(0))}
	play(t, lost, nil, reading{0, "RUNNING a b", ""}, reading{1, "RUNNING b", "requeue counts"})
	play(t, lost, nil, reading{0, "RUNNING a first, RUNNING b second", ""}, reading{1, "PENDING requeued first, RUNNING b second", "requeue counts"})
}

func TestAWedgedJobIsRequeuedOnceMore(t *testing.T) {
	play(t, warned("TERM", "a"), nil,
		reading{0, "RUNNING a exclusive", "requeue counts"},
		reading{8, "PENDING a requeued exclusive", "unwedge guards"},
		reading{9, "PENDING a requeued exclusive", "unwedge guards"},
		reading{9, "CANCELLED a requeued exclusive", "revive guards"},
		reading{10, "PENDING requeued twice delayed exclusive", "return"})
}

func TestAnUnwedgingThatWasCutShortLeavesNoHold(t *testing.T) {
	play(t, warned("TERM", "a"), nil,
		reading{0, "RUNNING a exclusive", "requeue counts"},
		reading{8, "PENDING a requeued exclusive unfit", "unwedge guards"},
		reading{9, "CANCELLED a requeued exclusive unfit", "revive guards"},
		reading{10, "PENDING requeued twice delayed exclusive unfit", "return"})
}

func TestAWedgedJobThatStartsByItselfIsLeftAlone(t *testing.T) {
	for _, then := range []string{"RUNNING a requeued exclusive", "COMPLETED a requeued exclusive"} {
		play(t, warned("TERM", "a"), nil,
			reading{0, "RUNNING a exclusive", "requeue counts"},
			reading{8, "PENDING a requeued exclusive", "unwedge guards"}, // The agent stops before it can.
			reading{60, then, "forget"})
	}
}

func TestAWedgedJobIsNotCancelledIfItCannotBeRevived(t *testing.T) {
	play(t, warned("TERM", "a"), nil,
		reading{0, "RUNNING a exclusive", "requeue counts"},
		reading{8, "PENDING a requeued exclusive no-requeue", "return"})
}

func TestAJobThatWasFoundCompletingReturnsOnlyIfItWasRequeued(t *testing.T) {
	play(t, warned("TERM", "a"), nil, reading{0, "COMPLETING a requeued", ""}, reading{12, "PENDING requeued delayed", "return"})
	play(t, warned("USR1", "a"), nil, reading{0, "COMPLETING a", ""}, reading{1, "FAILED a", "forget"})
}

func TestClockTellsALateMessageFromAWrongClock(t *testing.T) {
	for story, c := range map[string]struct {
		// heard has pairs of seconds: when a message was sent by the cloud's clock, and received by the head node's.
		heard [][2]int
		want  int
	}{
		"a late message":            {[][2]int{{-100, -100}, {0, 50}}, 120},
		"a backlog after a restart": {[][2]int{{-30, 50}, {0, 50}}, 120},
		"a clock that is behind":    {[][2]int{{0, -60}}, 60},
		"a clock that is ahead":     {[][2]int{{-100, -40}, {0, 60}}, 180},
		"both at once":              {[][2]int{{-100, -40}, {0, 90}}, 180},
	} {
		var clock Clock
		for _, message := range c.heard {
			clock.Hear(at(message[0]), at(message[1]))
		}
		if got := clock.Local(at(120)); !got.Equal(at(c.want)) {
			t.Errorf("%s: the reclaim is at %s, want %d s", story, got.Sub(at(0)), c.want)
		}
	}
}

func TestAJobHasAHundredSecondsToSaveItsWork(t *testing.T) {
	const warning, promised = 2 * time.Minute, 100 * time.Second
	if slurmconf.KillWait < promised || slurmconf.KillWait+noKillKnownWithin > warning {
		t.Errorf("KillWait is %s, want at least %s, and an end before the reclaim", slurmconf.KillWait, promised)
	}
	if left := warning - noKillKnownWithin - requeueLead; left < promised {
		t.Errorf("a job that is signalled first may have only %s", left)
	}
}
