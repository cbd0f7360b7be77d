package text

import (
	"fmt"
	"strings"
	"time"
)

// Duration writes one as a policy would: "10m", not "10m0s".
func Duration(d time.Duration) string {
	switch {
	case d != 0 && d%time.Hour == 0:
		return strings.TrimSuffix(d.String(), "0m0s")
	case d != 0 && d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}

// Seconds shows an unknown time as "-".
func Seconds(s *float64) string {
	if s == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f s", *s)
}

// Change shows seconds with their sign.
func Change(s float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f s", s), "-0.0 ", "+0.0 ", 1)
}

// Moment shows a time in UTC, to the second.
func Moment(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

// Bytes shows a size in the largest binary unit that it fills: "64 MiB", "1.5 GiB".
func Bytes(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}

// Count puts a number before a noun that takes an s in the plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
