package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

// duration is a time that may be unknown.
type duration struct {
	seconds float64
	Known   bool
}

func durationOf(d time.Duration, known bool) duration {
	return duration{float64(d.Milliseconds()) / 1000, known}
}

// reported is a time that an instance reported. It is unknown if it is negative or absurd.
func reported(seconds float64) duration {
	const year = 365 * 24 * 3600
	if seconds >= 0 && seconds < year {
		return duration{seconds, true}
	}
	return duration{}
}

func (d duration) String() string {
	switch {
	case !d.Known:
		return "unknown"
	case d.seconds > 0 && d.seconds < 0.05:
		return "<0.1 s"
	}
	return fmt.Sprintf("%.1f s", d.seconds)
}

// Minutes repeats a time of a minute or more in minutes and seconds.
func (d duration) Minutes() string {
	if d.seconds < 60 {
		return ""
	}
	whole := int(math.Round(d.seconds))
	return fmt.Sprintf("%d min %d s", whole/60, whole%60)
}

// round labels a round number of seconds on an axis.
func round(seconds float64) string {
	for _, unit := range []struct {
		seconds float64
		name    string
	}{{86400, "d"}, {3600, "h"}, {60, "min"}} {
		if seconds >= unit.seconds && math.Mod(seconds, unit.seconds/2) == 0 {
			return fmt.Sprintf("%g %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%g s", math.Round(seconds*1000)/1000)
}

func number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// count is text.Count with thousands separators, like every number on the page.
func count(n int, noun string) string {
	return strings.Replace(text.Count(n, noun), strconv.Itoa(n), number(n), 1)
}

func share(part, whole float64) string {
	switch {
	case part == 0:
		return "0%"
	case part < whole/1000:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*part/whole)
}

// plain limits untrusted text, and replaces the characters that would hide or reorder it. The template escapes it.
func plain(s string) string { return text.Printable(text.Clip(s, 600)) }
