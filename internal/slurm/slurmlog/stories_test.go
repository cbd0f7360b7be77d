package slurmlog_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

type story struct{ name, log, want string }

func stories(t testing.TB) []story {
	return slices.Concat(storiesIn(t, "testdata/stories.txtar"), storiesIn(t, "testdata/failures.txtar"))
}

// storiesIn reads an archive of logs whose lines have only the time of day.
func storiesIn(t testing.TB, path string) (all []story) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	timeOfDay := regexp.MustCompile(`(?m)^(\d\d:\d\d:\d\d\S*) `)
	for _, f := range archive.Files {
		log, want, _ := strings.Cut(string(f.Data), "----\n")
		all = append(all, story{f.Name, timeOfDay.ReplaceAllString(log, "[2025-03-04T$1] "), strings.TrimRight(want, "\n")})
	}
	return all
}

func TestStories(t *testing.T) {
	for _, s := range storiesIn(t, "testdata/stories.txtar") {
		t.Run(s.name, func(t *testing.T) { same(t, s.want, strings.TrimSpace(told(read(t, s.log)))) })
	}
}

func TestRotationAtAnyLineChangesNothing(t *testing.T) {
	for _, s := range stories(t) {
		t.Run(s.name, func(t *testing.T) {
			const header = "[2025-03-04T00:00:00] slurmctld version 23.11.10 started on cluster c\n"
			const footer = "[2025-03-04T23:00:00] sched: SchedulerParameters=default_queue_depth=100\n"
			lines := strings.SplitAfter(s.log, "\n")
			want := read(t, header+s.log+footer).Lifecycles
			for i := range lines {
				for _, overlap := range []int{0, 2} {
					older, newer := header+strings.Join(lines[:i], ""), strings.Join(lines[max(0, i-overlap):], "")+footer
					same(t, want, read(t, newer, zipped(older)).Lifecycles)
				}
			}
			same(t, read(t, s.log).Lifecycles, read(t, s.log, s.log).Lifecycles)
		})
	}
}

func TestExampleGivesEveryField(t *testing.T) {
	at := func(clock string) time.Time {
		parsed, err := time.Parse(time.DateTime, "2025-03-04 "+clock)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	r := read(t, example)
	same(t, []lifecycle.Lifecycle{{
		Node: "od-r7a-dy-8-gb-1", Partition: "od-r7a", Pool: "8-gb", Job: "41", Outcome: lifecycle.Started, InstanceID: "i-0abc", InstanceType: "r7a.medium",
		Timestamps: lifecycle.Timestamps{
			SubmittedAt: at("12:22:21.5"), AllocatedAt: at("12:22:22.001"), ResumedAt: at("12:22:26.001"),
			RegisteredAt: at("12:25:14.422"), JobStartedAt: at("12:25:30"), ReleasedAt: at("12:36:26"),
		},
	}}, r.Lifecycles)
	if tick := (lifecycle.Span{Phase: lifecycle.PhaseJobLaunch, Duration: 15578 * time.Millisecond, Known: true}); !slices.Contains(r.Lifecycles[0].Phases(), tick) {
		t.Errorf("the phases lack the tick: %v", r.Lifecycles[0].Phases())
	}
	same(t, nil, r.Notes)
	wantNote(t, read(t, strings.Replace(example, "waking", "", 1)), "DebugFlags=Power")
}

func TestGroups(t *testing.T) {
	for _, c := range []struct{ node, logged, want string }{
		{"od-r7i-xl-dy-od-32-gb-2-cores-3", "od-32-gb", "od-r7i-xl/od-32-gb-2-cores"},
		{"q-st-c5-xlarge-12", "q", "q/c5-xlarge"},
		{"q-dy-a-st-b-1", "q", "q/a-st-b"},
		{"q-st-a-dy-b-1", "all", "q-st-a/b"},
		{"sim-r7a-medium-7", "sim", "sim/r7a-medium"},
		{"my-sim-big-7", "My_Sim", "My_Sim/big"},
		{"sim-big-7", "all", "all/sim-big"},
		{"q-dy-q-a-1", "q", "q/q-a"},
		{"gpu007", "gpu", "gpu/gpu"},
		{"q-dy-1", "p", "p/q-dy"},
		{"bigmem", "p", "p/bigmem"},
		{"17", "p", "p/17"},
	} {
		log := strings.NewReplacer("od-r7a-dy-8-gb-1", c.node, "Partition=od-r7a", "Partition="+c.logged).Replace(example)
		l := read(t, log).Lifecycles[0]
		same(t, c.want, l.Partition+"/"+l.Pool)
	}
}

func TestAWakeWithoutAJobTakesThePartitionInItsName(t *testing.T) {
	l := read(t, example+"[2025-03-04T13:00:00] POWER: power_save: waking nodes od-r7a-base-1\n").Lifecycles[1]
	same(t, "od-r7a/base", l.Partition+"/"+l.Pool)
}

// Each pair of files is one run of local mode: its log, and what `nodewake startup --json` said.
func TestARealLogAgreesWithTheStoredLifecycles(t *testing.T) {
	// Job 8 is an salloc that ended before Slurm's tick, so no line gives its start.
	t.Run("22.05.8", func(t *testing.T) { wantAgreement(t, "testdata/local", "8") })
	t.Run("24.11.5", func(t *testing.T) { wantAgreement(t, "testdata/local-24.11") })
	// This one has DebugFlags=Hetjob and SlurmctldDebug=verbose.
	t.Run("26.05.5", func(t *testing.T) { wantAgreement(t, "testdata/local-26.05") })
}

func TestStartsByTheBackfillOf2605(t *testing.T) {
	const (
		submitted = "[2026-12-25T20:54:06.093] _slurm_rpc_submit_batch_job: JobId=3 SLUID=s72DMAQFPYGC00 InitPrio=1 usec=390\n"
		allocated = "[2026-12-25T20:54:33.001] sched/backfill: _start_job: HETJOB: Started JobId=3 in demo on demo-n-2\n"
		resumed   = "[2026-12-25T20:54:33.436] POWER: Issued slurmctld power action __resumeprog__ on nodes demo-n-2\n"
		started   = "[2026-12-25T21:54:34.501] Node demo-n-2 now responding\n" +
			"[2026-12-25T21:54:34.592] prolog_running_decr: Configuration for JobId=3 is complete\n" +
			"[2026-12-25T21:54:34.592] Resetting JobId=3 start time for node power up\n"
	)
	for _, log := range []string{submitted + started, submitted + resumed + started} {
		r := read(t, log)
		same(t, 1, r.Incomplete)
		wantNote(t, r, "1 had no line for the job's allocation")
	}
	r := read(t, submitted+allocated+resumed+strings.ReplaceAll(started, "T21", "T20"))
	same(t, 0, r.Incomplete)
	took, _ := r.Lifecycles[0].Startup()
	same(t, 1591*time.Millisecond, took)
}

func wantAgreement(t *testing.T, run string, untimed ...lifecycle.JobID) {
	const lag = 1500 * time.Millisecond // The agent notes a moment when it next looks.
	var stored []lifecycle.Lifecycle
	log, errLog := os.ReadFile(run + ".log")
	data, errStored := os.ReadFile(run + ".json")
	if err := json.Unmarshal(data, &stored); errLog != nil || errStored != nil || err != nil {
		t.Fatal(errLog, errStored, err)
	}
	found := read(t, string(log)).Lifecycles
	if len(found) != len(stored) {
		t.Fatalf("%d starts, want %d:\n%s", len(found), len(stored), told(read(t, string(log))))
	}
	for _, want := range stored {
		i := slices.IndexFunc(found, func(l lifecycle.Lifecycle) bool {
			return l.Node == want.Node && l.Job == want.Job && l.Outcome == want.Outcome
		})
		if i < 0 {
			t.Errorf("%s, job %q, %s is missing", want.Node, want.Job, want.Outcome)
			continue
		}
		got := found[i]
		same(t, "demo", got.Partition)
		if !strings.HasPrefix(string(got.Node), "demo-"+got.Pool+"-") {
			t.Errorf("%s is put in the pool %s", got.Node, got.Pool)
		}
		for j, m := range got.Moments() {
			if other := want.Moments()[j].At; !m.At.IsZero() && m.At.Sub(other).Abs() > lag {
				t.Errorf("%s, job %q: %s is %v, want %v", want.Node, want.Job, m.Name, m.At, other)
			}
		}
		took, known := got.Startup()
		wantTook, wantKnown := want.Startup()
		if !slices.Contains(untimed, want.Job) && (known != wantKnown || (took-wantTook).Abs() > time.Second) {
			t.Errorf("%s, job %q took %v, want %v", want.Node, want.Job, took, wantTook)
		}
	}
}
