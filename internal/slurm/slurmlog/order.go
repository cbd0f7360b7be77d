package slurmlog

import (
	"cmp"
	"slices"
	"time"
)

// heldEvent is an event that waits to be sorted, in half the memory.
type heldEvent struct {
	at  instant
	job jobID
	// start is where its nodes begin in the backlog's data. Its text follows them.
	start, nodes, text uint32
	line               uint32
	kind               kind
	// repeats is the length in minutes of the period that daylight saving repeats, if the event is in one.
	// inRepeat says that at is the later of the two instants that the stamp can mean.
	repeats  uint8
	inRepeat bool
}

// backlog holds a source's first events, or all of them, so that they can be put in order.
type backlog struct {
	events []heldEvent
	data   []byte
}

func (b *backlog) add(e *event, line int) {
	repeats := e.clock.late.since(e.clock.early)
	b.events = append(b.events, heldEvent{
		at: e.at, job: e.job, kind: e.kind, start: uint32(len(b.data)), nodes: uint32(len(e.nodes)), text: uint32(len(e.text)),
		line: uint32(line), repeats: uint8(repeats / time.Minute), inRepeat: e.clock.inRepeat,
	})
	b.data = append(append(b.data, e.nodes...), e.text...)
}

func (b *backlog) nodesOf(h *heldEvent) []byte { return b.data[h.start:][:h.nodes] }

// pop moves the first event into e, all but its clock.
func (b *backlog) pop(e *event) {
	h := &b.events[0]
	e.kind, e.at, e.job, e.nodes, e.text = h.kind, h.at, h.job, b.nodesOf(h), b.data[h.start+h.nodes:][:h.text]
	if b.events = b.events[1:]; len(b.events) == 0 {
		*b = backlog{}
	}
}

// reverse turns a source that was newest first around. The order of the lines settles the hour that daylight
// saving repeats, so that is settled again.
func (b *backlog) reverse() {
	slices.Reverse(b.events)
	var previous instant
	for i := range b.events {
		h := &b.events[i]
		repeat := instant(time.Duration(h.repeats) * time.Minute)
		if h.inRepeat {
			h.at -= repeat
		}
		if previous.since(h.at) > jitter {
			h.at += repeat
		}
		previous = h.at
	}
}

func (b *backlog) sortByTime() {
	byTime := func(x, y heldEvent) int { return cmp.Compare(x.at, y.at) }
	if !slices.IsSortedFunc(b.events, byTime) {
		slices.SortStableFunc(b.events, byTime)
	}
}

// sortTies orders the events of each instant as Slurm would log them, if their order shows that it was lost.
// Logs Insights promises no order among equal times.
func (b *backlog) sortTies() {
	lost := false
	for i := 1; i < len(b.events) && !lost; i++ {
		x, y := &b.events[i-1], &b.events[i]
		sameJob := x.job == y.job && x.job.number != 0
		sameNodes := x.nodes > 0 && string(b.nodesOf(x)) == string(b.nodesOf(y))
		lost = x.at == y.at && (sameJob || sameNodes) && x.kind.turn() > y.kind.turn()
	}
	if lost {
		slices.SortStableFunc(b.events, func(x, y heldEvent) int {
			return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.kind.turn(), y.kind.turn()),
				cmp.Compare(x.job.number, y.job.number), cmp.Compare(x.job.part, y.job.part))
		})
	}
}

// turn is a kind's place among the lines that Slurm logs for one job or node in one instant.
func (k kind) turn() int {
	return slices.Index([]kind{
		submitted, allocated, wakeAsked, waking, perhapsWaking, notResponding, responding, identified,
		configured, configuredOnTick, poweredUp, signalled, timedOut, reasonSet, bootStopped, setDown, drained,
		exited, aborted, requeued, finished, sleepAsked, suspending,
	}, k)
}

// steps describes how time moves from each of a source's events to the next.
type steps struct {
	previous      instant
	forward, back int
	// farBack counts the steps back by more than jitter, and firstFarBack is the line of the first.
	farBack, firstFarBack int
	// clockChange is the line of the first step that looks like the end of daylight saving, which is no disorder.
	clockChange   int
	clockChangeAt instant
}

func (s *steps) see(at instant, line int, zone *time.Location) {
	previous := s.previous
	s.previous = at
	switch {
	case previous == 0, at == previous:
	case at > previous:
		s.forward++
	case previous.since(at) <= jitter:
		s.back++
	case at.since(s.clockChangeAt).Abs() > 24*time.Hour && endsDaylightSaving(previous, at, zone):
		s.clockChange, s.clockChangeAt = cmp.Or(s.clockChange, line), at
	default:
		s.back, s.farBack, s.firstFarBack = s.back+1, s.farBack+1, cmp.Or(s.firstFarBack, line)
	}
}

func (s *steps) newestFirst() bool { return s.back > s.forward }

func (s *steps) disordered() bool { return s.farBack > 0 || s.newestFirst() }

// scrambled tells lines in no order, or newest first, from a few runs that are each in order.
func (s *steps) scrambled() bool { return s.back > s.forward/4 }

// endsDaylightSaving recognises the repeated hour in a log that is read without its zone. In North America, Europe
// and Oceania, that hour is early on a Sunday: the last in October, or the first in April or November.
func endsDaylightSaving(from, to instant, zone *time.Location) bool {
	before, after := from.utc().In(zone), to.utc().In(zone)
	_, month, day := after.Date()
	inAutumnWeek := (month == time.October && day >= 25) || ((month == time.April || month == time.November) && day <= 7)
	sameHour := from.since(to) <= time.Hour && before.Hour() == after.Hour()
	return inAutumnWeek && after.Weekday() == time.Sunday && after.Hour() <= 3 && sameHour
}
