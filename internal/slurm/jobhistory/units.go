package jobhistory

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// sampleRow is a row from the top of a file. A plain number doesn't say what it counts, but a column of them often does.
type sampleRow struct {
	row
	line int
}

func (s sampleRow) refuse(f field, err error) error {
	s.err = nil
	s.fail(f, err)
	return lineError{s.err, s.line}
}

func (s sampleRow) arrivesAtZero() bool {
	n, isNumber := timeNumber(cmp.Or(s.cell[submit], s.cell[start]))
	return isNumber && n == 0
}

// judgeUnits decides what the plain numbers count in the columns of times and of lengths.
func (t *table) judgeUnits(lines []line) error {
	var sample []sampleRow
	for _, l := range lines {
		if r, err := t.row(l.text); err == nil && t.isRow(l.text) {
			sample = append(sample, sampleRow{r, l.number})
		}
	}
	if err := t.judgeTimes(sample); err != nil {
		return err
	}
	return t.judgeLengths(sample)
}

func (t *table) judgeTimes(sample []sampleRow) (err error) {
	var numbers []float64
	var refuseFirst func(error) error
	hasDates := false
	for _, s := range sample {
		for f := submit; f <= end; f++ {
			n, isNumber := timeNumber(s.cell[f])
			switch {
			case s.cell[f] == "" || (isNumber && n == 0):
			case !isNumber || n >= 1e11:
				hasDates = hasDates || t.calendar.isDate(s.cell[f])
			case refuseFirst == nil:
				refuseFirst = func(err error) error { return s.refuse(f, err) }
				fallthrough
			default:
				numbers = append(numbers, n)
			}
		}
	}
	namesSeconds := t.has(submit) && slices.Contains([]string{"submits", "arrivals"}, strings.Map(lettersAndDigits, t.name(submit)))
	startsAtZero := !hasDates && len(sample) > 0 && sample[0].arrivesAtZero()
	if t.calendar.numbers == "" && !namesSeconds && !startsAtZero {
		t.calendar.numbers, err = judgeNumbers(numbers, hasDates)
		if err != nil {
			return refuseFirst(err)
		}
	}
	hasUnixTimes := slices.ContainsFunc(numbers, func(n float64) bool { return n >= firstDated })
	countsDays := t.calendar.numbers == SpreadsheetDays || t.calendar.numbers == compactDates
	if hasDates || hasUnixTimes || countsDays {
		t.calendar.era = dated
	}
	return nil
}

// judgeLengths is for a column such as Elapsed, whose name has no unit. A spreadsheet saves 01:30:00 as 0.0625 days.
func (t *table) judgeLengths(sample []sampleRow) error {
	var numbers []float64
	var first sampleRow
	hasClocks, hasFractions := false, false
	for _, s := range sample {
		hasClocks = hasClocks || strings.Contains(s.cell[elapsed], ":")
		if n, isNumber := t.plainLength(s.cell[elapsed]); isNumber && n > 0 {
			numbers, first = append(numbers, n), cmp.Or(first, s)
			hasFractions = hasFractions || n != math.Floor(n)
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	if unit, shown := t.unitBySpans(sample); shown {
		t.lengthUnit = unit
		return nil
	}
	slices.Sort(numbers)
	median, inSpreadsheet := numbers[(len(numbers)-1)/2], t.calendar.numbers == SpreadsheetDays
	const mostDays = 30
	switch {
	case median < 1 && (inSpreadsheet || hasClocks):
		t.lengthUnit = day
	case median < 1, inSpreadsheet && median <= mostDays && (hasFractions || numbers[len(numbers)-1] <= mostDays):
		return first.refuse(elapsed, errors.New("may be in a spreadsheet's days, in hours or in seconds; "+
			"name the column elapsed_days, elapsed_hours or elapsed_seconds, in the header or with --columns"))
	}
	return nil
}

func (t *table) plainLength(cell string) (float64, bool) {
	if t.delimiter == ";" {
		return number(cell, "") // Semicolons go with decimal commas.
	}
	return number(cell, ",")
}

// unitBySpans finds the unit in which most lengths are the time from their job's start to its end.
func (t *table) unitBySpans(sample []sampleRow) (time.Duration, bool) {
	var secondsPerUnit []float64
	for _, s := range sample {
		n, isNumber := t.plainLength(s.cell[elapsed])
		from, started := s.moment(start)
		to, ended := s.moment(end)
		if isNumber && n > 0 && started && ended && to > from {
			secondsPerUnit = append(secondsPerUnit, float64(to-from)/1000/n)
		}
	}
	for _, unit := range []time.Duration{time.Second, day, time.Hour, time.Minute, time.Millisecond} {
		agreeing := count(secondsPerUnit, func(s float64) bool { return math.Abs(s/unit.Seconds()-1) < 0.1 })
		if 2*agreeing > len(secondsPerUnit) {
			return unit, true
		}
	}
	return 0, false
}

func (t *table) noteUnits() {
	if t.calendar.numbers == SpreadsheetDays {
		t.note("Times are read as a spreadsheet's serial days.")
	}
	units := map[time.Duration]string{day: "days", time.Hour: "hours", time.Minute: "minutes", time.Millisecond: "milliseconds"}
	if unit, isUnusual := units[t.lengthUnit]; isUnusual {
		t.note("Plain numbers under %s are read as %s.", t.name(elapsed), unit)
	}
}

// noteUndated needs the jobs in the order of their arrival.
func (c *collector) noteUndated() {
	if len(c.Jobs) > 0 && c.Jobs[0].ArrivalMilli < firstDated*1000 {
		c.note("The file's times are no dates, so they count from 1 January 1970, a Thursday. That matters only to schedules.")
	}
}
