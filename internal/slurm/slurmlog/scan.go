package slurmlog

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

const noBreakSpace = "\u00a0"

// scanner finds one source's events, in the order in which the source has them.
type scanner struct {
	// in is nil after the last record.
	in     records
	record record
	// rest is the lines that remain of the record.
	rest   []byte
	used   *usage
	clock  clock
	origin origin

	// event is the one that scan last found, and stamp is the latest time that a line gave.
	event event
	stamp stamp
	// stalled counts the lines since the time last changed, and stalledBytes their size.
	stalled, stalledBytes int
	// exported says that a line came from a log service.
	exported bool
	// timeless counts the lines of interest whose time couldn't be read.
	timeless int
	// colours is set only if the source begins like text copied from a terminal or a web page, as cleaning is slow.
	colours *regexp.Regexp
}

func (s *scanner) open(r io.Reader) error {
	source, err := unpack(r, s.used.most)
	if contains(source.head, "\x1b[") || contains(source.head, noBreakSpace) {
		s.colours = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)
	}
	switch {
	case err != nil:
		return err
	case isArchive(source.head):
		s.in = &archiveReader{files: tar.NewReader(source), most: s.used.most}
	default:
		s.in, s.origin.notText = source.records(s.used.most), text.CheckNUL(source.head)
	}
	return nil
}

// scan moves to the next event, if there is one.
func (s *scanner) scan() (found bool, err error) {
	for s.in != nil {
		if len(s.rest) == 0 {
			if err := s.in.next(&s.record); err != nil {
				return false, s.end(err)
			}
			s.rest = s.record.text
		}
		line := s.rest
		s.rest = nil
		if s.record.exported {
			line, s.rest, _ = bytes.Cut(line, []byte("\n"))
		}
		if err := s.count(line); err != nil {
			return false, err
		}
		if s.colours != nil {
			line = bytes.ReplaceAll(s.colours.ReplaceAll(line, nil), []byte(noBreakSpace), []byte(" "))
		}
		found, err = s.parse(trimLine(line))
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func trimLine(line []byte) []byte {
	if hasPrefix(line, "\ufeff") { // Files joined with cat have a mark each.
		line = line[len("\ufeff"):]
	}
	return bytes.TrimSpace(line)
}

func (s *scanner) end(err error) error {
	s.in, s.record.text, s.origin.cutOff = nil, nil, isCutOff(err)
	if s.origin.cutOff || errors.Is(err, io.EOF) {
		return s.origin.check()
	}
	return explainGzip(err)
}

func (s *scanner) count(line []byte) error {
	s.used.lines++
	s.stalled, s.stalledBytes = s.stalled+1, s.stalledBytes+len(line)
	switch most := &s.used.most; {
	case s.used.lines > most.lines:
		return text.OverLimit(most.lines, "lines", readInParts)
	case s.stalled <= most.stalled && s.stalledBytes <= most.stalledBytes:
		return nil
	case s.origin.notText != nil && !s.origin.controller:
		return s.origin.check()
	default:
		return text.OverLimit(most.stalled, "lines, or "+text.Bytes(int64(most.stalledBytes))+", in a row without a new time", "this is no ordinary log"+whereTheLogIs)
	}
}

func (s *scanner) parse(line []byte) (isEvent bool, err error) {
	// Nearly every line is in Slurm's own form, so spare it the copies that split makes.
	var e entry
	e.stamp, e.message, e.bracketed = cutBracketed(line)
	ok := e.bracketed
	if !ok {
		e, ok = split(line)
	}
	if !ok && s.record.sent != "" {
		e, ok = stampedByService(line, s.record.sent)
	}
	if !ok {
		s.skipUnstamped(line)
		return false, nil
	}
	if e.stamp != s.stamp {
		s.stamp, s.stalled, s.stalledBytes = e.stamp, 0, 0
	}
	foreign := isForeign(e.program)
	if foreign {
		s.event.kind = nothing
	} else {
		s.event = parseMessage(e.message, !s.record.unended)
	}
	isEvent = s.event.kind != nothing
	if isEvent && e.wrapped {
		return false, fmt.Errorf("line %d: Slurm's line is inside quotes, in a format that can't be read; "+
			"export the log as JSON or CSV, and don't edit or filter the file", s.record.number)
	}
	s.exported = s.exported || s.record.exported || e.relayed
	// The lines of a log group's other programs may be in another zone.
	fromSlurm := (e.bracketed || len(e.program) > 0) && !foreign
	if isEvent || fromSlurm {
		s.event.at, s.event.clock = s.clock.read(&e.stamp), &s.clock
	}
	if !s.origin.controller {
		s.origin.see(e, s.event.kind)
	}
	return isEvent, nil
}

func (s *scanner) skipUnstamped(line []byte) {
	if len(line) == 0 {
		return
	}
	if !s.origin.controller {
		s.origin.seeUnstamped(line)
	}
	if containsAny(line, "JobId=", " now responding") {
		s.timeless++
	}
}

// stampedByService times a message that has no time of its own, as when it was forwarded from the journal.
func stampedByService(message []byte, sent string) (entry, bool) {
	if isEpoch([]byte(sent)) {
		milliseconds, _ := strconv.ParseInt(sent, 10, 64) // It is 13 digits.
		sent = time.UnixMilli(milliseconds).UTC().Format(time.RFC3339Nano)
	}
	at, _, ok := cutStamp([]byte(sent))
	at.zoned = true // CloudWatch's times are in UTC unless they name a zone.
	return entry{stamp: at, message: message}, ok && len(message) > 0
}
