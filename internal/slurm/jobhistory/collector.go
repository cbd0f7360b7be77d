package jobhistory

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// collector builds a History.
type collector struct {
	History
	waitFinder
	most limits
	// kept is about how many bytes count towards most.kept.
	kept int64
	// demands has each distinct demand once. Until settleRequests, a Job's Request is an index into it.
	demands     []demand
	demandIndex map[demand]int
	// firstErr is the error of the first unreadable job.
	firstErr    error
	unreadables int
	assumed     assumedMemory
}

func newCollector(most limits) *collector {
	return &collector{most: most, demandIndex: map[demand]int{}, waitFinder: waitFinder{kinds: map[Kind]int32{}}}
}

// place is where a file has a job: at a line, or in JSON, which may be all on one line, under an id.
type place struct {
	line int
	job  string
}

func (p place) String() string {
	if p.job != "" {
		return fmt.Sprintf("job %.60s", text.Printable(p.job))
	}
	return fmt.Sprintf("line %d", p.line)
}

func (p place) wrap(err error) error {
	if p.job != "" {
		return fmt.Errorf("%v: %w", p, err)
	}
	return lineError{err, p.line}
}

// add returns the job with its indexes.
func (c *collector) add(job Job, d demand, kind Kind, t trace) Job {
	index, known := c.demandIndex[d]
	if !known {
		d.Partition, d.Constraint = strings.Clone(d.Partition), strings.Clone(d.Constraint) // They would keep their whole line in memory.
		c.keep(d.Partition, d.Constraint)
		index = len(c.demands)
		c.demandIndex[d], c.demands = index, append(c.demands, d)
	}
	job.Request, job.Number, job.Kind = index, int32(len(c.Jobs)), c.kindOf(kind)
	c.Jobs, c.traces = append(c.Jobs, job), append(c.traces, t)
	return job
}

func (c *collector) skip(reason Reason, at place) { c.Skipped.Add(reason, 1, at.String) }

func (c *collector) unreadable(at place, err error) {
	c.unreadables++
	c.Skipped.Add(Unreadable, 1, func() string {
		c.firstErr = at.wrap(err)
		return fmt.Sprintf("%v: %v", at, err)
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

const howToExport = "export them with `sacct -a -X -P -S 2026-01-01 -o JobID,Partition,Submit,Eligible,Start,Elapsed,State,ReqTRES,AllocTRES,Constraints`"
