package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The fields of the Standard Workload Format that matter here, and how many it has.
const (
	swfNumber          = 0
	swfSubmit          = 1
	swfRun             = 3
	swfProcs           = 4
	swfUsedMemory      = 6
	swfRequestedProcs  = 7
	swfRequestedTime   = 8
	swfRequestedMemory = 9
	swfStatus          = 10
	swfUser            = 11
	swfExecutable      = 13
	swfPreceding       = 16
	swfThinkTime       = 17
	swfFields          = 18

	swfCancelled = 5
)

type swfJob [swfFields]float64

func parseSWF(text string) (job swfJob, err error) {
	n := 0
	text, _, _ = strings.Cut(text, ";")
	for cell := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ' ' || r == '\t' || r == ',' }) {
		if n < swfFields {
			job[n], err = strconv.ParseFloat(cell, 64)
			isMemory := n == swfUsedMemory || n == swfRequestedMemory
			switch {
			case isMemory && err != nil:
				job[n] = math.NaN() // It matters only if memory does.
			case isMemory:
			case err != nil:
				return job, fmt.Errorf("field %d is %.60q, where SWF has a number", n+1, cell)
			case !(math.Abs(job[n]) < 1e11):
				return job, fmt.Errorf("field %d is %.60q, which is too large; SWF counts time in seconds", n+1, cell)
			}
		}
		n++
	}
	if n < swfFields {
		return job, fmt.Errorf("it has %d fields, where SWF has %d", n, swfFields)
	}
	return job, nil
}

// isSWF says that an SWF job line comes before any CSV header.
func isSWF(sample []line) bool {
	for _, l := range sample {
		if _, err := parseSWF(l.text); err == nil {
			return true
		}
		if _, ok := asHeader(l.text, ""); ok && strings.Contains(l.text, ",") && !isComment(l.text) {
			return false
		}
	}
	return false
}

func isComment(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, ";") || strings.HasPrefix(text, "#")
}

// swfReader has what the lines so far have said.
type swfReader struct {
	*collector
	opts                       Options
	origin, maxNodes, maxProcs int64
	// byNumber has the jobs by the file's own numbers.
	byNumber map[float64]int32
}

func readSWF(t *lineReader, opts Options, c *collector) error {
	s := &swfReader{collector: c, opts: opts, byNumber: map[float64]int32{}}
	for l, ok := t.next(); ok; l, ok = t.next() {
		s.addLine(strings.TrimSpace(l.text), place{line: l.number})
		if err := c.checkLimits(); err != nil {
			return err
		}
	}
	switch {
	case opts.WholeNodes:
		c.note("Each processor of the SWF file is a whole node.")
	case s.maxNodes > 0 && s.maxNodes == s.maxProcs:
		c.note("Each processor of the SWF file is one CPU. Its header has as many processors as nodes, so it may count whole nodes: --whole-nodes replays it that way.")
	default:
		c.note("Each processor of the SWF file is one CPU.")
	}
	return nil
}

func (s *swfReader) addLine(text string, at place) {
	if isComment(text) {
		s.readHeader(text[1:])
		return
	}
	job, err := parseSWF(text)
	if err == nil {
		err = s.addJob(job, at)
	}
	switch {
	case err == nil:
	case len(s.Jobs)+len(s.Skipped) == 0 && len(strings.Fields(text)) <= swfFields/2: // It is a title.
	case startsWithDigit(text):
		s.unreadable(at, err)
	}
}

func (s *swfReader) readHeader(comment string) {
	key, value, _ := strings.Cut(comment, ":")
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 40)
	if err != nil {
		return
	}
	switch strings.TrimSpace(key) {
	case "UnixStartTime":
		s.origin = n
	case "MaxNodes":
		s.maxNodes = n
	case "MaxProcs":
		s.maxProcs = n
	}
}

func (s *swfReader) addJob(j swfJob, at place) error {
	procs := int(math.Ceil(cmp.Or(max(j[swfRequestedProcs], 0), max(j[swfProcs], 0))))
	length, err := ofSeconds(max(j[swfRun], 0))
	switch {
	case j[swfStatus] == swfCancelled && j[swfRun] <= 0:
		s.skip(NeverStarted, at)
		return nil
	case j[swfRun] < 0:
		s.skip(NoLength, at)
		return nil
	case j[swfSubmit] < 0 || procs == 0 || procs > maxCount:
		return fmt.Errorf("a job needs a submit time and a number of processors, but has %v and %d", j[swfSubmit], procs)
	case err != nil:
		return fmt.Errorf("the run time %v %w", j[swfRun], err)
	}
	mibEach, err := s.mibPerProcessor(j, at)
	if err != nil {
		return err
	}
	d := demand{Request{CPUs: procs, Nodes: 1, Spreads: true}, allocation{cpus: int(max(j[swfProcs], 0))}}
	if s.opts.WholeNodes {
		d = demand{Request: Request{CPUs: procs, Nodes: procs, WholeNodes: true}}
	}
	d.MemoryMiB = wholeMiB(math.Ceil(mibEach) * float64(procs))
	job := Job{ArrivalMilli: time.Unix(s.origin, 0).UnixMilli() + int64(math.Round(j[swfSubmit]*1000)), Length: length}
	job = s.add(job, d, j.kind(), trace{submittedMilli: job.ArrivalMilli})
	// With a think time, its user waited for the result, and the queue never showed the job.
	if preceding, known := s.byNumber[j[swfPreceding]]; known && j[swfPreceding] > 0 && j[swfThinkTime] <= 0 {
		s.traces[job.Number] = s.traces[preceding]
		s.keep()
		s.clues = append(s.clues, clue{job: job.Number, depends: true, preceding: []int32{preceding}})
	}
	s.byNumber[j[swfNumber]] = job.Number
	return nil
}

func (s *swfReader) mibPerProcessor(j swfJob, at place) (float64, error) {
	amount := cmp.Or(max(j[swfRequestedMemory], 0), max(j[swfUsedMemory], 0))
	switch {
	case s.opts.IgnoreMemory:
		return 0, nil
	case math.IsNaN(amount):
		return 0, errors.New("its memory is no number, where SWF has KiB for each processor; --ignore-memory leaves memory out")
	case s.opts.MemoryUnit != 0:
		return s.opts.MemoryUnit.inMiB(amount), nil
	}
	if amount > 0 {
		s.assumed.add(unitKiB.inMiB(amount), "SWF's KiB", at, func() string { return fmt.Sprintf("the memory %.0f", amount) })
	}
	return unitKiB.inMiB(amount), nil
}

func (j swfJob) kind() (kind Kind) {
	kind.TimeLimit, _ = ofSeconds(max(j[swfRequestedTime], 0))
	if j[swfUser] >= 0 {
		kind.User = strconv.Itoa(int(j[swfUser]))
	}
	if j[swfExecutable] >= 0 { // It is spelt in letters, since names that differ only in their digits count as alike.
		kind.Name = strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(int(j[swfExecutable])))
	}
	return kind
}
