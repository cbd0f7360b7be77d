package model_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const twoNodes = `{"partition": "p", "default": true, "max_nodes": 2, "pools": [{"name": "a", "instance_type": "c7a.large"}]}`

func submit(t *testing.T, s *model.Slurm, spec model.JobSpec) *model.Job {
	t.Helper()
	spec.Runtime = 10 * time.Minute
	j, err := s.Submit(spec)
	must(t, err)
	return j
}

func wantAllocated(t *testing.T, j *model.Job, at time.Time) {
	t.Helper()
	if !j.AllocatedAt.Equal(at) {
		t.Errorf("job %d got its nodes at %s, want %s", j.Number, j.AllocatedAt, at)
	}
}

func TestABeginTimeIsNoticedLateUnlessSlurmIsPrompted(t *testing.T) {
	clock, s := start(t, twoNodes)
	s.NoticeDelay = 40 * time.Second
	first := submit(t, s, model.JobSpec{Terms: model.Terms{BeginAt: clock.Now().Add(time.Hour)}})
	second := submit(t, s, model.JobSpec{Terms: model.Terms{BeginAt: clock.Now().Add(2 * time.Hour)}})
	f, err := s.Forecast(t.Context())
	must(t, err)
	if job := f.Jobs[1]; !job.Upcoming || !job.BeginAt.Equal(second.BeginAt) {
		t.Errorf("the forecast has %+v", job)
	}
	clock.RunUntil(second.BeginAt.Add(time.Second))
	must(t, s.PromptScheduler(t.Context(), "2"))
	clock.RunUntil(second.BeginAt.Add(time.Hour))
	wantAllocated(t, first, first.BeginAt.Add(s.NoticeDelay))
	wantAllocated(t, second, second.BeginAt.Add(time.Second))
}

func TestAFailureRulesOutOnlyTheJobsThatNeededSuccess(t *testing.T) {
	clock, s := start(t, twoNodes)
	failing := submit(t, s, model.JobSpec{Fails: true})
	afterOK := submit(t, s, model.JobSpec{Terms: model.Terms{AfterOK: []*model.Job{failing}}})
	afterAny := submit(t, s, model.JobSpec{Terms: model.Terms{AfterAny: []*model.Job{failing}}})
	last := submit(t, s, model.JobSpec{Terms: model.Terms{AfterOK: []*model.Job{afterAny}}})
	clock.RunUntil(clock.Now().Add(time.Hour))
	wantAllocated(t, afterAny, failing.EndedAt)
	wantAllocated(t, last, afterAny.EndedAt)
	if afterOK.Wait != model.ForEver || s.ForecastJob(afterOK).Upcoming || !s.Cancel(afterOK) {
		t.Errorf("the job that needed success is %s, waiting for %q", afterOK.State, afterOK.Wait)
	}
}

func TestJobsTakeTurnsWithALicence(t *testing.T) {
	clock, s := start(t, twoNodes)
	s.Licences = map[string]int{"solver": 1}
	spec := model.JobSpec{Terms: model.Terms{Licences: map[string]int{"solver": 1}}}
	first, second, third := submit(t, s, spec), submit(t, s, spec), submit(t, s, spec)
	clock.RunUntil(clock.Now().Add(time.Minute))
	if second.Wait != model.ForLicence || len(s.Waiting("p")) > 0 {
		t.Errorf("the second job waits for %q, and %d for nodes", second.Wait, len(s.Waiting("p")))
	}
	clock.RunUntil(clock.Now().Add(time.Hour))
	wantAllocated(t, second, first.EndedAt)
	wantAllocated(t, third, second.EndedAt)
}

func TestAReservationKeepsItsNodesForItsOwnJobs(t *testing.T) {
	clock, s := start(t, twoNodes)
	b := slurm.Booking{Name: "class", Nodes: []lifecycle.NodeName{"p-a-2"}, StartAt: clock.Now().Add(time.Hour), EndAt: clock.Now().Add(2 * time.Hour), ForJobs: true}
	must(t, s.Book(b))
	inside := submit(t, s, model.JobSpec{Request: model.Request{Reservation: b.Name}})
	outside := submit(t, s, model.JobSpec{Request: model.Request{Nodes: 2}, Terms: model.Terms{BeginAt: b.StartAt.Add(time.Minute)}})
	clock.RunUntil(b.EndAt.Add(time.Hour))
	wantAllocated(t, inside, b.StartAt)
	wantAllocated(t, outside, b.EndAt)
	if inside.On[0].Name != "p-a-2" {
		t.Errorf("the reservation's job ran on %s", inside.On[0].Name)
	}
}
