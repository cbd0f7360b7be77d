package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// calendar parses one file's dates and times.
type calendar struct {
	zone  *time.Location
	order DateOrder
	// numbers is what the plain numbers count whose size doesn't tell.
	numbers TimeNumbers
	era     era
	// layout matched the last time, and so is tried first.
	layout  string
	layouts []string

	numeric, noise *regexp.Regexp
}

// era says whether a file's times are dates, or count from the start of the history. A file can't have both.
type era int

const (
	unseen era = iota
	dated
	undated
)

// errNoTime is for the zero that a database has in place of an unknown date.
var errNoTime = errors.New("is no time")

// ambiguity is an error that fails the whole file, because skipping the job would hide a misreading.
type ambiguity struct{ error }

// errUndecided is for a date such as 03/04/2026, until some other line shows the order of day and month.
var errUndecided = errors.New("may have the day or the month first, and no date in the file shows which; give --date-order dmy or --date-order mdy")

func newCalendar(opts Options) *calendar {
	c := &calendar{
		zone: opts.Zone, order: opts.DateOrder, numbers: opts.TimeNumbers, layout: "2006-01-02T15:04:05",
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
	c.layouts = append(c.layouts, "Jan 2 15:04:05 2006", "Jan 2 15:04:05 Z0700 2006")
	for _, clock := range []string{"T150405", "T1504", "T15:04:05", "T15:04", " 15:04:05", " 15:04", "-150405", "-1504", "_150405", "_1504", "-15:04:05", "150405"} {
		c.layouts = append(c.layouts, "20060102"+clock+"Z0700", "20060102"+clock+"Z07:00", "20060102"+clock)
	}
	return c
}

// parse gives Unix milliseconds.
func (c *calendar) parse(text string) (int64, error) {
	t, err := c.timeOf(text)
	if err != nil {
		return 0, err
	}
	if year := t.Year(); year < 1969 || year > 2200 {
		return 0, errors.New("isn't between 1970 and 2200")
	}
	own := undated
	if t.Unix() >= firstDated {
		own = dated
	}
	c.era = cmp.Or(c.era, own)
	if own == c.era {
		return t.UnixMilli(), nil
	}
	isZeroInSomeZone := t.Sub(time.Unix(0, 0)).Abs() <= 14*time.Hour && t.Unix()%(15*60) == 0 && strings.Contains(text, ":")
	if t.Unix() == 0 || isZeroInSomeZone {
		return 0, errNoTime
	}
	return 0, ambiguity{errors.New("doesn't fit the file's other times: some are dates, and some would count seconds from 1970; write all times one way")}
}

// isDate says that a cell is a date since 1985, whichever of day and month comes first. It learns nothing from the cell.
func (c *calendar) isDate(text string) bool {
	scratch := *c
	t, err := scratch.timeOf(text)
	c.layout = scratch.layout
	return errors.Is(err, errUndecided) || (err == nil && t.Unix() >= firstDated)
}

func (c *calendar) timeOf(text string) (time.Time, error) {
	if n, isNumber := timeNumber(text); isNumber {
		return c.ofNumber(text, n)
	}
	if t, err := time.ParseInLocation(c.layout, text, c.zone); err == nil {
		return t, nil
	}
	text, err := c.yearFirst(c.tidy(text))
	if err != nil {
		return time.Time{}, err
	}
	if t, err := time.ParseInLocation(c.layout, text, c.zone); err == nil {
		return t, nil
	}
	for _, layout := range c.layouts {
		if t, err := time.ParseInLocation(layout, text, c.zone); err == nil {
			c.layout = layout
			return t, nil
		}
	}
	return time.Time{}, errors.New("is no date with a year, such as 2026-03-02T09:00:00; run sacct with SLURM_TIME_FORMAT=standard")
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
