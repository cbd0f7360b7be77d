package policy

import (
	"slices"
	"sync"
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
	SpareNodes  *int           `json:"spare_nodes,omitempty"`
	WarmNodes   *int           `json:"warm_nodes,omitempty"`
	IdleTimeout *time.Duration `json:"idle_timeout_ns,omitempty"`
}

// zones caches time zones, so that a sweep doesn't parse a zone's file for every node.
var zones sync.Map //nolint:gochecknoglobals // A cache of constants; a Schedule is plain data, with no room for one.

// loadZone gives nil for a zone that doesn't exist.
func loadZone(name string) *time.Location {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(name, zone)
	return zone
}

// Covers goes by the wall clock, so a window follows daylight saving.
func (s Schedule) Covers(t time.Time) bool {
	zone := loadZone(s.Timezone)
	if zone == nil {
		return false // Read refuses such a zone.
	}
	t = t.In(zone)
	minute, today := t.Hour()*60+t.Minute(), slices.Contains(s.Days, t.Weekday())
	if s.From < s.To {
		return today && minute >= s.From && minute < s.To
	}
	openedToday := today && minute >= s.From
	openSinceYesterday := minute < s.To && slices.Contains(s.Days, (t.Weekday()+6)%7)
	return openedToday || openSinceYesterday
}

// At is the pool with the settings of the first schedule that covers t.
func (p Pool) At(t time.Time) Pool {
	if i := slices.IndexFunc(p.Schedules, func(s Schedule) bool { return s.Covers(t) }); i >= 0 {
		s := p.Schedules[i]
		override(&p.StaticNodes, s.StaticNodes)
		override(&p.SpareNodes, s.SpareNodes)
		override(&p.WarmNodes, s.WarmNodes)
		override(&p.IdleTimeout, s.IdleTimeout)
	}
	return p
}

// NextChange is the first moment after t at which a window may open or close. It is zero for a pool without schedules.
func (p Pool) NextChange(t time.Time) (next time.Time) {
	for _, s := range p.Schedules {
		zone := loadZone(s.Timezone)
		if zone == nil {
			continue
		}
		year, month, day := t.In(zone).Date()
		for _, minute := range []int{s.From, s.To, s.From + minutesPerDay, s.To + minutesPerDay} {
			at := time.Date(year, month, day, 0, minute, 0, 0, zone).UTC()
			if at.After(t) && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return next
}

// MostStaticNodes is the largest count that the pool or any of its schedules names.
func (p Pool) MostStaticNodes() int {
	return p.most(p.StaticNodes, func(s Schedule) *int { return s.StaticNodes })
}

// MostSpareNodes is the largest count that the pool or any of its schedules names.
func (p Pool) MostSpareNodes() int {
	return p.most(p.SpareNodes, func(s Schedule) *int { return s.SpareNodes })
}

// StandingNodes is how many nodes are up while the pool has no job. Idle static nodes count as spare ones.
func (p Pool) StandingNodes() int { return max(p.StaticNodes, p.SpareNodes) }

// MostStandingNodes is the largest StandingNodes of the pool or any of its schedules.
func (p Pool) MostStandingNodes() int { return max(p.MostStaticNodes(), p.MostSpareNodes()) }

// MostWarmNodes is the largest count that the pool or any of its schedules names.
func (p Pool) MostWarmNodes() int {
	return p.most(p.WarmNodes, func(s Schedule) *int { return s.WarmNodes })
}

func (p Pool) most(own int, scheduled func(Schedule) *int) int {
	for _, s := range p.Schedules {
		if n := scheduled(s); n != nil {
			own = max(own, *n)
		}
	}
	return own
}

func override[T any](setting, with *T) {
	if with != nil {
		*setting = *with
	}
}
