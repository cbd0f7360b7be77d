package model

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// RankedJobs lists the unfinished jobs of some partitions. All have one priority, so the oldest is first.
func (s *Slurm) RankedJobs(ctx context.Context, partitions []string) (ranked []slurm.RankedJob, _ error) {
	claims, err := s.ClaimsOfJobs(ctx)
	for _, claim := range claims {
		if j := s.jobs[claim.Key]; slices.Contains(partitions, j.Partition) {
			ranked = append(ranked, s.rank(j, claim))
		}
	}
	return ranked, err
}

// RankFirsts lists the first of each kind of job that waits in a partition, and some others, oldest first.
func (s *Slurm) RankFirsts(partition string, others []*Job) (ranked []*slurm.RankedJob) {
	jobs := slices.Clone(others)
	for _, q := range s.partition(partition).waiting {
		jobs = append(jobs, q.jobs[0])
	}
	slices.SortFunc(jobs, byNumber)
	for _, j := range slices.Compact(jobs) {
		job := s.rank(j, slurm.Claim{Key: j.key, ID: lifecycle.JobID(j.key), Pending: j.State == slurm.JobPending, Needs: s.needs(j)})
		ranked = append(ranked, &job)
	}
	return ranked
}

func (s *Slurm) rank(j *Job, claim slurm.Claim) slurm.RankedJob {
	ranked := slurm.RankedJob{Claim: claim, Priority: 1, Batch: !j.Interactive, Restarts: j.Restarts, Comments: slurm.Comments{Admin: j.AdminComment}}
	ranked.Needs.MayGetWholeNodes = j.Exclusive || s.partition(j.Partition).exclusive
	switch {
	case !claim.Pending:
		ranked.StartedAt = j.AllocatedAt
	case j.delayed:
		ranked.WaitsFor, ranked.EligibleAt = slurm.WaitsForBegin, j.delayedUntil
	case j.Wait == ForBeginTime:
		ranked.WaitsFor, ranked.EligibleAt = slurm.WaitsForBegin, j.BeginAt
	case j.Wait == ForLicence:
		ranked.WaitsFor = slurm.WaitsForLimit
	case j.Wait != "":
		ranked.WaitsFor = slurm.WaitsForOther
	default:
		ranked.WaitsFor = slurm.WaitsForNodes
	}
	return ranked
}

// SetComment writes the AdminComment, since the model has no site that would use it.
func (s *Slurm) SetComment(_ context.Context, ids []lifecycle.JobID, comment slurm.Comment) error {
	for _, id := range ids {
		j, err := answer(s, s.jobs[slurm.JobKey(id)])
		if err != nil {
			return err
		}
		if j != nil {
			j.AdminComment = comment.Text
		}
	}
	return nil
}

// Postpone changes nothing, because in this scheduler no job blocks one that asks for something else.
func (s *Slurm) Postpone(context.Context, []lifecycle.JobID, time.Duration) error {
	_, err := answer(s, true)
	return err
}

// TellTerminal reaches no one, because the model's jobs have no terminal.
func (s *Slurm) TellTerminal(context.Context, slurm.JobKey, string) error {
	_, err := answer(s, true)
	return err
}
