package policy

import (
	"slices"
	"time"
	_ "time/tzdata" // Lambda's runtime and small images have no zone files.
)

// Schedule is a weekly window in which a pool has other settings.
type Schedule struct {
	// Days are those on which the window opens.
	Days []time.Weekday `json:"days"`
	// From and To are minutes after midnight on the wall clock. A To that isn't
	// after From is on the next day.
	From     int    `json:"from_minute"`
	To       int    `json:"to_minute"`
	Timezone string `json:"timezone"`
	// A nil setting keeps the pool's own.
	StaticNodes *int           `json:"static_nodes,omitempty"`
	WarmNodes   *int           `json:"warm_nodes,omitempty"`
	IdleTimeout *time.Duration `json:"idle_timeout_ns,omitempty"`
}

// Covers goes by the wall clock, so a window follows daylight saving.
func (s Schedule) Covers(t time.Time) bool {
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil {
		return false // Read refuses such a zone.
	}
	t = t.In(zone)
	minute, today := t.Hour()*60+t.Minute(), slices.Contains(s.Days, t.Weekday())
	if s.From < s.To {
		return today && minute >= s.From && minute < s.To
	}
	return today && minute >= s.From || minute < s.To && slices.Contains(s.Days, (t.Weekday()+6)%7)
}

// At is the pool with the settings of the first schedule that covers t.
func (p Pool) At(t time.Time) Pool {
	if i := slices.IndexFunc(p.Schedules, func(s Schedule) bool { return s.Covers(t) }); i >= 0 {
		s := p.Schedules[i]
		override(&p.StaticNodes, s.StaticNodes)
		override(&p.WarmNodes, s.WarmNodes)
		override(&p.IdleTimeout, s.IdleTimeout)
	}
	return p
}

func override[T any](setting, with *T) {
	if with != nil {
		*setting = *with
	}
}
