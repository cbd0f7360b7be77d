package faultsim

import (
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// These runs are set up to reach what a seed alone seldom or never does.

func mustHold(t *testing.T, seed uint64, w *world) Result {
	t.Helper()
	result := w.play()
	if result.Violation != nil {
		t.Fatalf("seed %d breaks %q: %s\n%s", seed, result.Violation.Invariant, result.Violation.Detail, strings.Join(result.Short(), "\n"))
	}
	return result
}

// EC2 loses half of the launches' replies, and forgets their tokens before the
// replay. So many runs then have a surplus that no one seed matters.
func TestAReplaysSurplusIsEnded(t *testing.T) {
	const seeds = 30
	types, reached := catalog.Builtin(), 0
	for seed := range uint64(seeds) {
		w := newWorld(types, seed, false)
		w.faults.odds = map[Occurrence]float64{launchUnanswered: 0.5}
		for at := time.Duration(0); at < faultsLast; at += time.Second {
			w.clock.After(at, w.ec2.ForgetTokens)
		}
		reached += min(1, mustHold(t, seed, w).Counts[surplusEnded])
	}
	t.Logf("%d of %d runs ended a surplus", reached, seeds)
	if reached == 0 {
		t.Error("no run ended a surplus early. Most should, so other seeds won't help: look at the planner's rule, and at where surplusEnded is counted")
	}
}

// After a week with no job, DynamoDB has deleted every finished record. Static
// and warm instances must still have theirs, and the next jobs and faults do no harm.
func TestRecordsExpireInAnIdleWeek(t *testing.T) {
	seeds := seedCount(3, 1)
	types, expired := catalog.Builtin(), 0
	for seed := range seeds {
		w := newWorld(types, seed, false)
		w.clock.After(time.Second, func() {
			w.admin.static, w.admin.warm = 1, 1
			w.pushPolicies()
		})
		var before model.Records
		w.clock.After(2*time.Hour, func() { before = w.store.Backup() })
		w.runsUntil = w.began.Add(7*24*time.Hour + 2*time.Hour)
		w.clock.At(w.runsUntil, func() {
			expired += len(before.InstanceTable) - len(w.store.InstanceTable)
			wantOnlyLiveRecords(t, seed, w)
			w.faults, w.faultsStopAt = w.pickFaults(), w.clock.Now().Add(faultsLast)
			w.scheduleJobs()
			w.scheduleIncidents()
			w.clock.At(w.faultsStopAt, w.stopFaults)
		})
		mustHold(t, seed, w)
	}
	if expired == 0 {
		t.Error("no instance's record expired")
	}
}

func wantOnlyLiveRecords(t *testing.T, seed uint64, w *world) {
	for id := range w.store.AttemptTable {
		t.Errorf("seed %d: attempt %s is still stored after a week", seed, id)
	}
	for id, r := range w.store.InstanceTable {
		if w.ec2.Instance(id) == nil {
			t.Errorf("seed %d: %s is gone, but is still stored as %+v", seed, id, r)
		}
	}
	for _, i := range w.ec2.Instances() {
		if _, stored := w.store.InstanceTable[i.ID]; !stored && !i.Foreign {
			t.Errorf("seed %d: %s is %s, and has no record", seed, i.ID, i.State)
		}
	}
}

// No seed has met this race, so nothing else shows that it would be counted.
func TestAWriteThatOutlivesItsTablesIsCounted(t *testing.T) {
	w := newWorld(catalog.Builtin(), 1, false)
	defer w.workers.stop()
	w.faults.stopped = true
	replaced := model.NoRecords()
	replaced.InstanceTable["i-1"] = record.Instance{Meta: record.Meta{Version: 2}, ID: "i-1", Owner: record.OwnedByTermination}
	w.clock.After(time.Second, func() { w.replaceTables(replaced) })
	p := &process{world: w, startedAt: w.began, latency: time.Millisecond}
	p.start(func() {
		p.sleep(2 * time.Second)
		if err := p.cloud().PutInstance(t.Context(), record.Instance{Meta: record.Meta{Version: 2}, ID: "i-1", Owner: record.OwnedByNode}); err != nil {
			t.Error(err)
		}
	})
	w.clock.RunUntil(w.began.Add(time.Minute))
	if w.Counts[versionMetAgain] != 1 || w.Violation != nil {
		t.Errorf("counted %v, with the violation %v", w.Counts, w.Violation)
	}
}

func TestAFailedBootExcusesOnlyItsOwnEviction(t *testing.T) {
	for reason, excused := range map[string]bool{"nodewake: no slurmd in time": true, "nodewake: over budget": false} {
		w := newWorld(catalog.Builtin(), 1, false)
		w.clock.RunUntil(w.began.Add(time.Minute))
		node := record.Node{Name: "p-a-1"}
		node.Wake.Wake, node.Wake.Failure = "w", record.Failure{Cause: "register-timeout", Reason: "no slurmd in time"}
		(&process{world: w}).checkNodeRecord(node)
		w.checker.wakeOf[node.Name], w.checker.readAt = "w", w.clock.Now()
		w.checker.update = &slurm.Update{State: slurm.SetDrain, Reason: reason}
		w.checkEviction(&model.Job{State: slurm.JobConfiguring, AllocatedAt: w.began, On: []*model.Node{{Name: node.Name}}})
		if (w.Violation == nil) != excused {
			t.Errorf("an eviction for %q gives the violation %v", reason, w.Violation)
		}
	}
}

func TestADownIsExcusedOnlyForAJobThatThePrologWouldHold(t *testing.T) {
	for _, c := range []struct {
		resumed, up time.Duration
		excused     bool
	}{{time.Second, time.Second, true}, {time.Second, -time.Second, false}, {-time.Second, time.Second, false}} {
		w, n := newWorld(catalog.Builtin(), 1, false), &model.Node{Name: "p-a-1"}
		w.checker.readAt, w.checker.update = w.began, &slurm.Update{State: slurm.SetDown}
		w.checker.resumedAt[n], w.checker.upAt[n] = w.began.Add(c.resumed), w.began.Add(c.up)
		w.checkEviction(&model.Job{State: slurm.JobRunning, On: []*model.Node{n}})
		if (w.Violation == nil) != c.excused {
			t.Errorf("%+v gives the violation %v", c, w.Violation)
		}
	}
}

// The tables are lost while EC2 still lists as stopped a warm instance that has been started, and now has a job.
func TestAStaleListingEndsNoJobAfterTheTablesAreLost(t *testing.T) {
	types := catalog.Builtin()
	for seed := range uint64(5) {
		w := newWorld(types, seed, true)
		w.faults.stopped = true
		w.runsUntil = w.began.Add(time.Hour)
		w.clock.After(time.Second, func() {
			w.admin.static, w.admin.warm, w.admin.budget, w.admin.maxAge = 0, 1, 0, policy.Never
			w.pushPolicies()
		})
		w.clock.After(30*time.Minute, func() {
			w.ec2.Lag = func() time.Duration { return 3 * time.Minute }
			w.onStart[w.submitJob(batchJob(1, 1, 5*time.Minute))] = func() {
				w.ec2.Lag = nil
				w.emptyTables()
			}
		})
		if mustHold(t, seed, w).Counts[recordRebuilt] == 0 {
			t.Errorf("seed %d: no record was rebuilt", seed)
		}
	}
}

// seedCount is how many seeds a test plays: all of them, or fewer with -short.
func seedCount(all, short uint64) uint64 {
	if testing.Short() {
		return short
	}
	return all
}
