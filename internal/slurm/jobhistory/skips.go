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

// Total counts them all.
func (s Skips) Total() (jobs int) {
	for _, skip := range s {
		jobs += skip.Jobs
	}
	return jobs
}

// collector builds a History.
type collector struct {
	History
	requests map[Request]int
	// flaw is what was wrong with the first job that couldn't be read.
	flaw error
}

func newCollector() *collector { return &collector{requests: map[Request]int{}} }

func (c *collector) add(job Job, r Request) {
	index, known := c.requests[r]
	if !known {
		index = len(c.Requests)
		c.requests[r], c.Requests = index, append(c.Requests, r)
	}
	job.Request = index
	c.Jobs = append(c.Jobs, job)
}

func (c *collector) skip(reason Reason, line int) {
	c.Skipped.Add(reason, 1, func() string { return fmt.Sprintf("line %d", line) })
}

func (c *collector) unreadable(line int, err error) {
	c.Skipped.Add(Unreadable, 1, func() string {
		c.flaw = lineError{err, line}
		return fmt.Sprintf("line %d: %v", line, err)
	})
}

func (c *collector) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// verdict refuses a file that was misunderstood as a whole.
func (c *collector) verdict() error {
	switch {
	case len(c.Jobs) > 0:
		return nil
	case c.flaw != nil:
		return c.flaw
	case len(c.Skipped) == 0:
		return errors.New("it has no jobs; " + howToExport)
	}
	return nil
}

const howToExport = "export them with `sacct -a -X -P -S 2026-01-01 -o JobID,Partition,Submit,Eligible,Start,Elapsed,State,ReqTRES,NNodes,Constraints`"
