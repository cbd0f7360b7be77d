package jobhistory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// row is one line of a table. Its methods record the first error in err, and carry on.
type row struct {
	table *table
	at    place
	// cell is empty where the value is unknown.
	cell [fieldCount]string
	err  error
}

var errCut = errors.New("was cut short by sacct; export it with -P")

func (r *row) fail(f field, err error) {
	if r.err != nil || err == nil {
		return
	}
	if isCut(r.cell[f]) {
		err = ambiguity{errCut} // The longest values are cut, so skipping would drop the largest jobs.
	}
	r.err = fmt.Errorf("%s %w", r.quote(f), err)
}

func (r *row) quote(f field) string { return fmt.Sprintf("%s %.60q", r.table.name(f), r.cell[f]) }

// is matches the job's state by its name, whole or cut short, or by its code.
func (r *row) is(name, code string) bool {
	word, _, _ := strings.Cut(r.cell[state], " ")
	word, cut := strings.CutSuffix(word, "+")
	cutFromName := cut && len(word) > 1 && strings.HasPrefix(name, word)
	return strings.EqualFold(word, name) || strings.EqualFold(word, code) || cutFromName
}

func (r *row) moment(f field) (milli int64, known bool) {
	if r.cell[f] == "" {
		return 0, false
	}
	milli, err := r.table.calendar.parse(r.cell[f])
	if !errors.Is(err, errNoTime) {
		r.fail(f, err)
	}
	return milli, err == nil
}

// mayShowDateOrder is false if every time is a whole number.
func (r *row) mayShowDateOrder() bool {
	return slices.ContainsFunc(r.cell[submit:end+1], func(cell string) bool { return strings.ContainsAny(cell, "-/.") })
}

func (r *row) learnDateOrder() {
	for f := submit; f <= end; f++ {
		r.moment(f)
	}
}

// job parses the row. It returns a reason if the job is to be skipped.
func (r *row) job() (job Job, d demand, reason Reason) {
	switch {
	case r.isPendingRange():
		return job, d, PendingRange
	case r.is("PENDING", "PD"):
		return job, d, Pending
	}
	if r.table.calendar.order == "" && !strings.Contains(r.cell[submit], "T") && r.mayShowDateOrder() {
		r.learnDateOrder()
		r.err = nil
	}
	arrival, arrived := r.arrival()
	length, known := r.length()
	job.ArrivalMilli, job.Length = arrival, length
	if r.err == nil {
		reason = r.skipReason(length, known)
	}
	if reason == "" && r.err == nil && !arrived {
		r.err = errors.New("it has no time of arrival")
	}
	return job, r.demand(), reason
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

func (r *row) arrival() (milli int64, known bool) {
	submitted, known := r.moment(submit)
	// A database dump has 0 for a time that is unknown.
	if at, given := r.moment(eligible); given && (at > 0 || !known) {
		return at, true
	}
	if !known {
		return r.moment(start)
	}
	return submitted, true
}

func (r *row) length() (time.Duration, bool) {
	bounded := r.cell[start] != "" && r.cell[end] != ""
	for i, unit := range [...]time.Duration{r.table.lengthUnit, time.Second, time.Millisecond, time.Minute, time.Hour, day} {
		f := elapsed + field(i)
		if r.cell[f] == "" || (bounded && isCut(r.cell[f])) {
			continue
		}
		if r.table.delimiter == ";" && unit != day && mayBeGrouped(r.cell[f]) {
			r.fail(f, ambiguity{errors.New("may have decimals or thousands; save the column without a thousands separator, or as 01:02:03")})
		}
		length, err := parseLength(r.cell[f], unit)
		r.fail(f, err)
		return length, true
	}
	if !bounded {
		return 0, false
	}
	from, started := r.moment(start)
	to, ended := r.moment(end)
	if !started || !ended {
		return 0, false
	}
	if to < from {
		r.fail(end, errors.New("is before the job's start; if clocks went back then, give --timezone"))
	}
	length, err := ofSeconds(float64(to-from) / 1000)
	r.fail(end, err)
	return length, true
}
