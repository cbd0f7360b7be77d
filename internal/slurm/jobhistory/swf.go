package jobhistory

import (
	"cmp"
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
			if err != nil || !(math.Abs(job[n]) < 1e11) {
				return job, fmt.Errorf("field %d is %q, where SWF has a number", n+1, cell)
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

func readSWF(t *lineReader, opts Options, c *collector) {
	header, numbers := map[string]int64{}, map[float64]int32{}
	for l, ok := t.next(); ok; l, ok = t.next() {
		text := strings.TrimSpace(l.text)
		if isComment(text) {
			key, value, _ := strings.Cut(text[1:], ":")
			if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 40); err == nil {
				header[strings.TrimSpace(key)] = n
			}
			continue
		}
		job, err := parseSWF(text)
		isTitle := len(c.Jobs)+len(c.Skipped) == 0 && len(strings.Fields(text)) <= swfFields/2
		if err == nil {
			job.collect(c, l.number, header["UnixStartTime"], opts.WholeNodes, numbers)
		} else if startsWithDigit(text) && !isTitle {
			c.unreadable(l.number, err)
		}
	}
	switch {
	case opts.WholeNodes:
		c.note("Each processor of the SWF file is a whole node.")
	case header["MaxNodes"] > 0 && header["MaxNodes"] == header["MaxProcs"]:
		c.note("Each processor of the SWF file is one CPU. Its header has as many processors as nodes, so it may count whole nodes: --whole-nodes replays it that way.")
	default:
		c.note("Each processor of the SWF file is one CPU.")
	}
}

// collect takes the jobs so far, by the file's own numbers, and adds this one.
func (j swfJob) collect(c *collector, line int, origin int64, wholeNodes bool, numbers map[float64]int32) {
	procs := int(math.Ceil(cmp.Or(max(j[swfRequestedProcs], 0), max(j[swfProcs], 0))))
	length, err := ofSeconds(max(j[swfRun], 0))
	switch {
	case j[swfStatus] == swfCancelled && j[swfRun] <= 0:
		c.skip(NeverStarted, line)
	case j[swfRun] < 0:
		c.skip(NoLength, line)
	case j[swfSubmit] < 0 || procs == 0 || procs > maxCount:
		c.unreadable(line, fmt.Errorf("a job needs a submit time and a number of processors, but has %v and %d", j[swfSubmit], procs))
	case err != nil:
		c.unreadable(line, fmt.Errorf("the run time %v %w", j[swfRun], err))
	default:
		r := Request{CPUs: procs, Nodes: 1, Spreads: true}
		if wholeNodes {
			r = Request{CPUs: procs, Nodes: procs, WholeNodes: true}
		}
		kibEach := cmp.Or(max(j[swfRequestedMemory], 0), max(j[swfUsedMemory], 0))
		r.MemoryMiB = int(math.Ceil(kibEach/1024)) * procs
		job := Job{ArrivalMilli: time.Unix(origin, 0).UnixMilli() + int64(math.Round(j[swfSubmit]*1000)), Length: length}
		job = c.add(job, r, j.kind(), trace{submittedMilli: job.ArrivalMilli})
		// With a think time, its user waited for the result, and the queue never showed the job.
		if preceding, known := numbers[j[swfPreceding]]; known && j[swfPreceding] > 0 && j[swfThinkTime] <= 0 {
			c.traces[job.Number] = c.traces[preceding]
			c.clues = append(c.clues, clue{job: job.Number, depends: true, preceding: []int32{preceding}})
		}
		numbers[j[swfNumber]] = job.Number
	}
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
