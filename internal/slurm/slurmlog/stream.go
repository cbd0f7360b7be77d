package slurmlog

import (
	"fmt"

	"github.com/nodewake/nodewake/internal/text"
)

// lookahead is how many events in order show that a plain log can be read as it comes.
const lookahead = 20_000

// stream is one source as a series of events in order of time.
type stream struct {
	name    string
	scanner scanner
	backlog backlog
	// head is the event that advance last found. Its kind is nothing in a log without events.
	head event
	// steps are those that sorting didn't remove.
	steps steps
	// sortedFrom is the first line that was out of order, in a plain log that was sorted.
	sortedFrom int
}

// newStream reads up to the first event.
func newStream(source Source, opts Options, used *usage) (*stream, error) {
	written := source.ModTime
	if written.Unix() <= 0 { // Archives and images may carry no date.
		written = opts.Now
	}
	s := &stream{name: source.Name, scanner: scanner{used: used, clock: clock{zone: opts.Zone, written: written}}}
	err := s.scanner.open(source.Reader)
	if err == nil {
		err = s.hold()
	}
	if err == nil {
		_, err = s.advance()
	}
	return s, s.named(err)
}

func (s *stream) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

func (s *stream) clock() *clock { return &s.scanner.clock }

// hold reads ahead, and sorts what it read. It reads an export to its end, as it does any log that is out of order.
func (s *stream) hold() error {
	const bytesPerEvent = 100 // On average. Real events keep about 20.
	in, used := &s.scanner, s.scanner.used
	for in.exported || s.steps.disordered() || len(s.backlog.events) < lookahead {
		found, err := in.scan()
		if err != nil {
			return err
		}
		if !found {
			break
		}
		s.backlog.add(&in.event, in.record.number)
		s.steps.see(in.event.at, in.record.number, in.clock.zone)
		used.held, used.heldBytes = used.held+1, used.heldBytes+len(in.event.nodes)+len(in.event.text)
		if used.held > used.most.held || used.heldBytes > used.most.held*bytesPerEvent {
			return s.checkOrder()
		}
	}
	s.sort()
	return nil
}

func (s *stream) sort() {
	asRead := s.steps
	if asRead.newestFirst() {
		s.backlog.reverse()
		s.steps = steps{}
		for _, h := range s.backlog.events {
			s.steps.see(h.at, int(h.line), s.clock().zone)
		}
	}
	// Sorting would mix the two passes of a repeated hour.
	if s.steps.farBack > 0 || (s.scanner.exported && s.steps.clockChange == 0) {
		s.backlog.sortByTime()
	}
	if asRead.scrambled() && s.steps.clockChange == 0 {
		s.backlog.sortTies()
	}
	if asRead.disordered() {
		s.clock().first = s.clock().earliest
	}
	if !s.scanner.exported {
		s.sortedFrom = asRead.firstFarBack
	}
	s.steps.farBack, s.steps.firstFarBack = 0, 0
}

// checkOrder refuses disorder that is past sorting. A plain log may go back now and then, as where files were joined.
func (s *stream) checkOrder() error {
	most := &s.scanner.used.most
	switch {
	case s.scanner.exported && s.steps.disordered():
		return fmt.Errorf("its lines are out of order, and %w", text.OverLimit(most.held, "lines about jobs and nodes that can be sorted",
			"export it oldest first, or "+readInParts))
	case s.steps.farBack > most.stepsBack, s.steps.newestFirst() && s.steps.back > most.stepsBack:
		return fmt.Errorf("its lines are out of order, and %w", text.OverLimit(most.stepsBack, "steps back in time in a long log",
			"put them oldest first, as `sort -s -k1,1` does for Slurm's own file"))
	case s.steps.scrambled() && s.steps.back > most.stalled:
		return text.OverLimit(most.stalled, "lines that go back and forth in time", "this is no ordinary log"+whereTheLogIs)
	}
	return nil
}

// advance moves head to the next event, if there is one.
func (s *stream) advance() (more bool, err error) {
	if len(s.backlog.events) > 0 {
		s.backlog.pop(&s.head)
		s.head.clock = s.clock()
		return true, nil
	}
	more, err = s.scanner.scan()
	if !more {
		return false, err
	}
	s.head = s.scanner.event
	wentBack := s.head.at < s.steps.previous
	s.steps.see(s.head.at, s.scanner.record.number, s.clock().zone)
	if wentBack {
		err = s.checkOrder()
	}
	return true, err
}

func (s *stream) notes() (notes []string) {
	add := func(text string) { notes = append(notes, s.name+": "+text) }
	if s.scanner.origin.cutOff {
		add(fmt.Sprintf("the data is cut off after line %d.", s.scanner.record.number))
	}
	if c := s.clock(); c.yearless {
		add(fmt.Sprintf("the times have no year, so the first is taken to be in %d.", c.corrected(c.first).In(c.zone).Year()))
	}
	if s.sortedFrom > 0 {
		add(fmt.Sprintf("time goes back at line %d, so the lines were sorted by time.", s.sortedFrom))
	}
	if line := s.steps.clockChange; line > 0 {
		add(fmt.Sprintf("time goes back at line %d, as at the end of daylight saving, and a start in that hour may be incomplete. "+
			"Give the head node's zone with --timezone.", line))
	}
	if line := s.steps.firstFarBack; line > 0 {
		add(fmt.Sprintf("time goes back at line %d, too far into the log to sort it, and a start that spans such a place is incomplete. "+
			"If files were joined, name each on its own.", line))
	}
	if s.scanner.timeless > 0 {
		add(fmt.Sprintf("skipped %s about jobs or nodes, for lack of a time that can be read.", text.Count(s.scanner.timeless, "line")))
	}
	return notes
}
