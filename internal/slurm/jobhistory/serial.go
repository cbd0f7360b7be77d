package jobhistory

import (
	"errors"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A time such as 46085.5 is a day in 2026 to a spreadsheet, and also a second in a history's first day.
// This file finds which of them a history means.

const (
	// This century in a spreadsheet's days.
	firstSerial, lastSerial = 36526, 73050
	// unixSerial is 1 January 1970, which a spreadsheet makes of a database's unknown time.
	unixSerial = 25569
	// longestGap is more days than pass in a history with no job.
	longestGap = 2 * 365
	// mostDays is longer than a typical job runs.
	mostDays = 30
)

func isSerial(n float64) bool { return n >= firstSerial && n <= lastSerial }

// serialEvidence is what a whole file says about its times.
type serialEvidence struct {
	times                       []float64
	timeFractions, shortLengths dayFractions
	// spans counts the jobs with a start, an end and a length. The next two count those whose length shows the times' unit.
	spans, spansInDays, spansInSeconds int
	// hasSplitSecond says that some plain length has a fraction, and is too long to be in days.
	hasSacctLength, hasSplitSecond bool
}

func judgeSerials(rows iter.Seq[sampleRow]) (TimeNumbers, error) {
	var e serialEvidence
	for s := range rows {
		e.addTimes(s)
		e.addLength(s)
	}
	showsDays, showsSeconds := e.timeFractions.showDays() || e.shortLengths.showDays(), e.cannotBeDays()
	fromSacct := e.hasSacctLength && !e.hasSplitSecond
	switch {
	case 2*e.spansInDays > e.spans:
		return SpreadsheetDays, nil
	case 2*e.spansInSeconds > e.spans, showsSeconds && !showsDays:
		return Seconds, nil
	case showsSeconds: // The signs disagree.
	case showsDays, fromSacct && e.timeFractions.decimals > 0: // sacct's times have no parts of seconds.
		return SpreadsheetDays, nil
	}
	return "", errors.New("may be a spreadsheet's day or a number of seconds; give --times-as days or --times-as seconds")
}

func (e *serialEvidence) addTimes(s sampleRow) {
	for _, cell := range s.cell[submit : end+1] {
		n, isNumber := timeNumber(cell)
		if isNumber && n > 0 && math.Abs(n-unixSerial) >= 1 {
			e.times = append(e.times, n)
			e.timeFractions.add(n)
		}
	}
}

func (e *serialEvidence) addLength(s sampleRow) {
	e.hasSacctLength = e.hasSacctLength || s.isSacctLength(elapsed) || s.isSacctLength(elapsedSeconds)
	plain, isPlain := s.table.plainLength(s.cell[elapsed])
	if isPlain && plain <= mostDays {
		e.shortLengths.add(plain)
	}
	e.hasSplitSecond = e.hasSplitSecond || (isPlain && !isWhole(plain) && plain > mostDays)
	from, started := timeNumber(s.cell[start])
	to, ended := timeNumber(s.cell[end])
	span := to - from
	if !started || !ended || from == 0 || span <= 0 {
		return
	}
	s.cell[end] = "" // The length must come from a column of its own.
	length, _ := s.length()
	if length == 0 {
		return
	}
	e.spans++
	// A plain length that equals a short span may be in days as well.
	mayBeDays := isPlain && span <= mostDays
	secondsPerUnit := length.Seconds() / span
	switch {
	case isAbout(secondsPerUnit, day):
		e.spansInDays++
	case isAbout(secondsPerUnit, time.Second) && !mayBeDays:
		e.spansInSeconds++
	}
}

// isSacctLength matches 01:30:00, and whole seconds in a file with sacct's own column names.
func (s sampleRow) isSacctLength(f field) bool {
	if s.cell[f] == "" || s.cell[f] == "0" || strings.ContainsAny(s.cell[f], ".,") {
		return false
	}
	hasSacctNames := slices.Contains(s.table.names, "Submit") && slices.Contains([]string{"Elapsed", "ElapsedRaw"}, s.table.name(f))
	return hasSacctNames || strings.Contains(s.cell[f], ":")
}

// cannotBeDays says that some time would be outside this century, or years from the time before it.
func (e *serialEvidence) cannotBeDays() bool {
	slices.Sort(e.times)
	for i, n := range e.times {
		if !isSerial(n) || n-e.times[max(i-1, 0)] > longestGap {
			return true
		}
	}
	return false
}

// dayFractions finds numbers that were made by dividing whole seconds by those of a day, as 0.0625 and 46085.37501 were.
type dayFractions struct {
	// decimals is the most that a number has.
	decimals int
	// As days, some number is no whole number of seconds: inexact as it stands, and unfit even if it was rounded.
	inexact, unfit bool
}

func (d *dayFractions) add(n float64) {
	const floatError = 1e-4
	_, fraction, _ := strings.Cut(strconv.FormatFloat(n, 'f', -1, 64), ".")
	seconds, rounding := n*day.Seconds(), math.Pow10(-len(fraction))/2*day.Seconds()
	off := math.Abs(seconds-math.Round(seconds)) - floatError
	d.decimals, d.inexact, d.unfit = max(d.decimals, len(fraction)), d.inexact || off > 0, d.unfit || off > rounding
}

// showDays needs more decimals than milliseconds have. Four are too few to give the second, so those must be exact.
func (d *dayFractions) showDays() bool {
	if d.decimals == 4 {
		return !d.inexact
	}
	return d.decimals > 4 && !d.unfit
}
