package policy

import (
	"strings"
	"time"
)

func sloFields() table[SLO] {
	percentile := form{noun: "a percentile above 1 and at most 100", example: `90 or "p90"`, schemaKind: asPercentile}
	return table[SLO]{
		{"percentile", into(percentile, (*reader).percentile, func(s *SLO) *float64 { return &s.Percentile }),
			"90", "The share of starts that must be within `target`."},
		{"target", into(durationForm(), (*reader).sloTarget, func(s *SLO) *time.Duration { return &s.Target }),
			"`5m`", "The start-up time to stay within."},
		{"window", into(durationForm(), (*reader).sloWindow, func(s *SLO) *time.Duration { return &s.Window }),
			"`15m`", "The period whose starts are judged together: whole minutes, from `1m` to `24h`."},
		{"min_starts", into(wholeForm("a number of starts", "3", 1, 1_000_000), (*reader).wholeNumber, func(s *SLO) *int { return &s.MinStarts }),
			"3", "A window with fewer starts raises no alarm."},
	}
}

func (r *reader) slo(v value, f form) (SLO, bool) {
	slo := Partition{}.SLO()
	ok := r.format.slo.read(r, v, f, &slo)
	return slo, ok
}

func (r *reader) percentile(v value, f form) (float64, bool) {
	n, ok := parseNumber(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(v.Scalar()), "p"), "%"))
	if !ok || n <= 0 || n > 100 {
		r.expected(v, f.noun, f.example)
		return 0, false
	}
	r.checkPercentile(v, n)
	return n, true
}

func (r *reader) sloTarget(v value, _ form) (time.Duration, bool) {
	d, ok := r.duration(v)
	if ok && d == 0 {
		r.fail(v.At, `no node starts in %s; give a longer target, such as "4m"`, v)
		return 0, false
	}
	return d, ok
}

func (r *reader) sloWindow(v value, _ form) (time.Duration, bool) {
	d, ok := r.duration(v)
	if ok && (d < time.Minute || d > 24*time.Hour || d%time.Minute != 0) {
		r.fail(v.At, `%s can't be an alarm's period; give whole minutes, from "1m" to "24h"`, v)
		return 0, false
	}
	return d, ok
}
