package jobhistory

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TimeNumbers says what a plain number counts, in a column of times.
type TimeNumbers string

const (
	// Seconds count from 1970, or from the start of the history.
	Seconds TimeNumbers = "seconds"
	// SpreadsheetDays count from 30 December 1899.
	SpreadsheetDays TimeNumbers = "days"
	// compactDates are 20260304, or 2026030409 with the hour.
	compactDates TimeNumbers = "compact"
)

const (
	// firstDated is 1985 in Unix seconds. No history is older, so an earlier time counts from the history's start.
	firstDated = 473_385_600
)

// timeNumber is number for a time, which in nanoseconds is larger than number allows.
func timeNumber(text string) (float64, bool) {
	if strings.Contains(text, ":") { // This spares most dates the slower tries.
		return 0, false
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return float64(n), true
	}
	if n, ok := number(text, ","); ok {
		return n, true
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && n < 1e19
}

// ofNumber tells a number's form by its size, where that can be done, and otherwise by what the file's numbers count.
func (c *calendar) ofNumber(text string, n float64) (time.Time, error) {
	mantissa, _, isScientific := strings.Cut(text, "E+")
	switch {
	case isScientific && n >= firstDated && len(mantissa) <= len("1.77261"):
		return time.Time{}, ambiguity{errors.New("was rounded by a spreadsheet; format the column as whole numbers, and save it again")}
	case c.numbers == SpreadsheetDays && n > 0 && n <= lastSerial:
		return time.Date(1899, 12, 30+int(n), 0, 0, int(math.Round((n-math.Floor(n))*86400)), 0, c.zone), nil
	case c.numbers == compactDates && (hasDigits(n, 8) || hasDigits(n, 10)), hasDigits(n, 14):
		return c.ofCompact(n)
	case hasDigits(n, 12) && n < firstDated*1e3:
		return c.ofCompact(n)
	case hasDigits(n, 17): // The last three are milliseconds.
		return c.ofCompact(math.Floor((n + 4) / 1000)) // A float of this size is within 4 of its digits.
	}
	milli := n * 1000
	for milli >= 1e14 { // Unix times also come in milliseconds, microseconds and nanoseconds.
		milli /= 1000
	}
	return time.UnixMilli(int64(math.Round(milli))), nil
}

func isWhole(n float64) bool { return n == math.Floor(n) }

func hasDigits(n float64, digits int) bool {
	return n >= math.Pow10(digits-1) && n < math.Pow10(digits)
}

func (c *calendar) ofCompact(n float64) (time.Time, error) {
	digits := strconv.FormatInt(int64(n), 10)
	t, err := time.ParseInLocation("20060102150405"[:len(digits)], digits, c.zone)
	if err != nil {
		return t, errors.New("is no date such as 20260304, 202603040900 or 20260304090000")
	}
	return t, nil
}

// spells says that a number's digits are a recent date in a layout. The number may have lost a leading zero.
func spells(n float64, layout string) bool {
	digits := strconv.FormatInt(int64(n), 10)
	if len(layout) == len("02012006") && len(digits) == len(layout)-1 {
		digits = "0" + digits
	}
	t, err := time.Parse(layout, digits)
	return err == nil && len(digits) == len(layout) && t.Year() >= 1990 && t.Year() < 2100
}

var errDateOrSeconds = errors.New("may be a date or a number of seconds; write dates as 2026-03-04 or 20260304, or give --times-as seconds")

// judgeNumbers says what a sample's numbers count. It isn't for numbers that may be a spreadsheet's days.
func judgeNumbers(numbers []float64) (TimeNumbers, error) {
	all := func(is func(n float64) bool) bool { return len(numbers) > 0 && count(numbers, is) == len(numbers) }
	inYears := func(n float64) bool { return n >= 1990_00_00 && n < 2100_00_00 && isWhole(n) }
	dates := count(numbers, func(n float64) bool { return spells(n, "20060102") })
	switch {
	case all(inYears) && 2*dates == len(numbers):
		return "", errDateOrSeconds
	case all(inYears) && 2*dates > len(numbers), all(func(n float64) bool { return spells(n, "2006010215") }):
		return compactDates, nil
	}
	// As Unix times, the numbers below 2e9 are from before 2033.
	isUnix := slices.ContainsFunc(numbers, func(n float64) bool { return n >= firstDated && n < 2e9 })
	for _, layout := range []string{"060102", "020106", "010206", "2006002", "20060102", "02012006", "01022006", "0601021504"} {
		if !isUnix && all(func(n float64) bool { return spells(n, layout) }) {
			return "", errDateOrSeconds
		}
	}
	return Seconds, nil
}
