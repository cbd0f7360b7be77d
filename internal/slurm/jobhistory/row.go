package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// row is one line of a table. Its methods record the first error in err, and carry on.
type row struct {
	table *table
	// cell is empty where the value is unknown.
	cell [fieldCount]string
	err  error
}

func (r *row) fail(f field, err error) {
	if r.err != nil || err == nil {
		return
	}
	if strings.HasSuffix(r.cell[f], "+") {
		err = errors.New("was cut short by sacct; export it with -P")
	}
	r.err = fmt.Errorf("%s %.60q %w", r.table.name(f), r.cell[f], err)
}

func (r *row) id() string { return cmp.Or(r.cell[jobID], r.cell[rawID]) }

func isStepID(id string) bool { return startsWithDigit(id) && strings.Contains(id, ".") }

func (r *row) isStep() bool {
	id := r.id()
	if isStepID(id) {
		return !strings.HasSuffix(id, ".0") || r.cell[partition] == "" // A spreadsheet may write job 7 as 7.0.
	}
	if id != "" && !strings.HasSuffix(id, "+") {
		return false
	}
	// The id is missing or cut short. A step has no partition, and is usually named batch or extern.
	if r.table.has(partition) && id != "" {
		return r.cell[partition] == ""
	}
	return r.cell[partition] == "" && (r.cell[jobName] == "batch" || r.cell[jobName] == "extern")
}

// is matches the job's state by its name, whole or cut short, or by its code.
func (r *row) is(name, code string) bool {
	word, _, _ := strings.Cut(r.cell[state], " ")
	word, cut := strings.CutSuffix(word, "+")
	cutFromName := cut && len(word) > 2 && strings.HasPrefix(name, word)
	return strings.EqualFold(word, name) || strings.EqualFold(word, code) || cutFromName
}

func (r *row) moment(f field) (milli int64, known bool) {
	if r.cell[f] == "" {
		return 0, false
	}
	milli, err := r.table.calendar.parse(r.cell[f])
	r.fail(f, err)
	return milli, err == nil
}

func (r *row) learnDateOrder() {
	for f := submit; f <= end; f++ {
		r.moment(f)
	}
}

// job parses the row. It returns a reason if the job is to be skipped.
func (r *row) job() (job Job, request Request, reason Reason) {
	switch {
	case strings.Contains(r.id(), "_["):
		return job, request, PendingRange
	case r.is("PENDING", "PD"):
		return job, request, Pending
	}
	if r.table.calendar.order == "" && !strings.Contains(r.cell[submit], "T") {
		r.learnDateOrder()
		r.err = nil
	}
	job.ArrivalMilli = r.arrival()
	length, known := r.length()
	job.Length = length
	if r.err == nil {
		reason = r.skipReason(length, known)
	}
	if reason == "" && r.err == nil && cmp.Or(r.cell[eligible], r.cell[submit], r.cell[start]) == "" {
		r.err = errors.New("it has no time of arrival")
	}
	return job, r.request(), reason
}

func (r *row) skipReason(length time.Duration, known bool) Reason {
	noStart := r.table.has(start) && r.cell[start] == ""
	// Before 22.05, a job that is cancelled in the queue starts and ends at that moment.
	withdrawn := r.is("CANCELLED", "CA") || r.is("CANCELED", "CA") || r.is("DEADLINE", "DL") || r.is("REVOKED", "RV")
	switch {
	case length == 0 && noStart && r.cell[end] == "" && r.cell[state] == "":
		return Pending
	case length == 0 && (withdrawn || noStart):
		return NeverStarted
	case !known:
		return NoLength
	}
	return ""
}

func (r *row) arrival() int64 {
	submitted, known := r.moment(submit)
	// A database dump has 0 for a time that is unknown.
	if at, given := r.moment(eligible); given && (at > 0 || !known) {
		return at
	}
	if !known {
		submitted, _ = r.moment(start)
	}
	return submitted
}

func (r *row) length() (time.Duration, bool) {
	bounded := r.cell[start] != "" && r.cell[end] != ""
	for i, unit := range [...]time.Duration{time.Second, time.Minute, time.Hour} {
		f := elapsed + field(i)
		cutShort := strings.HasSuffix(r.cell[f], "+")
		if r.cell[f] == "" || (bounded && cutShort) {
			continue
		}
		if r.table.delimiter == ";" && mayBeGrouped(r.cell[f]) {
			r.fail(f, ambiguity{errors.New("may have decimals or thousands; save the column without a thousands separator, or as 01:02:03")})
		}
		length, err := parseLength(r.cell[f], unit)
		r.fail(f, err)
		return length, true
	}
	if !bounded {
		return 0, false
	}
	from, _ := r.moment(start)
	to, _ := r.moment(end)
	if to < from {
		r.fail(end, errors.New("is before the job's start; if clocks went back then, give --timezone"))
	}
	length, err := ofSeconds(float64(to-from) / 1000)
	r.fail(end, err)
	return length, true
}
