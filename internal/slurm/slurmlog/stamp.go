package slurmlog

import (
	"strings"
	"time"
)

// minute is a wall-clock time without the seconds. Its year is 0 if the log gives none.
type minute struct{ year, month, day, hour, minute int }

func (m minute) in(zone *time.Location) time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, 0, 0, zone)
}

// stamp is a time as a line writes it.
type stamp struct {
	minute
	seconds time.Duration
	// offset is east of UTC, and is known only if zoned.
	offset time.Duration
	zoned  bool
}

// cutStamp reads a leading "2024-10-22T12:26:42.994+02:00" or "Oct 22 12:26:42.994".
// The fraction and the zone may be missing.
func cutStamp(b []byte) (s stamp, rest []byte, ok bool) {
	if startsWithISODate(b) {
		s.year, s.month, s.day = twoDigits(b)*100+twoDigits(b[2:]), twoDigits(b[5:]), twoDigits(b[8:])
		rest, ok = b[11:], s.year > 1970 && s.year < 2200
	} else {
		rest, ok = s.cutMonthAndDay(b)
	}
	if !ok || len(rest) < 8 || rest[2] != ':' || rest[5] != ':' {
		return stamp{}, b, false
	}
	second := twoDigits(rest[6:])
	s.hour, s.minute.minute, s.seconds = twoDigits(rest), twoDigits(rest[3:]), time.Duration(second)*time.Second
	if !s.inRange() || second > 60 {
		return stamp{}, b, false
	}
	return s, s.cutZone(s.cutFraction(rest[8:])), true
}

func startsWithISODate(b []byte) bool {
	return len(b) > 10 && b[4] == '-' && b[7] == '-' && (b[10] == 'T' || b[10] == ' ')
}

func (m minute) inRange() bool {
	return m.month >= 1 && m.month <= 12 && m.day >= 1 && m.day <= 31 && m.hour <= 23 && m.minute <= 59
}

// twoDigits returns a number too large for any field if the bytes aren't digits.
func twoDigits(b []byte) int {
	if !isDigit(b[0]) || !isDigit(b[1]) {
		return 9999
	}
	return int(b[0]-'0')*10 + int(b[1]-'0')
}

func (s *stamp) cutMonthAndDay(b []byte) (rest []byte, ok bool) {
	if len(b) < 4 || b[3] != ' ' {
		return b, false
	}
	s.month = strings.Index("    Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec ", string(b[:4])) / 4
	day, rest, ok := cutNumber(skipBlanks(b[4:]))
	s.day = int(day)
	return skipBlanks(rest), ok
}

func (s *stamp) cutFraction(b []byte) []byte {
	if !hasPrefix(b, ".") {
		return b
	}
	digits, unit, fraction := 0, time.Second, time.Duration(0)
	for b = b[1:]; len(b) > 0 && isDigit(b[0]); b = b[1:] {
		digits, unit = digits+1, unit/10
		fraction += unit * time.Duration(b[0]-'0')
	}
	// thread_id pads its microseconds with spaces on the right: ".4200  " is 4.2 ms.
	if s.year == 0 && digits < 6 && hasPrefix(b, "       "[digits:]) {
		fraction /= unit / time.Microsecond
	}
	s.seconds += fraction
	return b
}

func (s *stamp) cutZone(b []byte) []byte {
	switch {
	case hasPrefix(b, "Z"):
		s.zoned = true
		return b[1:]
	case hasPrefix(b, " UTC "):
		s.zoned = true
		return b[4:]
	case len(b) < 5, b[0] != '+' && b[0] != '-':
		return b
	}
	hours, rest := twoDigits(b[1:]), b[3:]
	if rest[0] == ':' {
		rest = rest[1:]
	}
	if len(rest) < 2 || hours > 23 || twoDigits(rest) > 59 {
		return b
	}
	s.zoned, s.offset = true, time.Duration(hours)*time.Hour+time.Duration(twoDigits(rest))*time.Minute
	if b[0] == '-' {
		s.offset = -s.offset
	}
	return rest[2:]
}
