package policy

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

const minutesPerDay = 24 * 60

func schedulesForm() form {
	const example = `{"days": "mon-fri", "from": "08:00", "to": "19:00", "static_nodes": 4}`
	return form{noun: "a schedule", example: example, schemaKind: asSchedule}.listOf(50)
}

func scheduleFields() table[Schedule] {
	days := form{noun: "days of the week", example: `"mon-fri" or "sat,sun"`, schemaKind: asDays}
	clock := form{noun: "a time of day from 00:00 to 24:00", example: `"08:00"`, pattern: `(([01]?\d|2[0-3]):[0-5]\d|24:00)(:00)?`, most: 8}
	// Lower-case names such as "localtime" are files of one machine, and no zones.
	zone := textForm("an IANA time zone", `"America/Los_Angeles"`, `[A-Z][\w+-]*(/[A-Z][\w+-]*)*`, 64)
	const pools = "the pool's"
	return table[Schedule]{
		{"days", into(days, (*reader).days, func(s *Schedule) *[]time.Weekday { return &s.Days }),
			"`daily`", "The days on which the window opens: names, short or full, and ranges such as `fri-mon`. Also `daily`, `weekdays` and `weekends`."},
		{"from", into(clock, (*reader).timeOfDay, func(s *Schedule) *int { return &s.From }),
			"`00:00`", "When the window opens, on the wall clock."},
		{"to", into(clock, (*reader).timeOfDay, func(s *Schedule) *int { return &s.To }),
			"`24:00`", "When it closes. A time that isn't after `from` is on the next day."},
		{"timezone", into(zone, (*reader).timezone, func(s *Schedule) *string { return &s.Timezone }),
			"`UTC`", "Whose wall clock. The window follows its daylight saving."},
		{"static_nodes", into(countForm(), optional((*reader).wholeNumber), func(s *Schedule) **int { return &s.StaticNodes }),
			pools, "Static nodes during the window."},
		{"spare_nodes", into(countForm(), optional((*reader).wholeNumber), func(s *Schedule) **int { return &s.SpareNodes }),
			pools, "Spare nodes during the window."},
		{"warm_nodes", into(countForm(), optional((*reader).wholeNumber), func(s *Schedule) **int { return &s.WarmNodes }),
			pools, "Warm instances during the window."},
		{"idle_timeout", into(durationOrNeverForm(), optional((*reader).durationOrNever), func(s *Schedule) **time.Duration { return &s.IdleTimeout }),
			pools, "The idle timeout during the window."},
	}
}

func optional[V any](parse func(*reader, value, form) (V, bool)) func(*reader, value, form) (*V, bool) {
	return func(r *reader, v value, f form) (*V, bool) {
		parsed, ok := parse(r, v, f)
		return &parsed, ok
	}
}

func (r *reader) schedules(v value, f form) ([]Schedule, bool) {
	items, ok := r.list(v, f)
	var schedules []Schedule
	for _, item := range items {
		s := Schedule{Days: dayRange(time.Sunday, time.Saturday), To: minutesPerDay, Timezone: "UTC"}
		switch {
		case !r.format.schedule.read(r, item, f, &s):
		case s.StaticNodes == nil && s.SpareNodes == nil && s.WarmNodes == nil && s.IdleTimeout == nil:
			r.fail(item.At, `the schedule changes nothing; add "static_nodes", "spare_nodes", "warm_nodes" or "idle_timeout"`)
		default:
			schedules = append(schedules, s)
		}
	}
	return schedules, ok
}

func (r *reader) timeOfDay(v value, f form) (int, bool) {
	text, ok := r.matching(v, f)
	if !ok {
		return 0, false
	}
	// The pattern has let only digits through.
	parts := strings.Split(text, ":")
	hour, _ := strconv.Atoi(parts[0])
	minute, _ := strconv.Atoi(parts[1])
	return hour*60 + minute, true
}

func (r *reader) timezone(v value, f form) (string, bool) {
	written := strings.ReplaceAll(v.Scalar(), " ", "_")
	switch strings.ToUpper(written) {
	case "UTC":
		return "UTC", true
	case "LOCAL":
		r.fail(v.At, "schedules run in AWS, which has no local time; name your zone, as in %s", f.example)
		return "", false
	case "EST", "MST":
		r.fail(v.At, "%s doesn't follow daylight saving; name a city's zone, as in %s", v, f.example)
		return "", false
	}
	for _, name := range []string{written, capitalize(written)} {
		if len(name) <= f.most && r.matchesPattern(name, f.pattern) && loadZone(name) != nil {
			return name, true
		}
	}
	r.expected(v, f.noun, f.example)
	return "", false
}

// capitalize spells "america/new_york" as the zone database does.
func capitalize(name string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		first := !inWord
		inWord = unicode.IsLetter(r)
		if first {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, name)
}
