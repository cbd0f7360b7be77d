package simulate

import (
	"reflect"
	"slices"
	"time"

	"github.com/nodewake/nodewake/shared/policy"
)

// A cluster's sweeps ask the planner about everything once a minute. These
// timers ask it only when its answer can have changed, at that very moment.

// timeout is how long the planner may leave the node idle.
func (n *node) timeout() (_ time.Duration, timed bool) {
	switch {
	case n.index <= n.pool.now.StaticNodes:
		return 0, false
	case n.record != nil && n.record.Wake.WasStatic:
		return 0, true
	}
	return n.pool.now.IdleTimeout, n.pool.now.IdleTimeout != policy.Never
}

// watchIdle keeps one timer for a node, however many jobs come and go.
func (c *cluster) watchIdle(n *node) {
	timeout, timed := n.timeout()
	if !timed || n.report.IdleAt.IsZero() {
		return
	}
	due := n.report.IdleAt.Add(timeout)
	if !n.alarm.IsZero() && !n.alarm.After(due) {
		return
	}
	n.alarm = due
	c.clock.At(due, func() {
		if !n.alarm.Equal(due) {
			return
		}
		n.alarm = time.Time{}
		if timeout, timed := n.timeout(); timed && !n.report.IdleAt.IsZero() && c.clock.Since(n.report.IdleAt) >= timeout {
			c.tell(n)
		} else {
			c.watchIdle(n)
		}
	})
}

// open has each partition swept now, and whenever one of its windows opens or closes.
func (c *cluster) open() {
	for _, p := range c.partitions {
		var windows []policy.Schedule
		for _, pool := range p.pools {
			for _, s := range pool.Schedules {
				window := policy.Schedule{Days: s.Days, From: s.From, To: s.To, Timezone: s.Timezone}
				if !slices.ContainsFunc(windows, func(w policy.Schedule) bool { return reflect.DeepEqual(w, window) }) {
					windows = append(windows, window)
				}
			}
		}
		c.followSchedules(p, windows)
	}
}

func (c *cluster) followSchedules(p *partition, windows []policy.Schedule) {
	now := c.clock.Now()
	for _, pool := range p.pools {
		pool.now = pool.At(now)
	}
	c.sweep(p, fullSweep)
	if len(windows) == 0 {
		return
	}
	next := now.Add(scheduleCycle)
	for _, w := range windows {
		open := w.Covers(now)
		for at := now.Truncate(time.Minute).Add(time.Minute); at.Before(next); at = at.Add(time.Minute) {
			if w.Covers(at) != open {
				next = at
			}
		}
	}
	c.clock.At(next, func() { c.followSchedules(p, windows) })
}
