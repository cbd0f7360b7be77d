package agent

import (
	"context"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/reclaim"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// niceJob stands in for Slurm with one job, whose priority follows its Nice.
type niceJob struct {
	Slurm
	state slurm.JobState
	nice  int
}

func (j *niceJob) Requests(context.Context, []slurm.JobKey) ([]slurm.Request, error) {
	return []slurm.Request{{Key: "1", ID: "1", State: j.state, Nice: j.nice, Priority: 100 - j.nice}}, nil
}

func (j *niceJob) Reenter(_ context.Context, _ lifecycle.JobID, r slurm.Reentry) error {
	j.nice = r.Nice
	return nil
}

func (j *niceJob) StartNow(context.Context, lifecycle.JobID) error { return nil }

func TestTheNextAgentGivesAJobItsOwnNiceBack(t *testing.T) {
	const own = 10
	r := startWithPolicy(t)
	first, job := r.agent, &niceJob{Slurm: r.slurm, state: slurm.JobPending, nice: own}
	first.Slurm, first.Reclaimed["1"] = job, reclaim.Job{Priority: 500}
	step := reclaimStep{key: "1", in: reclaim.Input{Components: []slurm.Run{{Job: slurm.Job{Key: "1", ID: "1"}}}}}
	r.must(first.returnReclaimed(t.Context(), []reclaimStep{step}))
	if job.nice >= own {
		t.Fatalf("the requeued job has Nice=%d, which doesn't give it its place back", job.nice)
	}

	next := newAgent(first.Config, first.host)
	r.must(next.begin())
	job.state = slurm.JobRunning
	next.host.Sleep(time.Second)
	r.must(next.takeBackFavours(t.Context()))
	if job.nice != own {
		t.Errorf("the running job has Nice=%d, want %d", job.nice, own)
	}
}
