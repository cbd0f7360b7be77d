package jobhistory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/text"
)

// limits bound the time and the memory that a read can take.
type limits struct {
	// bytes are counted after unpacking.
	bytes int64
	// lines include blank ones and steps.
	lines int
	// aheadAt is the line, and jsonAheadAt the job, at which a file has proved long enough for checkAhead.
	aheadAt, jsonAheadAt int
	// jobs include those that are skipped.
	jobs, unreadable, requests int
	// undecided is how many lines may wait for one that shows the order of day and month, a unit, or the form of ids.
	undecided int
	// kept is for what has no fixed size: names, ids and dependencies.
	kept int64
	// value is the most bytes in one field or step of JSON, and fields the most fields and steps in one job.
	value  int64
	fields int
}

// statedLimits are those in the manual. A busy cluster runs a few million jobs a year.
func statedLimits() limits {
	return limits{
		bytes: 8 << 30, lines: 50_000_000, jobs: 10_000_000, unreadable: 100_000, requests: 1_000_000,
		aheadAt: 1_500_000, jsonAheadAt: 100_000, undecided: 1_000_000, kept: 1 << 30, value: 16 << 20, fields: 1_000_000,
	}
}

const exportLess = "export a shorter period with sacct -S and -E, and leave out the steps with -X"

// checkAhead counts a file's lines or jobs, which each have one mark, in a pass of their own. That is far quicker than
// collecting the jobs until they pass their limit. It passes a pipe, which can't be read twice. Any other error, and a
// mark that two reads split, is left for the real read to meet.
func (most limits) checkAhead(r io.Reader, mark string, mostMarks int, what string) error {
	file, canReread := r.(io.ReaderAt)
	if !canReread {
		return nil
	}
	decoded, err := text.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	chunk, limited := make([]byte, 64<<10), text.Limit(decoded, most.bytes, exportLess)
	for marks := 0; err == nil; {
		var n int
		n, err = limited.Read(chunk)
		marks += bytes.Count(chunk[:n], []byte(mark))
		if marks > mostMarks {
			return text.OverLimit(mostMarks, what, exportLess)
		}
	}
	if errors.Is(err, text.ErrTooLarge) {
		return err
	}
	return nil
}

// keep counts text that stays in memory, and about what its entry in a map or a list takes.
func (c *collector) keep(texts ...string) {
	const entry, header = 64, 16
	c.kept += entry
	for _, s := range texts {
		c.kept += header + int64(len(s))
	}
}

// checkLimits is called after each job.
func (c *collector) checkLimits() error {
	switch {
	case len(c.Jobs)+c.Skipped.Total() > c.most.jobs:
		return text.OverLimit(c.most.jobs, "jobs", exportLess)
	case len(c.demands) > c.most.requests:
		return text.OverLimit(c.most.requests, "different requests", exportLess)
	case c.unreadables > c.most.unreadable:
		first := c.Skipped[slices.IndexFunc(c.Skipped, func(s Skip) bool { return s.Reason == Unreadable })].First
		return text.OverLimit(c.most.unreadable, "unreadable jobs", "the first is at "+first)
	case c.kept > c.most.kept:
		return fmt.Errorf("its names, ids and dependencies are over the limit of %s; export a shorter period, or leave out JobName and SubmitLine", text.Bytes(c.most.kept))
	}
	return nil
}
