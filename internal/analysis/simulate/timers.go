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

// scheduleWindows lists the distinct times of a partition's schedules.
func scheduleWindows(p policy.Partition) (windows []policy.Schedule) {
	for _, pool := range p.Pools {
		for _, s := range pool.Schedules {
			window := policy.Schedule{Days: s.Days, From: s.From, To: s.To, Timezone: s.Timezone}
			if !slices.ContainsFunc(windows, func(w policy.Schedule) bool { return reflect.DeepEqual(w, window) }) {
				windows = append(windows, window)
			}
		}
	}
	return windows
}

// sweepAtWindows sweeps a partition now, and whenever a window opens or closes. Plan.Due leaves those times out.
func (c *cluster) sweepAtWindows(p *partition, windows []policy.Schedule) {
	p.due.fire()
	if len(windows) == 0 {
		return
	}
	now := c.clock.Now()
	next := now.Add(scheduleCycle)
	for _, w := range windows {
		open := w.Covers(now)
		for at := now.Truncate(time.Minute).Add(time.Minute); at.Before(next); at = at.Add(time.Minute) {
			if w.Covers(at) != open {
				next = at
			}
		}
	}
	c.clock.At(next, func() { c.sweepAtWindows(p, windows) })
}
