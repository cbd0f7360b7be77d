// Package model has Slurm, EC2, the boot program and the tables as plain values
// on a virtual clock. Nothing here starts a goroutine, reads the real clock or
// depends on the order of a map, so the same calls always give the same result.
//
// The models serve the interfaces of the agent and the reconciler. Their On
// fields, which may be nil, are called as changes happen. Such a callback may
// read the model, but may change it only through Clock.After.
package model

import "time"

// Clock is a virtual time and the events that are due in it.
type Clock struct {
	start, now time.Time
	elapsed    time.Duration
	serial     int64
	// events is a binary heap. container/heap would allocate for each.
	events []event
}

type event struct {
	at     time.Duration
	serial int64
	do     func()
}

func (e event) before(other event) bool {
	return e.at < other.at || (e.at == other.at && e.serial < other.serial)
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock { return &Clock{start: start.UTC(), now: start.UTC()} }

// Now is the virtual time.
func (c *Clock) Now() time.Time { return c.now }

// Since is how long ago a moment was.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// At schedules do for a moment, or at once if that has passed.
func (c *Clock) At(t time.Time, do func()) { c.After(t.Sub(c.Now()), do) }

// After schedules do after a wait. Events of one moment run in the order of these calls.
func (c *Clock) After(wait time.Duration, do func()) {
	c.serial++
	c.events = append(c.events, event{c.elapsed + max(wait, 0), c.serial, do})
	for i := len(c.events) - 1; i > 0 && c.events[i].before(c.events[(i-1)/2]); i = (i - 1) / 2 {
		c.events[i], c.events[(i-1)/2] = c.events[(i-1)/2], c.events[i]
	}
}

// Step moves on to the next event and runs it. It returns false if there is none.
func (c *Clock) Step() bool {
	if len(c.events) == 0 {
		return false
	}
	e := c.pop()
	c.moveTo(e.at)
	e.do()
	return true
}

// RunUntil runs every event that is due by t, and moves on to t.
func (c *Clock) RunUntil(t time.Time) {
	end := t.Sub(c.start)
	for len(c.events) > 0 && c.events[0].at <= end {
		c.Step()
	}
	c.moveTo(end)
}

func (c *Clock) moveTo(elapsed time.Duration) {
	if elapsed > c.elapsed {
		c.elapsed, c.now = elapsed, c.start.Add(elapsed)
	}
}

func (c *Clock) pop() event {
	first, last := c.events[0], len(c.events)-1
	c.events[0], c.events[last] = c.events[last], event{}
	c.events = c.events[:last]
	for i := 0; ; {
		child := 2*i + 1
		if child+1 < last && c.events[child+1].before(c.events[child]) {
			child++
		}
		if child >= last || !c.events[child].before(c.events[i]) {
			return first
		}
		c.events[i], c.events[child], i = c.events[child], c.events[i], child
	}
}

// notify calls a listener, unless it is nil.
func notify[T any](listener func(T), what T) {
	if listener != nil {
		listener(what)
	}
}
