package slurmlog

import "time"

// instant is nanoseconds since 1970, and 0 when unknown. It is a third of a
// time.Time's size, and quicker to compare.
type instant int64

func (i instant) since(earlier instant) time.Duration { return time.Duration(i - earlier) }

func (i instant) utc() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(i)).UTC()
}

const (
	// jitter is how far threads and syslog may put lines out of order.
	jitter = 5 * time.Second
	// zoneMargin is how much later than its file's modification time a line may seem, if read in the wrong zone.
	zoneMargin = 36 * time.Hour
)

// clock turns one source's stamps into instants. It supplies the year and the
// zone where they are missing, from the order of the lines.
type clock struct {
	zone *time.Location
	// written is the file's modification time, which no line can be later than.
	written time.Time

	first, previous, earliest, latest instant
	yearless                          bool

	// minute is that of the last stamp, and early and late are the instants that it can mean. They differ only in
	// the hour that repeats when daylight saving ends.
	minute      minute
	zoned       bool
	early, late instant
	// inRepeat says that the last stamp was taken to mean the late one.
	inRepeat bool
}

func (c *clock) read(s *stamp) instant {
	if s.minute != c.minute || s.zoned != c.zoned {
		c.setMinute(s)
	}
	past := instant(s.seconds - s.offset)
	at := c.early + past
	c.inRepeat = c.previous.since(at) > jitter
	if c.inRepeat {
		at = c.late + past
	}
	if c.first == 0 {
		c.first, c.earliest = at, at
	}
	c.previous, c.earliest, c.latest = at, min(c.earliest, at), max(c.latest, at)
	return at
}

func (c *clock) setMinute(s *stamp) {
	c.minute, c.zoned = s.minute, s.zoned
	m, zone := s.minute, c.zone
	if s.zoned {
		zone = time.UTC
	}
	if m.year == 0 {
		m.year, c.yearless = c.yearOf(m), true
	}
	t := m.in(zone)
	c.early, c.late = instant(t.UnixNano()), instant(t.UnixNano())
	_, offset := t.Zone()
	for _, away := range []time.Duration{-3 * time.Hour, 3 * time.Hour} {
		_, other := t.Add(away).Zone()
		sameWallTime := t.Add(time.Duration(offset-other) * time.Second)
		if _, actual := sameWallTime.Zone(); actual == other {
			c.early, c.late = min(c.early, instant(sameWallTime.UnixNano())), max(c.late, instant(sameWallTime.UnixNano()))
		}
	}
}

// yearOf puts the first line in the last year that is possible, and each later
// one in the year that brings it nearest to the line before.
func (c *clock) yearOf(m minute) int {
	if c.previous == 0 {
		limit := c.written.Add(zoneMargin)
		m.year = limit.Year()
		leapDay := m.month == 2 && m.day == 29
		for m.in(c.zone).After(limit) || (leapDay && m.in(time.UTC).Day() != 29) {
			m.year--
		}
		return m.year
	}
	const halfYear = 183 * 24 * time.Hour
	previous := c.previous.utc()
	m.year = previous.Year()
	switch ahead := m.in(c.zone).Sub(previous); {
	case ahead < -halfYear:
		m.year++
	case ahead > halfYear:
		m.year--
	}
	return m.year
}

// corrected converts an instant, and moves it back if yearOf guessed too late a year. Only the last line shows that,
// since a log can't end after its file was written, so call it only after the whole source has been read.
func (c *clock) corrected(i instant) time.Time {
	years := 0
	for c.yearless && c.latest.utc().AddDate(-years, 0, 0).After(c.written.Add(zoneMargin)) {
		years++
	}
	if years > 0 && i != 0 {
		return i.utc().In(c.zone).AddDate(-years, 0, 0).UTC()
	}
	return i.utc()
}
