package agent

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/waits"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// watched is a Slurm that counts the listings of waiting jobs and the writes of notes.
type watched struct {
	Slurm
	host             Host
	listings, writes int
	takes            time.Duration
	err              error
}

func (s *watched) WaitingJobs(ctx context.Context, exact bool) ([]slurm.QueuedJob, error) {
	s.listings++
	s.host.Sleep(s.takes)
	jobs, err := s.Slurm.WaitingJobs(ctx, exact)
	return jobs, errors.Join(err, s.err)
}

func (s *watched) UpdateNodes(ctx context.Context, names []lifecycle.NodeName, u slurm.Update) error {
	if u.SetExtra {
		s.writes++
	}
	return s.Slurm.UpdateNodes(ctx, names, u)
}

func (r *reshaping) watch() *watched {
	s := &watched{Slurm: r.slurm, host: r.agent.host}
	r.agent.Slurm, r.agent.SnapshotEvery = s, time.Minute
	return s
}

func (r *reshaping) submit(count int) {
	for range count {
		_, err := r.slurm.Submit(model.JobSpec{Request: model.Request{Partition: "p", Nodes: 1, Exclusive: true}, Runtime: time.Hour})
		r.must(err)
	}
}

func (r *reshaping) limit(limits ...events.Limit) {
	r.agent.take(delivery{Instructions: events.Instructions{Gates: []events.Gate{{Partition: "p", At: r.clock.Now(), Limits: limits}}}})
}

func (r *reshaping) note(holder lifecycle.NodeName) waits.Note {
	return waits.ReadNote(r.slurm.Node(holder).Extra)
}

func TestANoteIsRenewedEveryTwoMinutes(t *testing.T) {
	r := startWithPolicy(t)
	s := r.watch()
	r.limit(events.Limit{Reason: "paused by an admin", Cause: events.WaitPaused})
	r.runFor(20 * time.Minute)
	note := r.note("p-n-4")
	if s.writes > 11 || r.clock.Since(note.At) > waits.RenewNoteEvery || note.Pools["p-n"].Limit.Cause != events.WaitPaused {
		t.Errorf("on a quiet cluster, %d writes left the note %+v", s.writes, note)
	}
	r.submit(3)
	r.runFor(20 * time.Minute)
	if age := r.clock.Since(r.note("p-n-4").At); s.writes > 21 || age > waits.RenewNoteEvery {
		t.Errorf("with jobs waiting, %d writes left a note that is %s old", s.writes, age)
	}
	want := map[string]map[events.WaitCause]int{"p": {events.WaitPaused: 3}}
	if diff := cmp.Diff(want, r.agent.outbox.snapshot.Waiting.Jobs); diff != "" || s.listings > 41 {
		t.Errorf("after %d listings in 40 minutes: %s", s.listings, diff)
	}
}

func TestANoteLeavesTheSitesExtraAloneAndIsKeptOnce(t *testing.T) {
	const sites = `{"rack": 7}`
	r := startWithPolicy(t)
	r.slurm.Node("p-n-4").Extra = sites
	r.runFor(time.Minute)
	first := r.slurm.Node("p-n-3").Extra
	r.slurm.Node("p-n-1").Extra = first
	r.runFor(time.Minute)
	for name, want := range map[lifecycle.NodeName]string{"p-n-1": first, "p-n-3": "", "p-n-4": sites} {
		if got := r.slurm.Node(name).Extra; got != want || !waits.IsNote(first) {
			t.Errorf("%s has the Extra %q, want %q", name, got, want)
		}
	}
}

func TestANoteThatTheSiteHasAddedToIsTheSites(t *testing.T) {
	r := startWithPolicy(t)
	r.runFor(time.Minute)
	merged := strings.TrimSuffix(r.slurm.Node("p-n-4").Extra, "}") + `,"rack":7}`
	r.slurm.Node("p-n-4").Extra = merged
	r.runFor(time.Minute)
	if got := r.slurm.Node("p-n-4").Extra; got != merged || r.note("p-n-3").Partition != "p" {
		t.Errorf("p-n-4 has the Extra %q, and p-n-3 the note %+v", got, r.note("p-n-3"))
	}
}

func TestANoteDoesNotGrowWithTheBootsThatFail(t *testing.T) {
	r := startWithPolicy(t)
	r.cloudTakes = time.Hour // It would end p-n-2's wake.
	r.submit(3)
	r.runFor(5 * time.Second)
	for _, name := range []lifecycle.NodeName{"p-n-1", "p-n-2", "p-n-3"} {
		r.agent.desires[name] = events.Desire{
			Wake: r.agent.Nodes[name].Wake, State: events.Closed, Cause: events.WaitBrokenImage, Reason: "the instance of " + string(name) + " didn't register",
		}
	}
	r.runFor(5 * time.Second)
	if stalls := r.note("p-n-4").Stalls; len(stalls) != 1 || stalls[0].Nodes != "p-n-[1-3]" {
		t.Errorf("the note has the stalls %+v", stalls)
	}
}

func TestANoteTellsOfANodeThatTheCloudDoesNotAnswer(t *testing.T) {
	r := startWithPolicy(t)
	r.submit(1)
	r.runFor(unlaunchedAfter / 2)
	early := r.note("p-n-4").Stalls
	r.runFor(unlaunchedAfter)
	want := []waits.Stall{{Nodes: "p-n-1", Obstacle: waits.Obstacle{Cause: events.WaitBooting}}}
	if diff := cmp.Diff(want, r.note("p-n-4").Stalls); diff != "" || len(early) > 0 {
		t.Errorf("the note had the stalls %+v at first, and then: %s", early, diff)
	}
}

func TestAStartUpTimeLeavesOutAShortageAndOutlivesTheAgent(t *testing.T) {
	r := startWithPolicy(t)
	r.submit(1)
	r.runFor(5 * time.Second)
	r.agent.desires["p-n-1"] = events.Desire{Wake: r.agent.Nodes["p-n-1"].Wake, State: events.Up, Shortage: "full", Cause: events.WaitQuota}
	r.runFor(10 * time.Minute)
	if stalls := r.note("p-n-4").Stalls; len(stalls) != 1 || stalls[0].Nodes != "p-n-1" || stalls[0].Cause != events.WaitQuota {
		t.Errorf("the note has the stalls %+v", stalls)
	}
	r.submit(1)
	r.runFor(40 * time.Second)
	for _, name := range []lifecycle.NodeName{"p-n-1", "p-n-2"} {
		r.slurm.Register(&model.Slurmd{Node: name, StartedAt: r.clock.Now()})
	}
	r.runFor(time.Minute)
	r.agent.noting, r.agent.standingBy.decider.StartUps = noting{}, nil
	r.runFor(time.Minute)
	if note := r.note("p-n-4"); len(note.Stalls) > 0 || note.Pools["p-n"].StartSeconds < 35 || note.Pools["p-n"].StartSeconds > 42 {
		t.Errorf("after a boot of 40 s the note is %+v", note)
	}
}

func TestASlowCountIsMadeLessOftenAndAFailedOneIsUnknown(t *testing.T) {
	r := startWithPolicy(t)
	s := r.watch()
	s.takes = 3 * time.Second
	r.runFor(20 * time.Minute)
	if waiting := r.agent.outbox.snapshot.Waiting; s.listings > 4 || !waiting.Known() {
		t.Errorf("%d slow listings in 20 minutes gave %+v", s.listings, waiting)
	}
	s.err = errors.New("timed out")
	r.runFor(7 * time.Minute)
	if waiting := r.agent.outbox.snapshot.Waiting; waiting.Known() {
		t.Errorf("a listing that failed gave %+v", waiting)
	}
	s.err = nil
	r.runFor(7 * time.Minute)
	known := r.agent.outbox.snapshot.Waiting.Known()
	r.agent.Slurm = unreadable{r.slurm, errors.New("timed out")}
	r.runFor(time.Minute + time.Second)
	if waiting := r.agent.outbox.snapshot.Waiting; !known || waiting.Known() {
		t.Errorf("the count was known: %t; with slurmctld away it is %+v", known, waiting)
	}
}
