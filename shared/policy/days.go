package policy

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text/document"
)

// days gives each day once, from Sunday on, however they were written.
func (r *reader) days(v value, f form) ([]time.Weekday, bool) {
	emptyList := v.Kind == document.List && len(v.Items) == 0
	if v.Kind == document.Null || emptyList {
		r.fail(v.At, "no day is named; write it as in %s", f.example)
		return nil, false
	}
	words, ok := r.commaList(v, f.listOf(document.MaxValues))
	var days []time.Weekday
	for _, word := range words {
		some, known := parseDays(strings.ToLower(word.Scalar()))
		if !known {
			r.expected(word, f.noun, f.example)
			ok = false
		}
		days = append(days, some...)
	}
	slices.Sort(days)
	return slices.Compact(days), ok
}

func parseDays(word string) ([]time.Weekday, bool) {
	switch word {
	case "daily":
		return dayRange(time.Sunday, time.Saturday), true
	case "weekdays":
		return dayRange(time.Monday, time.Friday), true
	case "weekends":
		return dayRange(time.Saturday, time.Sunday), true
	}
	// Word processors turn the hyphen of a range into an en dash.
	from, to, isRange := strings.Cut(strings.ReplaceAll(word, "–", "-"), "-")
	if !isRange {
		to = from
	}
	first, firstOK := parseDay(from)
	last, lastOK := parseDay(to)
	return dayRange(first, last), firstOK && lastOK
}

// parseDay takes three letters or more of a name, such as "thu" and "thurs".
func parseDay(word string) (time.Weekday, bool) {
	word = strings.TrimSpace(word)
	for day := range time.Saturday + 1 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), word) {
			return day, true
		}
	}
	return 0, false
}

func dayRange(first, last time.Weekday) []time.Weekday {
	days := []time.Weekday{first}
	for day := first; day != last; {
		day = (day + 1) % 7
		days = append(days, day)
	}
	return days
}
