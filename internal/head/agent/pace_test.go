package agent

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/prolog"
	"github.com/nodewake/nodewake/internal/head/signs"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// counted is a Slurm that counts the agent's readings.
type counted struct {
	Slurm
	nodes, settings, queues, rankings, counts int
	rankingErr                                error
}

func (s *counted) Nodes(ctx context.Context) ([]slurm.Node, error) {
	s.nodes++
	return s.Slurm.Nodes(ctx)
}

func (s *counted) PrologRules(ctx context.Context) (slurm.PrologRules, error) {
	s.settings++
	return s.Slurm.PrologRules(ctx)
}

func (s *counted) ConfiguringJobs(ctx context.Context) ([]slurm.Job, error) {
	s.queues++
	return s.Slurm.ConfiguringJobs(ctx)
}

func (s *counted) RankedJobs(ctx context.Context, partitions []string) ([]slurm.RankedJob, error) {
	s.rankings++
	jobs, err := s.Slurm.RankedJobs(ctx, partitions)
	return jobs, errors.Join(err, s.rankingErr)
}

func (s *counted) WaitingJobs(ctx context.Context, exact bool) ([]slurm.QueuedJob, error) {
	s.counts++
	return s.Slurm.WaitingJobs(ctx, exact)
}

// told is the reshaping cluster with an agent that has signs. It gets only those that the test gives.
type told struct {
	*reshaping
	calls counted
	seen  signs.Seen
}

func startTold(t *testing.T) *told {
	r := &told{reshaping: startReshaping(t, 0), seen: signs.Seen{HasState: true, HasLog: true}}
	r.calls.Slurm = r.slurm
	r.agent.Slurm, r.agent.Signs, r.agent.SnapshotEvery = &r.calls, r, time.Minute
	r.pass(10 * time.Second)
	return r
}

func (r *told) Look(signs.Sources) signs.Seen {
	seen := r.seen
	r.seen.Changes = 0
	return seen
}

// step is one pass of the agent's loop.
func (r *told) step() {
	if r.agent.untilTurn() <= 0 {
		r.agent.turn(r.t.Context())
	}
	r.agent.host.Sleep(max(time.Millisecond, min(r.agent.untilTurn(), bootLook)))
	r.agent.look()
}

// pass lets some time go by, and returns the readings in it.
func (r *told) pass(d time.Duration) counted {
	r.calls = counted{Slurm: r.slurm, rankingErr: r.calls.rankingErr}
	for began := r.clock.Now(); r.clock.Since(began) < d; {
		r.step()
	}
	return r.calls
}

func (r *told) within(limit time.Duration, what string, done func() bool) {
	r.t.Helper()
	for began := r.clock.Now(); !done(); r.step() {
		if r.clock.Since(began) > limit {
			r.t.Fatalf("the agent took over %v for %s", limit, what)
		}
	}
}

// boot has a job of so many nodes take the idle one and wake others, which get instances.
func (r *told) boot(nodes int, names ...lifecycle.NodeName) {
	_, err := r.slurm.Submit(model.JobSpec{Request: model.Request{Partition: "p", Nodes: nodes, Exclusive: true}, Runtime: time.Hour})
	r.must(err)
	r.seen.Changes = signs.Jobs
	r.pass(2 * time.Second)
	for _, name := range names {
		r.tell(name, events.Desire{State: events.Up})
	}
	r.pass(20 * time.Second)
}

func (r *told) register(name lifecycle.NodeName) (isSeen func() bool) {
	r.slurm.Register(&model.Slurmd{Node: name, StartedAt: r.clock.Now()})
	return func() bool { return r.agent.Nodes[name].Power == events.PoweredUp }
}

func (r *told) setBudget() {
	budget := events.Budget{MaxHourlyUSD: 3, NodeUSD: map[string]float64{"n": 1}}
	r.agent.take(delivery{Instructions: events.Instructions{Gates: []events.Gate{{Partition: "p", At: r.clock.Now(), Budget: budget}}}})
	r.pass(10 * time.Second)
}

func TestAnIdleClusterIsReadForEachSnapshotOnly(t *testing.T) {
	r := startTold(t)
	r.setBudget()
	if c := r.pass(time.Hour); c.nodes != 60 || c.settings != 60 || c.queues > 0 || c.rankings > 10 || c.counts > 10 {
		t.Errorf("an hour had the readings %+v", c)
	}
}

func TestAnAdminsDrainIsSeenWhateverBecomesOfItsSign(t *testing.T) {
	for _, c := range []struct {
		story  string
		before func(*told)
		sign   signs.Changes
		within time.Duration
	}{
		{"the sign comes", func(*told) {}, signs.Nodes, quickPoll},
		{"the sign is lost", func(*told) {}, 0, repairPoll},
		{"it is lost, and snapshots are rare", func(r *told) { r.agent.SnapshotEvery = time.Hour }, 0, repairPoll},
		{"StateSaveLocation can't be read", func(r *told) { r.seen.HasState = false }, 0, slowPoll},
		{"the hooks can't call", func(r *told) { r.agent.noteDisk(listening, errors.New("read-only")) }, 0, slowPoll},
	} {
		t.Run(c.story, func(t *testing.T) {
			r := startTold(t)
			c.before(r)
			r.pass(5 * time.Second)
			r.must(r.slurm.UpdateNodes(t.Context(), []lifecycle.NodeName{"p-n-2"}, slurm.Update{State: slurm.SetDrain, Reason: "mine"}))
			r.seen.Changes = c.sign
			r.within(c.within+quickPoll, "the drain", func() bool { return r.agent.Nodes["p-n-2"].Hold.By == events.HeldByAdmin })
		})
	}
}

func TestBootingNodesAreSeldomReadAndTheirRegistrationsAtOnce(t *testing.T) {
	r := startTold(t)
	r.boot(3, "p-n-3", "p-n-4")
	if c := r.pass(2 * time.Minute); c.nodes > 14 || c.queues > 4 {
		t.Errorf("two minutes of booting had the readings %+v", c)
	}
	for _, name := range []lifecycle.NodeName{"p-n-3", "p-n-4"} {
		r.pass(15 * time.Second)
		registeredAt, isSeen := r.clock.Now(), r.register(name)
		r.seen.Changes = signs.Registration
		r.within(quickPoll+2*bootLook, "the registration", isSeen)
		if late := r.agent.Nodes[name].RegisteredAt.Sub(registeredAt); late < 0 || late > quickPoll+bootLook {
			t.Errorf("%s's registration is dated %v late", name, late)
		}
		if name == "p-n-3" && r.pass(time.Minute).nodes > 10 {
			t.Errorf("while the job waits for its last node, a minute had the readings %+v", r.calls)
		}
	}
	r.within(time.Second, "the job's start", func() bool { return !r.agent.Nodes["p-n-3"].Job.StartedAt.IsZero() })
}

func TestAJobThatStartsOnSlurmsTickIsSeenWithNoSign(t *testing.T) {
	r := startTold(t)
	r.slurm.StartDelay = 20 * time.Second
	r.boot(2, "p-n-3")
	r.register("p-n-3")
	r.seen.Changes = signs.Registration
	r.within(r.slurm.StartDelay+2*slowPoll, "the job's start", func() bool { return !r.agent.Nodes["p-n-3"].Job.StartedAt.IsZero() })
}

func TestRegistrationsArePolledForWithoutALog(t *testing.T) {
	r := startTold(t)
	r.seen.HasLog = false
	r.boot(2, "p-n-3")
	r.within(slowPoll+quickPoll, "the registration", r.register("p-n-3"))
}

func TestALogThatMissesARegistrationIsDoubtedUntilItTellsOfOne(t *testing.T) {
	r := startTold(t)
	r.boot(3, "p-n-3", "p-n-4")
	r.within(bootPoll+quickPoll, "a registration that the log lacks", r.register("p-n-3"))
	if c := r.pass(time.Minute); c.nodes < 55 {
		t.Errorf("with the log in doubt, a minute had only the readings %+v", c)
	}
	r.seen.Changes = signs.Registration // It is one of the site's own nodes.
	if c := r.pass(time.Minute); c.nodes > 10 {
		t.Errorf("with the log back, a minute had the readings %+v", c)
	}
}

func TestANodeThatWaitsIsReadWithinAPrologsLease(t *testing.T) {
	r := startTold(t)
	r.boot(3, "p-n-3") // p-n-4 gets no instance.
	for range 100 {
		if c := r.pass(prolog.Lease - time.Second); c.nodes == 0 {
			t.Fatal("a lease ran out")
		}
	}
}

func TestAWakeWithNoInstanceIsRepeatedOnTime(t *testing.T) {
	r := startTold(t)
	r.submit(2)
	r.seen.Changes = signs.Jobs
	r.within(2*time.Second, "the wake", func() bool { return r.agent.Nodes["p-n-3"].Wake != "" })
	for range 3 {
		clear(r.agent.outbox.changes)
		r.within(remindAfter+slowPoll, "a reminder", func() bool { return r.agent.outbox.changes["p-n-3"].Wake != "" })
	}
}

func TestAReleaseNeedsNoSignAndNoTimeButTheFences(t *testing.T) {
	r := startTold(t)
	r.tell("p-n-2", events.Desire{State: events.Off})
	r.within(slurm.SavedWithin+slowPoll+2*quickPoll, "the saved fence", func() bool {
		n := r.agent.Nodes["p-n-2"]
		return n.Power == events.PoweringDown && !n.Unsaved
	})
	r.tell("p-n-2", events.Desire{State: events.Off, InstanceGone: true})
	r.within(time.Second, "the wake's end", func() bool { return r.agent.Nodes["p-n-2"].Wake == "" })
}

func TestACompletingNodeIsReadUntilItIsIdle(t *testing.T) {
	r := startTold(t)
	r.slurm.CompletingTime = 3 * time.Second
	r.slurm.Hasten(r.slurm.Node("p-n-1").Jobs[0])
	r.seen.Changes = signs.Jobs
	r.within(r.slurm.CompletingTime+slowPoll+quickPoll, "the node's idleness", func() bool { return !r.agent.Nodes["p-n-1"].Busy })
}

func TestEndlessSignsBringOneReadingASecond(t *testing.T) {
	r := startTold(t)
	before := r.calls.nodes
	for began := r.clock.Now(); r.clock.Since(began) < time.Minute; r.step() {
		r.seen.Changes = signs.Jobs | signs.Nodes | signs.Registration
	}
	if readings := r.calls.nodes - before; readings < 55 || readings > 61 {
		t.Errorf("%d readings in a minute", readings)
	}
}

func TestASignOfARestartHasTheSettingsRead(t *testing.T) {
	r := startTold(t)
	r.slurm.CPUsOnly = true
	r.must(r.startSlurm())
	r.seen.Changes = signs.Settings
	r.within(slowPoll, "the new settings", func() bool { return r.agent.rules.HidesSuspended && r.agent.justRestarted })
}

func TestABudgetsQueueIsListedOnASignAndWhileItCanMove(t *testing.T) {
	r := startTold(t)
	r.setBudget()
	r.seen.Changes = signs.Jobs
	r.calls.rankingErr = errors.New("timed out")
	if c := r.pass(readRankingEvery); c.rankings != 1 {
		t.Errorf("a sign brought the readings %+v", c)
	}
	r.calls.rankingErr = nil
	if c := r.pass(time.Minute); c.rankings != 1 {
		t.Errorf("after a listing that failed, a minute had the readings %+v", c)
	}
	r.submit(6)
	r.seen.Changes = signs.Jobs
	if c := r.pass(time.Minute); c.rankings < 10 {
		t.Errorf("with jobs that may start, a minute had the readings %+v", c)
	}
}

func TestOnlyJobsThatMayStartKeepAListingMoving(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	pending := func(waitsFor slurm.Wait, priority int, eligibleAt time.Time) slurm.RankedJob {
		return slurm.RankedJob{Claim: slurm.Claim{Pending: true}, WaitsFor: waitsFor, Priority: priority, EligibleAt: eligibleAt}
	}
	for story, c := range map[string]struct {
		job  slurm.RankedJob
		want motion
	}{
		"running":         {slurm.RankedJob{Priority: 1, EligibleAt: now}, still},
		"held":            {pending(slurm.WaitsForOther, 0, now), parked},
		"dependent":       {pending(slurm.WaitsForOther, 1, time.Time{}), parked},
		"due tomorrow":    {pending(slurm.WaitsForBegin, 1, now.Add(24*time.Hour)), parked},
		"due in a minute": {pending(slurm.WaitsForBegin, 1, now.Add(time.Minute)), moving},
		"not yet judged":  {pending(slurm.WaitsForOther, 1, now), moving},
		"lacking nodes":   {pending(slurm.WaitsForNodes, 1, now), moving},
	} {
		if got := motionOf([]slurm.RankedJob{c.job}, now); got != c.want {
			t.Errorf("a job that is %s gives %d, want %d", story, got, c.want)
		}
	}
}

func TestChangesAreToldOnlyByTheirOwnSignsWhileThereAreAny(t *testing.T) {
	r := startTold(t)
	listedAt := r.clock.Now()
	want := func(when string, jobs, reservations bool) {
		t.Helper()
		r.pass(2 * time.Second)
		if j, res := r.agent.jobsChangedSince(listedAt), r.agent.reservationsChangedSince(listedAt); j != jobs || res != reservations {
			t.Errorf("%s, jobs have changed: %t, and reservations: %t", when, j, res)
		}
		listedAt = r.clock.Now()
	}
	want("with no sign", false, false)
	r.seen.Changes = signs.Jobs
	want("after a save of jobs", true, false)
	r.seen.Changes = signs.Reservations
	want("after a save of reservations", false, true)
	r.seen.HasState = false
	want("as the saves go out of sight", true, true)
	want("while they are", true, true)
	r.seen.HasState = true
	want("as they come back", true, true)
	want("after that", false, false)
}
