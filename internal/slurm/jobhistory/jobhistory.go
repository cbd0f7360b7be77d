// Package jobhistory reads the jobs that a cluster ran: sacct's output as text or JSON,
// CSV and the Standard Workload Format, as people save them.
package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// History is the jobs of a file. Each is either in Jobs or counted in Skipped.
type History struct {
	// Jobs are in the order of their arrival.
	Jobs []Job
	// Requests has each distinct request once.
	Requests []Request
	// Kinds has each distinct kind once.
	Kinds []Kind
	// Waits has, by their Numbers, the jobs that could be seen in the queue before they arrived.
	Waits   map[int32]Wait
	Skipped Skips
	// Notes state the assumptions that were made in reading the file.
	Notes []string
}

// Job is one run. It contains no pointer, so the garbage collector needn't scan millions of them.
type Job struct {
	// ArrivalMilli is the Unix time in milliseconds from which it could have started.
	ArrivalMilli int64
	Length       time.Duration
	// Request is an index into History.Requests.
	Request int
	// Number counts the jobs from 0 in the order of the file. Kind is an index into History.Kinds.
	Number, Kind int32
}

// Arrival is when the job could first have started.
func (j Job) Arrival() time.Time { return time.UnixMilli(j.ArrivalMilli).UTC() }

// Request is what a job asked for. The amounts are for all of its nodes together.
type Request struct {
	// Partition may be a list with commas, and ends in + where sacct cut it short.
	Partition  string
	Constraint string
	CPUs, GPUs int
	// MemoryMiB is 0 for the partition's default.
	MemoryMiB int
	// Nodes is the minimum. If Spreads is set, the job takes more nodes when they are too small for it.
	Nodes   int
	Spreads bool
	// WholeNodes says that it shares no node.
	WholeNodes bool
}

// DateOrder says how to read 03/04/2026.
type DateOrder string

// The date orders. If neither is given, some date in the file has to show which applies.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// Options supply what a file doesn't state.
type Options struct {
	// Columns names the columns of a file with no header, as sacct's --format does.
	Columns []string
	// Delimiter is detected if empty.
	Delimiter string
	DateOrder DateOrder
	// Zone is that of times which name none. Nil is UTC.
	Zone *time.Location
	// WholeNodes takes each processor of an SWF file for a node.
	WholeNodes bool
	// ShareNodes lets the jobs that had whole nodes share them.
	ShareNodes bool
	// TimeNumbers is judged from the file if empty.
	TimeNumbers TimeNumbers
	// MemoryUnit is that of numbers which name none. If it is 0, they are MiB, or KiB in SWF.
	MemoryUnit MemoryUnit
	// IgnoreMemory leaves every cell of memory unread.
	IgnoreMemory bool
}

// Read reads a file, which may be gzipped. Errors start with its name.
func Read(name string, r io.Reader, opts Options) (History, error) {
	return statedLimits().read(name, r, opts)
}

func (most limits) read(name string, r io.Reader, opts Options) (History, error) {
	c := newCollector(most)
	err := c.collect(r, opts)
	if at, ok := errors.AsType[lineError](err); ok {
		return History{}, fmt.Errorf("%s:%d: %w", name, at.line, at.error)
	}
	if err != nil {
		return History{}, fmt.Errorf("%s: %w", name, err)
	}
	return c.History, nil
}

// lineError is an error at a line of the file.
type lineError struct {
	error
	line int
}

func (c *collector) collect(r io.Reader, opts Options) error {
	opts.Zone = cmp.Or(opts.Zone, time.UTC)
	if err := cmp.Or(readFormat(r, opts, c), c.check()); err != nil {
		return err
	}
	c.settleRequests(opts)
	if err := c.checkAssumedMemory(); err != nil {
		return err
	}
	if err := c.findWaits(); err != nil {
		return err
	}
	slices.SortStableFunc(c.Jobs, func(a, b Job) int { return cmp.Compare(a.ArrivalMilli, b.ArrivalMilli) })
	c.noteUndated()
	return nil
}
