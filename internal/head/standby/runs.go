package standby

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nodewake/nodewake/internal/slurm"
)

// runsKept is how many of a kind's latest runs count, and kindsKept how many kinds are remembered.
const runsKept, kindsKept = 5, 3000

// kindsOf names the jobs that are like one, closest first. All have its user, time limit and constraint. The first also have
// its name and size, the next its name, and the last a name that differs in its digits. Digests keep users' text off the disk.
func kindsOf(job *slurm.ForecastJob) [3]string {
	kind := func(match string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %s", job.User, job.TimeLimit, job.Needs.Constraint, match))
		return hex.EncodeToString(sum[:8])
	}
	n := &job.Needs
	size := fmt.Sprint(job.Partitions, job.Required, n.MinNodes, n.CPUsPerTask, max(n.MemoryPerNode, n.MemoryPerCPU), n.GPUs)
	letters := strings.Join(strings.FieldsFunc(job.Name, unicode.IsDigit), "")
	return [3]string{kind("size " + size + job.Name), kind("name " + job.Name), kind("letters " + letters)}
}

// learnRuns takes in the jobs that have completed, which Slurm lists for MinJobAge.
// Unless some pool predicts, only those matter that had a later time than their submission's.
func (d *Decider) learnRuns(jobs []slurm.ForecastJob) {
	for i := range jobs {
		job := &jobs[i]
		matters := d.anyGuess || job.BeginAt.After(job.SubmittedAt)
		if !matters || job.StartedAt.IsZero() || job.EndedAt.Before(job.StartedAt) {
			continue
		}
		for _, kind := range kindsOf(job) {
			d.addSample(&d.Runs, kind, Sample{Of: string(job.Key), At: job.EndedAt, Took: job.EndedAt.Sub(job.StartedAt)}, runsKept)
		}
	}
	if len(d.Runs) <= kindsKept {
		return
	}
	lastRun := func(kind string) time.Time { return d.Runs[kind][len(d.Runs[kind])-1].At }
	kinds := slices.Sorted(maps.Keys(d.Runs))
	slices.SortStableFunc(kinds, func(a, b string) int { return lastRun(b).Compare(lastRun(a)) })
	for _, kind := range kinds[kindsKept:] {
		delete(d.Runs, kind)
	}
}

// runTime gives the median and the longest of the like runs that a job hasn't outlasted, or else its time limit.
func (d *Decider) runTime(job *slurm.ForecastJob, elapsed time.Duration) (usual, longest time.Duration) {
	limit := timeLimit(job)
	if len(d.Runs) == 0 {
		return limit, limit
	}
	kinds, known := d.queue.kinds[job]
	if !known {
		kinds = kindsOf(job)
		d.queue.kinds[job] = kinds
	}
	i := slices.IndexFunc(kinds[:], func(kind string) bool { return len(d.Runs[kind]) > 0 })
	if i < 0 {
		return limit, limit
	}
	took := slices.DeleteFunc(d.Runs[kinds[i]].durations(), func(t time.Duration) bool { return t+overrun < elapsed })
	if len(took) == 0 {
		return limit, limit
	}
	return min(took[(len(took)-1)/2], limit), min(took[len(took)-1]+time.Second, limit) // Slurm's times are in whole seconds.
}

func timeLimit(job *slurm.ForecastJob) time.Duration {
	if job.TimeLimit == 0 {
		return endless
	}
	return job.TimeLimit
}
