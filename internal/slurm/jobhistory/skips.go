package jobhistory

import (
	"errors"
	"fmt"
	"slices"
)

// Reason says why a job isn't replayed.
type Reason string

// The reasons that a file itself gives.
const (
	Pending      Reason = "still pending"
	PendingRange Reason = "a range of array tasks that never started"
	NeverStarted Reason = "ended before it started"
	NoLength     Reason = "no run time"
	Repeated     Reason = "listed twice"
	Unreadable   Reason = "unreadable"
)

// Skip counts the jobs that were left out for one reason.
type Skip struct {
	Reason Reason `json:"reason"`
	Jobs   int    `json:"jobs"`
	// First describes the first of them.
	First string `json:"first"`
}

// Skips has one entry for each reason, in the order that they were met.
type Skips []Skip

// Add counts jobs. It calls describe only for a new reason.
func (s *Skips) Add(reason Reason, jobs int, describe func() string) {
	if i := slices.IndexFunc(*s, func(s Skip) bool { return s.Reason == reason }); i >= 0 {
		(*s)[i].Jobs += jobs
		return
	}
	*s = append(*s, Skip{reason, jobs, describe()})
}

// Total is the number of skipped jobs.
func (s Skips) Total() (jobs int) {
	for _, skip := range s {
		jobs += skip.Jobs
	}
	return jobs
}

// collector builds a History.
type collector struct {
	History
	waitFinder
	requests map[Request]int
	// firstErr is the error of the first unreadable job.
	firstErr error
}

// add returns the job with its indexes.
func (c *collector) add(job Job, r Request, kind Kind, t trace) Job {
	index, known := c.requests[r]
	if !known {
		index = len(c.Requests)
		c.requests[r], c.Requests = index, append(c.Requests, r)
	}
	job.Request, job.Number, job.Kind = index, int32(len(c.Jobs)), c.kindOf(kind)
	c.Jobs, c.traces = append(c.Jobs, job), append(c.traces, t)
	return job
}

func (c *collector) skip(reason Reason, line int) {
	c.Skipped.Add(reason, 1, func() string { return fmt.Sprintf("line %d", line) })
}

func (c *collector) unreadable(line int, err error) {
	c.Skipped.Add(Unreadable, 1, func() string {
		c.firstErr = lineError{err, line}
		return fmt.Sprintf("line %d: %v", line, err)
	})
}

func (c *collector) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// check refuses a file from which no job was read, unless its jobs were all skipped for good reasons.
func (c *collector) check() error {
	switch {
	case len(c.Jobs) > 0:
		return nil
	case len(c.Skipped) == 0:
		return errors.New("it has no jobs; " + howToExport)
	}
	return c.firstErr
}

const howToExport = "export them with `sacct -a -X -P -S 2026-01-01 -o JobID,Partition,Submit,Eligible,Start,Elapsed,State,ReqTRES,NNodes,Constraints`"
