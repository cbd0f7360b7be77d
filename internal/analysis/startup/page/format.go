package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// duration is a time that may be unknown.
type duration struct {
	seconds float64
	Known   bool
}

func durationOf(d time.Duration, known bool) duration {
	return duration{float64(d.Milliseconds()) / 1000, known}
}

// claimed takes an instance's word for a time, unless it can't be one.
func claimed(seconds float64) duration {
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

// Minutes repeats a long time in the units that people think in.
func (d duration) Minutes() string {
	if d.seconds < 60 {
		return ""
	}
	whole := int(math.Round(d.seconds))
	return fmt.Sprintf("%d min %d s", whole/60, whole%60)
}

// round names a round number of seconds, on an axis.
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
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

// plain bounds untrusted text, and shows the characters that would hide or reorder it.
// Escaping is the template's job.
func plain(text string) string {
	const limit = 600
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
