package startup

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// Period runs from Since up to, but not including, Until. A zero end is open.
type Period struct{ Since, Until time.Time }

// Has says whether t lies in the period.
func (p Period) Has(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// Within is the part of the period that also lies in another.
func (p Period) Within(other Period) Period {
	if other.Since.After(p.Since) {
		p.Since = other.Since
	}
	if p.endsAfter(other) {
		p.Until = other.Until
	}
	return p
}

// Spanning is the shortest period that contains both.
func (p Period) Spanning(other Period) Period {
	if other.Since.Before(p.Since) {
		p.Since = other.Since
	}
	if other.endsAfter(p) {
		p.Until = other.Until
	}
	return p
}

func (p Period) endsAfter(other Period) bool {
	return !other.Until.IsZero() && (p.Until.IsZero() || p.Until.After(other.Until))
}

// Clock parses times from the command line.
type Clock struct {
	Now time.Time
	// Zone applies to times that name none.
	Zone *time.Location
}

// Period reads both ends, either of which may be empty.
func (c Clock) Period(since, until string) (Period, error) {
	from, errFrom := c.parse(since)
	to, errTo := c.parse(until)
	p := Period{from, to}
	if err := cmp.Or(errFrom, errTo); err != nil {
		return p, err
	}
	if !p.Until.IsZero() && !p.Since.Before(p.Until) {
		return p, fmt.Errorf("the period from %q until %q is empty: give the earlier time first, and note that a date stands for its 00:00", since, until)
	}
	return p, nil
}

func (c Clock) parse(text string) (time.Time, error) {
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return c.Now, nil
	}
	if ago, ok := parseAge(text); ok {
		return c.Now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, text, c.Zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time: give an age (90m, 24h, 7d, 2w), a date (2026-03-02) or a moment (2026-03-02T09:00:00Z)", text)
}

// parseAge reads Go's durations, which may start with weeks or days.
func parseAge(text string) (time.Duration, bool) {
	var days time.Duration
	if m := regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)([dw])(.*)$`).FindStringSubmatch(text); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // The pattern admits only numbers.
		if m[2] == "w" {
			n *= 7
		}
		days, text = time.Duration(n*float64(24*time.Hour)), m[3]
		if text == "" {
			return days, true
		}
	}
	rest, err := time.ParseDuration(text)
	return days + rest, err == nil && rest >= 0 && days+rest >= 0
}
