package jobhistory

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// sampleRow is a row that is read ahead. A plain number doesn't say what it counts, but a column of them often does.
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

func (t *table) sampleRows(lines iter.Seq[line]) iter.Seq[sampleRow] {
	return func(yield func(sampleRow) bool) {
		for l := range lines {
			r, err := t.row(l.text)
			if err == nil && t.isRow(l.text) && !yield(sampleRow{r, l.number}) {
				return
			}
		}
	}
}

// judgeUnits decides what the plain numbers count in the columns of times and of lengths. It reads
// all the rows ahead only where the top ones leave a doubt.
func (t *table) judgeUnits(lines *lineReader) error {
	top := slices.Collect(t.sampleRows(slices.Values(lines.sample[:min(len(lines.sample), sampleLines)])))
	all := t.sampleRows(lines.ahead())
	if err := t.judgeTimes(top, all); err != nil {
		return err
	}
	return t.judgeLengths(top, all)
}

func (t *table) judgeTimes(sample []sampleRow, all iter.Seq[sampleRow]) (err error) {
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
	mayBeDays := 2*count(numbers, isSerial) > len(numbers)
	switch {
	case t.calendar.numbers != "":
	case namesSeconds, startsAtZero:
		t.calendar.numbers = Seconds
	case mayBeDays && hasDates:
		t.calendar.numbers = SpreadsheetDays
	case mayBeDays:
		t.calendar.numbers, err = judgeSerials(all)
	default:
		t.calendar.numbers, err = judgeNumbers(numbers)
	}
	if err != nil {
		return refuseFirst(err)
	}
	hasUnixTimes := slices.ContainsFunc(numbers, func(n float64) bool { return n >= firstDated })
	countsDays := t.calendar.numbers == SpreadsheetDays || t.calendar.numbers == compactDates
	if hasDates || hasUnixTimes || countsDays {
		t.calendar.era = dated
	}
	return nil
}

// lengthEvidence is what rows have under a name such as Elapsed, which has no unit.
type lengthEvidence struct {
	// numbers are sorted, and first is the row of the first in the file.
	numbers   []float64
	first     sampleRow
	fractions dayFractions
	hasClocks bool
}

func (t *table) lengthsOf(rows iter.Seq[sampleRow]) (e lengthEvidence) {
	for s := range rows {
		e.hasClocks = e.hasClocks || strings.Contains(s.cell[elapsed], ":")
		n, isNumber := t.plainLength(s.cell[elapsed])
		if isNumber && n > 0 {
			e.numbers, e.first = append(e.numbers, n), cmp.Or(e.first, s)
			e.fractions.add(n)
		}
	}
	slices.Sort(e.numbers)
	return e
}

// judgeLengths finds the unit of plain lengths. A spreadsheet saves 01:30:00 as 0.0625 days.
func (t *table) judgeLengths(top []sampleRow, all iter.Seq[sampleRow]) error {
	e := t.lengthsOf(slices.Values(top))
	if len(e.numbers) == 0 {
		return nil
	}
	unit, shown := t.unitBySpans(top)
	if !shown {
		unit, shown = t.unitBySize(&e)
	}
	if !shown {
		e = t.lengthsOf(all)
		unit, shown = t.unitBySize(&e)
	}
	if !shown {
		return e.first.refuse(elapsed, errors.New("may be in a spreadsheet's days, in hours or in seconds; "+
			"name the column elapsed_days, elapsed_hours or elapsed_seconds, in the header or with --columns"))
	}
	t.lengthUnit = unit
	return nil
}

// unitBySize judges lengths by how large they are, and by how the file writes its times.
func (t *table) unitBySize(e *lengthEvidence) (time.Duration, bool) {
	median, longest := e.numbers[(len(e.numbers)-1)/2], e.numbers[len(e.numbers)-1]
	_, timesAreNumbers := timeNumber(cmp.Or(e.first.cell[submit], e.first.cell[eligible], e.first.cell[start]))
	inSpreadsheet, inSeconds := t.calendar.numbers == SpreadsheetDays, t.calendar.numbers == Seconds && timesAreNumbers
	tooLongForDays := longest > float64(longestJob/day)
	switch {
	case median < 1 && (inSpreadsheet || e.hasClocks):
		return day, true
	case median < 1:
		return time.Second, (inSeconds || tooLongForDays) && !e.fractions.showDays()
	case inSpreadsheet && median <= mostDays:
		return time.Second, e.fractions.decimals == 0 && longest > mostDays
	}
	return time.Second, true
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
		agreeing := count(secondsPerUnit, func(s float64) bool { return isAbout(s, unit) })
		if 2*agreeing > len(secondsPerUnit) {
			return unit, true
		}
	}
	return 0, false
}

func isAbout(seconds float64, unit time.Duration) bool {
	return math.Abs(seconds/unit.Seconds()-1) < 0.1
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
