package recorder

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/slurm"
)

const running, completed = slurm.JobRunning, slurm.JobCompleted

func TestAnIdleClusterCostsNoCalls(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.nodes["n-1"] = slurm.Node{Flags: []slurm.Flag{slurm.PoweredDown}}
	r.runUntil(10)
	r.listings, r.writes = 0, 0
	r.runUntil(3600)
	if r.listings+r.writes > 0 {
		t.Errorf("it made %d listings and %d writes", r.listings, r.writes)
	}
}

func TestALongJobIsStoredOnceAndKeptFromExpiring(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.show(holding("1", running, 0, 1e6))
	r.runUntil(int(renewRunningEvery.Seconds()) + 10)
	r.want("1 0- 2/100/0")
	if r.writes != 2 || r.listings > r.second()/60+1 {
		t.Errorf("it made %d writes, want 2, and %d listings, want one a minute", r.writes, r.listings)
	}
}

func TestWithoutTheHookJobsAreListedBeforeTheirPurge(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.minJobAge = "4 sec"
	r.show()
	r.runUntil(11)
	r.jobs = []slurm.Holding{holding("1", completed, 11, 11)} // No reading of nodes shows it.
	r.runUntil(14)
	r.jobs = nil
	r.runUntil(100)
	r.want("1 11-11 2/100/0")
}

func TestJobsAreSeldomListedWithNoSignOfAChange(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.quiet = true
	r.show(holding("1", running, 0, 1e6), holding("2", running, 0, 1e6))
	r.runUntil(3550)
	if r.listings > 10 {
		t.Errorf("%d listings in an hour, want one every %v", r.listings, listQuietEvery)
	}
	r.show(holding("2", running, 0, 1e6))
	r.runUntil(3600)
	r.want("1 0-3550 2/100/0", "2 0- 2/100/0") // Job 1 was watched until it vanished.

	r.jobs[0].Account = "other" // That changes no node.
	r.SawNodes(r.nodes, r.now, true)
	r.runUntil(3600 + 65)
	if got := r.Open["2"].Run.Account; got != "other" {
		t.Errorf("a minute after the sign of it, the job's account is %q", got)
	}
}

func TestAJobThatVanishesEndsWhenItWasMissed(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.show(holding("1", running, 0, 1e6), holding("2", running, 0, 1e6))
	r.runUntil(100)
	r.show()
	r.runUntil(200)
	r.want("1 0-100 2/100/0", "2 0-100 2/100/0")
	r.hook(holding("1", completed, 0, 97)) // slurmctld had a queue of hooks.
	r.runUntil(1000)
	r.want("1 0-97 2/100/0", "2 0-100 2/100/0")
	if len(r.running) > 0 {
		t.Errorf("%v are still not final", r.running)
	}
}

func TestAJobThatVanishesUnwatchedEndsWhenItWasLastSeen(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.show(holding("1", running, 0, 1e6))
	r.runUntil(70)
	r.show()
	r.now = at(90_000)
	r.restart()
	r.runUntil(91_000)
	r.want("1 0-60 2/100/0")
}

func TestACrashOfSlurmctldDoesntReviveAJob(t *testing.T) {
	r := newRig(t, t.TempDir())
	r.hook(holding("1", completed, 0, 5))
	r.now = at(10)
	r.show(holding("1", running, 0, 1e6))
	r.runUntil(30)
	r.hook(holding("1", "NODE_FAIL", 0, 30))
	r.show()
	r.runUntil(200)
	r.want("1 0-5 2/100/0")
}

func TestAListingFillsInWhatTheHookCouldntAsk(t *testing.T) {
	r := newRig(t, t.TempDir())
	for _, job := range []string{"1", "2"} {
		partial := holding(job, completed, 0, 5)
		partial.Total.MemoryMiB, partial.OnlyCPUs = 0, true
		r.hook(partial)
	}
	r.now = at(10)
	r.show(holding("1", completed, 0, 5))
	r.runUntil(100)
	r.want("1 0-5 2/100/0", "2 0-5 2/0/0")
}

func TestAResizeWithNoAgentIsTwoRuns(t *testing.T) {
	r := newRig(t, t.TempDir())
	before := holding("1", "RESIZING", 0, 20)
	before.Nodes, before.Total = "n-[1-2],metal1", slurm.Resources{CPUs: 7, MemoryMiB: 700, GPUs: 3}
	r.hook(before)
	r.now = at(30)
	r.show(holding("1", running, 0, 1e6))
	r.runUntil(100)
	r.want("1 0-20 3/300/1 2/200/1", "1 20- 2/100/0")
	r.hook(holding("1", completed, 20, 100))
	r.show(holding("1", completed, 0, 100))
	r.runUntil(200)
	r.want("1 0-20 3/300/1 2/200/1", "1 20-100 2/100/0")
}

func TestALongOutageTakesBoundedMemoryAndLosesNothing(t *testing.T) {
	const jobs = 2*mostUnsent + 10
	r := newRig(t, t.TempDir())
	var lines []byte
	for i := range jobs {
		line, err := json.Marshal(holding(strconv.Itoa(i), completed, i, i+1))
		r.must(err)
		lines = append(append(lines, line...), '\n')
	}
	r.must(os.WriteFile(filepath.Join(r.dir, "jobs.jsonl"), lines, 0o600))
	r.now, r.cloudErr = at(jobs), errors.New("no route")
	r.runUntil(jobs + 10)
	if len(r.Unsent) > mostUnsent {
		t.Errorf("%d runs are in memory", len(r.Unsent))
	}
	r.restart()
	r.cloudErr = nil
	r.runUntil(jobs + 100)
	if got := len(r.stored()); got != jobs || r.journal.Journal.Size() > 0 {
		t.Errorf("%d of %d jobs are stored, and the journal has %d bytes", got, jobs, r.journal.Journal.Size())
	}
}

// Each run reaches the recorder through the hook, once or twice, early or late, whatever else fails.
func TestEveryRunIsStoredOnceAndExactly(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := newRig(rt, t.TempDir())
		var want []string
		var late []slurm.Holding
		pass := func(least int) {
			switch until := r.second() + rapid.IntRange(least, 40).Draw(rt, "seconds"); rapid.IntRange(0, 4).Draw(rt, "fault") {
			case 0:
				r.now = at(until)
				r.restart()
			case 1:
				r.cloudErr = errors.New("no route")
				r.runUntil(until)
			case 2:
				r.slurmErr = errors.New("no slurmctld")
				r.runUntil(until)
			default:
				r.runUntil(until)
			}
			r.cloudErr, r.slurmErr = nil, nil
		}
		for job := range 2 {
			id := strconv.Itoa(job)
			for requeues := rapid.IntRange(0, 2).Draw(rt, "requeues"); requeues >= 0; requeues-- {
				start := r.second()
				r.show(holding(id, running, start, 1e6))
				pass(min(1, requeues))
				end := holding(id, slurm.JobPending, start, r.second())
				r.show()
				if requeues == 0 {
					end.State = completed
					if rapid.Bool().Draw(rt, "kept") {
						r.show(end)
					}
				}
				if requeues == 0 && rapid.Bool().Draw(rt, "late") {
					late = append(late, end)
				} else {
					r.hook(end)
				}
				if rapid.Bool().Draw(rt, "doubled") {
					late = append(late, end)
				}
				want = append(want, fmt.Sprintf("%s %d-%d 2/100/0", id, start, r.second()))
				pass(0)
			}
		}
		for _, end := range rapid.Permutation(late).Draw(rt, "order") {
			r.hook(end)
		}
		r.runUntil(r.second() + 130)
		r.want(want...)
	})
}
