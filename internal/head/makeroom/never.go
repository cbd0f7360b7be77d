package makeroom

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A comment is ours only if it has both, since a site may have added to it.
const neverStart, neverEnd = slurm.CommentMark + "max_hourly_usd ", " USD an hour"

func isOurs(comment string) bool {
	return strings.HasPrefix(comment, neverStart) && strings.HasSuffix(comment, neverEnd)
}

func (s *Spending) neverFits(usd float64) string {
	limit := strconv.FormatFloat(s.gate.Budget.MaxHourlyUSD, 'f', -1, 64)
	reason := fmt.Sprintf("%s(%s) can never pay for this job: its nodes count as %.3f", neverStart, limit, usd)
	if s.static > 0 {
		reason += fmt.Sprintf(", and static nodes as %.3f", s.static)
	}
	return reason + neverEnd
}

// Never has, by partition, the jobs that its budget can never pay for, and why.
type Never map[string]map[lifecycle.JobID]string

// reason is empty unless none of the job's partitions can pay for it.
func (never Never) reason(job *slurm.RankedJob) (reason string) {
	for _, name := range job.Partitions {
		if reason = never[name][job.ID]; reason == "" {
			break
		}
	}
	return reason
}

// Update is what to change in one job.
type Update struct {
	Job *slurm.RankedJob
	// Comment is zero if the job's comments are right. One with no text takes ours back.
	Comment slurm.Comment
	// Postpone asks to move the job's begin time PostponeBy ahead.
	Postpone bool
	// ForTerminal is the line for an srun or a salloc, the first time.
	ForTerminal string
}

// Updates tells the jobs that can never fit, and takes that back from those that now can.
//
// It also postpones the first kind, because Slurm's main scheduler starts nothing behind such a
// job. Unlike a hold, a begin time lapses by itself and can't be taken for an admin's.
func (never Never) Updates(jobs []slurm.RankedJob, now time.Time) []Update {
	return Explanation{IsOurs: isOurs, Reason: never.reason, Postpones: true}.Updates(jobs, now)
}

// Explanation is one kind of comment on why jobs wait.
type Explanation struct {
	IsOurs func(comment string) bool
	// Reason is the comment that a job should have, if any.
	Reason    func(*slurm.RankedJob) string
	Postpones bool
}

// Updates brings the jobs' comments of this kind up to date, and leaves all others alone.
func (e Explanation) Updates(jobs []slurm.RankedJob, now time.Time) (updates []Update) {
	tasks := map[lifecycle.JobID][]*slurm.RankedJob{}
	for i := range jobs {
		if array, _, isTask := strings.Cut(string(jobs[i].ID), "_"); isTask {
			tasks[lifecycle.JobID(array)] = append(tasks[lifecycle.JobID(array)], &jobs[i])
		}
	}
	for i := range jobs {
		job := &jobs[i]
		reason := e.Reason(job)
		u := Update{Job: job, Postpone: e.Postpones && reason != "" && job.Pending && mayPostpone(job, now)}
		field, shown := job.Comments.FieldFor(e.IsOurs)
		// An update of an array's pending tasks also reaches those that have records of their own.
		for _, task := range tasks[job.ID] {
			u.Postpone = u.Postpone && mayPostpone(task, now)
			if text := task.Comments.Text(field); text != "" && !e.IsOurs(text) {
				field = ""
			}
		}
		if field != "" && shown != reason {
			u.Comment = slurm.Comment{Field: field, Text: reason}
		}
		// Where no comment shows that the job has been told, a first postponement does.
		firstPostponed := field == "" && u.Postpone && job.WaitsFor == slurm.WaitsForNodes
		if !job.Batch && (u.Comment.Text != "" || firstPostponed) {
			u.ForTerminal = reason
		}
		if u != (Update{Job: job}) {
			updates = append(updates, u)
		}
	}
	return updates
}

// mayPostpone never brings a user's --begin forward, and never uses up the time that a --deadline leaves.
func mayPostpone(job *slurm.RankedJob, now time.Time) bool {
	nearDeadline := !job.MustStartBy.IsZero() && job.MustStartBy.Sub(now) < PostponeBy+startsWithin
	return job.EligibleAt.Sub(now) < postponeAgainWithin && !nearDeadline
}
