package simulate

import (
	"reflect"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/policy"
)

// timer calls fire at the time that it was last set to. However often it is put off, it adds no event to the clock.
type timer struct {
	fire func()
	// at is zero while the timer is off. eventAt is its next event on the clock.
	at, eventAt time.Time
}

func (t *timer) set(clock *model.Clock, at time.Time) {
	t.at = at
	if !earlier(at, t.eventAt) {
		return
	}
	t.eventAt = at
	clock.At(at, func() {
		if !t.eventAt.Equal(at) {
			return
		}
		t.eventAt = time.Time{}
		if t.at.Equal(at) {
			t.fire()
		} else {
			t.set(clock, t.at)
		}
	})
}

// earlier compares two deadlines, of which a zero one never comes.
func earlier(a, b time.Time) bool { return !a.IsZero() && (b.IsZero() || a.Before(b)) }

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// scheduleWindows lists the distinct times of some pools' schedules.
func scheduleWindows(pools []*pool) (windows []policy.Schedule) {
	for _, pool := range pools {
		for _, s := range pool.Schedules {
			window := policy.Schedule{Days: s.Days, From: s.From, To: s.To, Timezone: s.Timezone}
			if !slices.ContainsFunc(windows, func(w policy.Schedule) bool { return reflect.DeepEqual(w, window) }) {
				windows = append(windows, window)
			}
		}
	}
	return windows
}

// sweepAtWindows sweeps a partition now, whenever a window opens or closes, and as much before
// that as the planner readies warm instances. Plan.Due leaves those times out.
func (c *cluster) sweepAtWindows(p *partition) {
	p.due.fire()
	leads := []time.Duration{0}
	for _, pool := range p.pools {
		if warmsAhead(pool.Pool) && !slices.Contains(leads, pool.BootTimeout) {
			leads = append(leads, pool.BootTimeout)
		}
	}
	for _, lead := range leads {
		c.beforeWindows(scheduleWindows(p.pools), c.clock.Now(), lead, func(time.Time) { p.due.fire() })
	}
}

// warmsAhead says that the pool's warm instances follow a schedule, one boot_timeout early.
func warmsAhead(p policy.Pool) bool {
	return p.WakeAhead != policy.AheadOff && slices.ContainsFunc(p.Schedules, func(s policy.Schedule) bool { return s.WarmNodes != nil })
}

// beforeWindows calls fire some time before each edge of a window, which is when that opens or closes.
func (c *cluster) beforeWindows(windows []policy.Schedule, after time.Time, lead time.Duration, fire func(edge time.Time)) {
	if len(windows) == 0 {
		return
	}
	edge := after.Add(scheduleCycle)
	for _, w := range windows {
		open := w.Covers(after)
		for at := after.Truncate(time.Minute).Add(time.Minute); at.Before(edge); at = at.Add(time.Minute) {
			if w.Covers(at) != open {
				edge = at
			}
		}
	}
	c.clock.At(latest(c.clock.Now(), edge.Add(-lead)), func() {
		fire(edge)
		c.beforeWindows(windows, edge, lead, fire)
	})
}
