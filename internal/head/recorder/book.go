package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// book turns sightings of jobs into runs that don't overlap. A sighting may be doubled, late or missing. It does no I/O.
type book struct {
	Open map[lifecycle.JobID]openRun `json:"open"`
	// Closed has the times of the latest runs, so that no second sighting is recorded.
	Closed map[lifecycle.JobID][]span `json:"closed"`
	// Unsent has the closed runs that aren't stored yet.
	Unsent []jobrun.Run `json:"unsent"`
	// ListedAt is when the last good listing began, or a later time up to which no job has changed.
	ListedAt time.Time `json:"listed_at"`
}

// openRun is the run of a job that was last seen running.
type openRun struct {
	// Run has an End once its job is missing. That is a guess, which the hook may still correct.
	Run jobrun.Run `json:"run"`
	// JobStart is Slurm's start of the job. The run begins later if the job has been suspended or resized.
	JobStart time.Time `json:"job_start"`
	// Shape changes when what the job holds does.
	Shape     string    `json:"shape"`
	MissingAt time.Time `json:"missing_at,omitzero"`
}

type span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Last says that the job ended then.
	Last bool `json:"last,omitempty"`
}

func newBook() book {
	return book{Open: map[lifecycle.JobID]openRun{}, Closed: map[lifecycle.JobID][]span{}}
}

func (b *book) close(run jobrun.Run, last bool) {
	b.Closed[run.Job] = append(b.Closed[run.Job], span{run.Start, run.End, last})
	b.Unsent = append(b.Unsent, run)
}

// closeOpen gives a run a second at least, unless it is the job's last. The store knows a run by its job and start.
func (b *book) closeOpen(job lifecycle.JobID, end time.Time, last bool) {
	run := b.Open[job].Run
	delete(b.Open, job)
	run.End = end
	if !last {
		run.End = later(end, run.Start.Add(time.Second))
	}
	b.close(run, last)
}

// isKnown says that a run with an end tells nothing new.
func (b *book) isKnown(job lifecycle.JobID, start, end time.Time) bool {
	open, isOpen := b.Open[job]
	if isOpen && !open.Run.Start.After(end) {
		return false
	}
	return slices.ContainsFunc(b.Closed[job], func(s span) bool { return s.Start.Equal(start) || (s.Start.Before(end) && s.End.After(start)) })
}

// isOpen says that a job has an open run from between two times.
func (b *book) isOpen(job lifecycle.JobID, start, end time.Time) bool {
	open, found := b.Open[job]
	return found && !open.Run.Start.Before(start) && !open.Run.Start.After(end)
}

// ended takes a run with an end. If it isn't the job's last, the job has been resized or requeued.
func (b *book) ended(run jobrun.Run, last bool) {
	open, found := b.Open[run.Job]
	switch {
	case !last && (run.End.Equal(run.Start) || run.End.Equal(open.Run.Start)):
		return // The run that follows has the same start.
	case b.isOpen(run.Job, run.Start, run.End):
		// Slurm tells more of what a job holds while it runs, and the hook has its names exactly.
		open.Run.User, open.Run.Account, open.Run.Name = run.User, run.Account, run.Name
		b.Open[run.Job] = open
		b.closeOpen(run.Job, run.End, last)
		return
	case found && open.Run.Start.Before(run.Start):
		b.closeOpen(run.Job, b.lastSeen(open, run.Start), false)
	}
	if !b.isKnown(run.Job, run.Start, run.End) {
		b.close(run, last)
	}
}

// lastSeen guesses the end of an open run that was over by some time.
func (b *book) lastSeen(open openRun, overBy time.Time) time.Time {
	seen := open.Run.End
	if seen.IsZero() {
		seen = b.ListedAt
	}
	if open.Run.Running() && overBy.Sub(seen) <= watchedWithin {
		return overBy
	}
	return later(open.Run.Start, earlier(seen, overBy))
}

// isUnchanged says that a job runs as it did.
func (b *book) isUnchanged(job lifecycle.JobID, start time.Time, shape string) bool {
	open, found := b.Open[job]
	return found && open.JobStart.Equal(start) && open.Shape == shape && open.Run.Running()
}

// running takes a run that a listing shows, which starts when Slurm says that its job did.
func (b *book) running(run jobrun.Run, shape string, listedAt time.Time) {
	jobStart := run.Start
	if open, found := b.Open[run.Job]; found {
		switch {
		case !open.JobStart.Equal(jobStart):
			b.closeOpen(run.Job, b.lastSeen(open, jobStart), false)
		case open.Shape == shape || !listedAt.After(open.Run.Start):
			delete(b.Open, run.Job)
		default:
			b.closeOpen(run.Job, listedAt, false)
		}
	}
	for _, s := range b.Closed[run.Job] {
		isOfThisStart := s.Start.Equal(jobStart) || s.End.After(jobStart)
		if isOfThisStart && s.Last {
			return // A crash of slurmctld has undone its end.
		}
		run.Start = later(run.Start, s.End)
	}
	b.Open[run.Job] = openRun{Run: run, JobStart: jobStart, Shape: shape}
}

// listed ends a listing. runs says whether a job was running in it, and shown whether it was there at all.
func (b *book) listed(at time.Time, runs, shown map[lifecycle.JobID]bool) {
	for _, job := range slices.Sorted(maps.Keys(b.Open)) {
		switch open := b.Open[job]; {
		case runs[job]:
		case open.MissingAt.IsZero():
			open.Run.End, open.MissingAt = b.lastSeen(open, at), at
			b.Open[job] = open
		case at.Sub(open.MissingAt) >= hookCallsWithin:
			b.closeOpen(job, open.Run.End, false)
		}
	}
	b.ListedAt = at
	b.forget(at, shown)
}

// forget drops the times of the jobs that no sighting should come of any more.
func (b *book) forget(now time.Time, shown map[lifecycle.JobID]bool) {
	maps.DeleteFunc(b.Closed, func(job lifecycle.JobID, spans []span) bool {
		_, isOpen := b.Open[job]
		return !isOpen && !shown[job] && now.Sub(spans[len(spans)-1].End) > 2*hookCallsWithin
	})
}

// openRuns lists the runs that aren't final.
func (b *book) openRuns() []jobrun.Run {
	runs := make([]jobrun.Run, 0, len(b.Open))
	for _, job := range slices.Sorted(maps.Keys(b.Open)) {
		runs = append(runs, b.Open[job].Run)
	}
	return runs
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
