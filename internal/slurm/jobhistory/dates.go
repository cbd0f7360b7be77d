package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// calendar parses one file's dates and times.
type calendar struct {
	zone  *time.Location
	order DateOrder
	// serial says that numbers are a spreadsheet's day counts, not Unix times.
	serial bool
	// layout matched the last time, and so is tried first.
	layout  string
	layouts []string

	numeric, noise *regexp.Regexp
}

// ambiguity is an error that fails the whole file, because skipping the job would hide a misreading.
type ambiguity struct{ error }

// errUndecided is for a date such as 03/04/2026, until some other line shows the order of day and month.
var errUndecided = errors.New("may have the day or the month first, and no date in the file shows which; give --date-order dmy or --date-order mdy")

func newCalendar(opts Options) *calendar {
	c := &calendar{
		zone: opts.Zone, order: opts.DateOrder, layout: "2006-01-02T15:04:05",
		numeric: regexp.MustCompile(`^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b(.*)$`),
		noise:   regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\d)(?:st|nd|rd|th)\b|, | at `),
	}
	for _, date := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "2/Jan/2006", "Jan 2 2006", "January 2 2006"} {
		c.layouts = append(c.layouts, date)
		for _, clock := range []string{"T15:04:05", " 15:04:05", "-15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM", " 3:04PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z0700 MST"} {
				c.layouts = append(c.layouts, date+clock+zone)
			}
		}
	}
	c.layouts = append(c.layouts, "Jan 2 15:04:05 2006", "Jan 2 15:04:05 Z0700 2006", "20060102T150405", "20060102T150405Z0700", "20060102 150405", "20060102 15:04:05", "20060102150405")
	return c
}

// parse gives Unix milliseconds.
func (c *calendar) parse(text string) (int64, error) {
	if t, err := time.ParseInLocation(c.layout, text, c.zone); err == nil {
		return checkedMilli(t)
	}
	// A larger number is a date and time without separators, such as 20260302090000.
	if n, ok := number(text, ","); ok && n < 1e13 {
		return c.ofNumber(n)
	}
	text, err := c.yearFirst(c.tidy(text))
	if err != nil {
		return 0, err
	}
	if t, err := time.ParseInLocation(c.layout, text, c.zone); err == nil {
		return checkedMilli(t)
	}
	for _, layout := range c.layouts {
		if t, err := time.ParseInLocation(layout, text, c.zone); err == nil {
			c.layout = layout
			return checkedMilli(t)
		}
	}
	return 0, errors.New("is no date with a year, such as 2026-03-02T09:00:00; run sacct with SLURM_TIME_FORMAT=standard")
}

func checkedMilli(t time.Time) (int64, error) {
	if t.Year() < 1969 || t.Year() > 2200 {
		return 0, errors.New("isn't between 1970 and 2200")
	}
	return t.UnixMilli(), nil
}

func (c *calendar) ofNumber(n float64) (int64, error) {
	if c.serial {
		return checkedMilli(time.Date(1899, 12, 30+int(n), 0, 0, int(math.Round((n-math.Floor(n))*86400)), 0, c.zone))
	}
	if n < 1e11 {
		n *= 1000
	}
	return checkedMilli(time.UnixMilli(int64(math.Round(n))))
}

// looksSerial says that a number is a day of this century in a spreadsheet's count.
func looksSerial(text string) bool {
	n, ok := number(text, "")
	return ok && n >= 36526 && n < 73051
}

// tidy drops weekdays, ordinal suffixes and punctuation, and writes UTC as Z.
func (c *calendar) tidy(text string) string {
	text = strings.ToUpper(strings.Join(strings.Fields(c.noise.ReplaceAllString(text, "$2 ")), " "))
	for _, utc := range []string{" +0000 UTC", " UTC", " GMT"} {
		text = strings.Replace(text, utc, " Z", 1)
	}
	return text
}

// yearFirst rewrites 18/02/2022 as 2022-02-18, and learns the file's order from it.
func (c *calendar) yearFirst(text string) (string, error) {
	m := c.numeric.FindStringSubmatch(text)
	if m == nil {
		return text, nil
	}
	day, _ := strconv.Atoi(m[1]) // The pattern admits only digits.
	month, _ := strconv.Atoi(m[3])
	shown := DateOrder("")
	switch {
	case day > 12 && month > 12:
		return text, nil
	case day > 12, m[2] == "." && c.order == "" && month <= 12: // Dates with dots have the day first.
		shown = DayFirst
	case month > 12:
		shown = MonthFirst
	}
	c.order = cmp.Or(c.order, shown)
	switch {
	case c.order == "" && day != month:
		return "", errUndecided
	case shown != "" && shown != c.order:
		return "", ambiguity{fmt.Errorf("is in the order %s, but --date-order or an earlier line has %s; write all dates one way", shown, c.order)}
	case c.order == MonthFirst:
		day, month = month, day
	}
	return fmt.Sprintf("%s%s-%d-%d%s", "20"[:4-len(m[4])], m[4], month, day, m[5]), nil
}
