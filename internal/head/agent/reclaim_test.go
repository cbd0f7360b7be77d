package agent

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/reclaim"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// warnedJobs stands in for Slurm with jobs 1 and 2, which run on a node that is to signal them with USR1. Job 9 depends on job 1.
type warnedJobs struct {
	Slurm
	t                  *testing.T
	agent              *agent
	state              slurm.JobState
	holdErr, signalErr error
	signalled, revived []lifecycle.JobID
}

func startWarnedJobs(t *testing.T) *warnedJobs {
	a := startWithPolicy(t).agent
	w := &warnedJobs{Slurm: a.Slurm, t: t, agent: a, state: slurm.JobRunning}
	a.Slurm = w
	notices := map[lifecycle.NodeName]reclaim.Notice{"p-n-1": {At: a.host.Now().Add(2 * time.Minute), Signal: "USR1"}}
	a.Reclaimed.Find([]slurm.Job{w.job("1"), w.job("2")}, notices, a.host.Now())
	return w
}

func (w *warnedJobs) job(key slurm.JobKey) slurm.Job {
	return slurm.Job{Key: key, ID: lifecycle.JobID(key), State: w.state, Batch: true, Requeueable: true, Nodes: []lifecycle.NodeName{"p-n-1"}}
}

// follow has the agent read the jobs in a state, and says whether Slurm did all that it then asked.
func (w *warnedJobs) follow(state slurm.JobState) bool {
	w.state = state
	w.agent.host.Sleep(readReclaimedEvery)
	return w.agent.followReclaimed(w.t.Context()) == nil
}

func (w *warnedJobs) Runs(_ context.Context, keys []slurm.JobKey) (runs []slurm.Run, _ error) {
	for _, key := range keys {
		runs = append(runs, slurm.Run{Job: w.job(key), BatchHost: "p-n-1", Priority: 1})
	}
	return runs, nil
}

func (w *warnedJobs) Dependants(context.Context, []slurm.Job) (map[slurm.JobKey][]slurm.Dependant, error) {
	return map[slurm.JobKey][]slurm.Dependant{"1": {{Key: "9", ID: "9"}}}, nil
}

func (w *warnedJobs) Hold(context.Context, lifecycle.JobID) error    { return w.holdErr }
func (w *warnedJobs) Release(context.Context, lifecycle.JobID) error { return nil }

func (w *warnedJobs) Signal(_ context.Context, job slurm.Job, _ string) error {
	w.signalled = append(w.signalled, job.ID)
	return w.signalErr
}

func (w *warnedJobs) Revive(_ context.Context, id lifecycle.JobID) error {
	w.revived = append(w.revived, id)
	return nil
}

func TestOnlyAJobThatMayHaveHadItsSignalIsRevived(t *testing.T) {
	unanswered := errors.New("socket timed out")
	for story, c := range map[string]struct {
		answers []error
		revived int
	}{
		"it had finished just before":       {[]error{slurm.ErrEnded}, 0},
		"the answer was lost":               {[]error{unanswered}, 2},
		"it ended before the second signal": {[]error{unanswered, slurm.ErrEnded}, 2},
	} {
		w := startWarnedJobs(t)
		for _, w.signalErr = range c.answers {
			w.follow(slurm.JobRunning)
		}
		if w.follow(slurm.JobCompleted); len(w.revived) != c.revived {
			t.Errorf("%s: revived %v, want %d jobs", story, w.revived, c.revived)
		}
	}
}

func TestARefusedHoldKeepsTheSignalFromNoOtherJob(t *testing.T) {
	w := startWarnedJobs(t)
	w.holdErr = errors.New("access denied")
	onlyTheOther := []lifecycle.JobID{"2"}
	if ok := w.follow(slurm.JobRunning); ok || !slices.Equal(w.signalled, onlyTheOther) {
		t.Errorf("signalled %v, want only the job with no dependant, and an error", w.signalled)
	}
	if w.follow(slurm.JobCompleted); !slices.Equal(w.revived, onlyTheOther) {
		t.Errorf("revived %v, want only the job that was signalled", w.revived)
	}
}
