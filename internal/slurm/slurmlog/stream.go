package slurmlog

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

// stream is one source as a series of events.
type stream struct {
	name   string
	lines  *lineReader
	clock  clock
	origin origin
	// head is the event that advance last found. Its kind is nothing in a log without events.
	head event
	// wentBackAt is the first line whose time is well before that of the one above it.
	wentBackAt int
	// timeless counts the lines of interest whose time couldn't be read.
	timeless int
}

// newStream reads up to the first event.
func newStream(source Source, opts Options) (*stream, error) {
	lines, err := newLineReader(source.Reader)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	written := source.ModTime
	if written.Unix() <= 0 { // Archives and images may carry no date.
		written = opts.Now
	}
	s := &stream{name: source.Name, lines: lines, clock: clock{zone: opts.Zone, written: written}}
	_, err = s.advance()
	return s, err
}

// advance moves head to the next event, if there is one.
func (s *stream) advance() (more bool, err error) {
	for {
		line, whole, err := s.lines.next()
		if err == nil {
			if s.parseLine(line, whole) {
				return true, nil
			}
			continue
		}
		if errors.Is(err, io.EOF) {
			err = s.origin.check(s.lines)
		}
		if err != nil {
			return false, fmt.Errorf("%s: %w", s.name, err)
		}
		return false, nil
	}
}

func (s *stream) parseLine(line []byte, whole bool) (isEvent bool) {
	e, ok := split(line)
	if !ok {
		if !s.origin.controller {
			s.origin.seeUnstamped(line)
		}
		if containsAny(line, "JobId=", " now responding") {
			s.timeless++
		}
		return false
	}
	s.head = event{}
	if !isForeign(e.program) {
		previous := s.clock.previous
		s.head = parseMessage(e.message, whole)
		s.head.at, s.head.clock = s.clock.read(e.stamp), &s.clock
		if s.wentBackAt == 0 && previous.since(s.head.at) > time.Minute {
			s.wentBackAt = s.lines.number
		}
	}
	if !s.origin.controller {
		s.origin.see(e, s.head.kind)
	}
	return s.head.kind != nothing
}

func (s *stream) notes() (notes []string) {
	add := func(text string) { notes = append(notes, s.name+": "+text) }
	if s.lines.cutOff {
		add(fmt.Sprintf("the gzip data is cut off after line %d.", s.lines.number))
	}
	if s.clock.yearless {
		add(fmt.Sprintf("the times have no year, so the first is taken to be in %d.", s.clock.corrected(s.clock.first).In(s.clock.zone).Year()))
	}
	if s.wentBackAt > 0 {
		add(fmt.Sprintf("time goes back at line %d, and a start that spans such a place is incomplete. "+
			"If daylight saving ended there, give the head node's zone with --timezone; if files were joined, name each on its own.", s.wentBackAt))
	}
	if s.timeless > 0 {
		add(fmt.Sprintf("skipped %s about jobs or nodes, for lack of a time that can be read.", text.Count(s.timeless, "line")))
	}
	return notes
}
