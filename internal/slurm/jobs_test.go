package slurm_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// at counts from a moment shortly before the fixtures were taken.
func at(seconds int64) time.Time { return time.Unix(1798200000+seconds, 0).UTC() }

func TestJobs(t *testing.T) {
	type nodes = []lifecycle.NodeName
	want := []slurm.Job{
		{Key: "6", ID: "4_3", State: slurm.JobConfiguring, Batch: true, Requeueable: true, SubmittedAt: at(641), StartedAt: at(641), Nodes: nodes{"sim-p-4"}},
		{Key: "4", ID: "4_4", State: slurm.JobConfiguring, Batch: true, Requeueable: true, SubmittedAt: at(641), StartedAt: at(641), Nodes: nodes{"sim-p-4"}},
		{Key: "1", ID: "1", State: slurm.JobPending, Batch: true, Requeueable: true, Restarts: 1, SubmittedAt: at(645), StartedAt: at(766)},
		{Key: "3", ID: "3_[1-9%2]", State: slurm.JobPending, Batch: true, Requeueable: true, SubmittedAt: at(641)},
		{Key: "5", ID: "5", State: "RUNNING", SubmittedAt: at(641), StartedAt: at(641), Nodes: nodes{"sim-p-3"}},
		{Key: "7", ID: "7", State: "RUNNING", Batch: true, SubmittedAt: at(645), StartedAt: at(645), Nodes: nodes{"sim-p-1", "sim-p-2"}},
		{Key: "2", ID: "2", State: "SUSPENDED", Batch: true, Requeueable: true, SubmittedAt: at(381), StartedAt: at(384), Nodes: nodes{"sim-p-3"}},
	}
	c := answering(t, "cat testdata/jobs.txt")
	got, err := c.Jobs(t.Context(), []slurm.JobKey{"1", "2", "3", "4", "5", "7"})
	must(t, err)
	same(t, want, got)
	got, err = c.ConfiguringJobs(t.Context())
	must(t, err)
	same(t, want[:2], got)
}

func TestAJobThatSlurmHasForgottenIsNoError(t *testing.T) {
	got, err := answering(t, "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1").Jobs(t.Context(), []slurm.JobKey{"9"})
	must(t, err)
	same(t, nil, got)
}
