package slurmlog

import (
	"bytes"
	"time"
)

// entry is a line, taken apart.
type entry struct {
	stamp stamp
	// program is syslog's name for the writer. It is empty in Slurm's own file.
	program []byte
	message []byte
	// bracketed says that the time was in Slurm's own form.
	bracketed bool
	// relayed says that a log service or grep put its own prefix before the whole line.
	relayed bool
	// wrapped says that the line is a quoted value, so that it may end in a quote and have escapes.
	wrapped bool
}

// split finds a line's time and message, behind any prefix from syslog, journald, grep or a log service.
func split(line []byte) (entry, bool) {
	if s, message, ok := cutBracketed(line); ok {
		return entry{stamp: s, message: message, bracketed: true}, true
	}
	outer, rest, ok := cutOuterStamp(line)
	if !ok {
		return findBracketed(line)
	}
	e := entry{stamp: outer, message: skipBlanks(bytes.TrimPrefix(rest, []byte(",")))}
	if !hasPrefix(e.message, "[") {
		e.program, e.message = cutProgram(e.message)
	}
	if len(e.program) == 0 {
		if inner, ok := findRelayed(e.message); ok {
			inner.stamp, inner.relayed = combineStamps(inner.stamp, outer), true
			return inner, true
		}
	}
	return e.withoutInnerPrefix(), true
}

// withoutInnerPrefix removes the prefix that Slurm wrote, from a line that syslog gave another.
func (e entry) withoutInnerPrefix() entry {
	if inner, message, ok := cutBracketed(e.message); ok {
		e.stamp, e.message, e.bracketed = combineStamps(inner, e.stamp), message, true
	} else if message, ok := cutTicks(e.message); ok {
		e.message = message
	}
	return e
}

// findRelayed reads what follows the time in an export to S3, or in `aws logs tail`, which puts the log stream's
// name next. That is a line of Slurm's own file, or of syslog.
func findRelayed(b []byte) (entry, bool) {
	_, afterStream := cutWord(b)
	for _, line := range [][]byte{b, afterStream} {
		if s, rest, ok := cutOuterStamp(line); ok {
			if program, message := cutProgram(skipBlanks(rest)); len(program) > 0 {
				return entry{stamp: s, program: program, message: message}.withoutInnerPrefix(), true
			}
		}
	}
	return findBracketed(b)
}

// cutBracketed reads Slurm's own prefix. With LogTimeFormat=thread_id, more follows the time in the brackets.
func cutBracketed(b []byte) (s stamp, message []byte, ok bool) {
	if !hasPrefix(b, "[") {
		return s, b, false
	}
	s, b, ok = cutStamp(b[1:])
	if !ok {
		return s, b, false
	}
	end := 0
	if !hasPrefix(b, "]") {
		end = bytes.IndexByte(b, ']')
	}
	return s, skipBlanks(b[end+1:]), end >= 0
}

// cutTicks skips the prefix of LogTimeFormat=clock.
func cutTicks(b []byte) (message []byte, ok bool) {
	rest := bytes.TrimLeft(bytes.TrimPrefix(b, []byte("[")), "0123456789")
	if len(b)-len(rest) < 2 || b[0] != '[' || !hasPrefix(rest, "] ") {
		return b, false
	}
	return rest[2:], true
}

// findBracketed looks past a prefix such as grep's file name and line number.
func findBracketed(line []byte) (entry, bool) {
	const longestPrefix = 300
	for i, c := range line[:min(len(line), longestPrefix)] {
		if c != '[' {
			continue
		}
		if s, message, ok := cutBracketed(line[i:]); ok {
			wrapped := bytes.ContainsAny(line[:i], `"'`)
			return entry{stamp: s, message: message, bracketed: true, relayed: true, wrapped: wrapped}, true
		}
	}
	return entry{}, false
}

// cutOuterStamp reads the time that starts a line of syslog or journalctl.
func cutOuterStamp(line []byte) (s stamp, rest []byte, ok bool) {
	if hasPrefix(line, "<") { // A priority, and in RFC 5424 a version.
		_, line, _ = bytes.Cut(line, []byte(">"))
		line = bytes.TrimPrefix(line, []byte("1 "))
	}
	if s, rest, ok := cutStamp(line); ok {
		return s, rest, true
	}
	first, rest := cutWord(line)
	if len(first) == len("Mon") {
		return cutStamp(rest)
	}
	// journalctl -o short-unix
	seconds, fraction, ok := cutNumber(first)
	if !ok || !hasPrefix(fraction, ".") || seconds < 1e9 || seconds > 7e9 {
		return s, line, false
	}
	t := time.Unix(seconds, 0).UTC()
	s = stamp{minute{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute()}, time.Duration(t.Second()) * time.Second, 0, true}
	s.cutFraction(fraction)
	return s, rest, true
}

// cutProgram reads "host slurmctld[7]: ", or RFC 5424's "host slurmctld 7 - - ".
func cutProgram(b []byte) (program, message []byte) {
	rest := b
	for range 3 { // A zone's name and the host's may come first.
		var word []byte
		word, rest = cutWord(rest)
		if hasSuffix(word, ":") && (hasSuffix(word, "]:") || hasPrefix(word, "slurm")) {
			word = word[bytes.LastIndexByte(word, '/')+1:]
			return word[:bytes.IndexAny(word, "[:")], rest
		}
		if string(word) == "slurmctld" || string(word) == "slurmd" {
			if _, after := cutWord(rest); hasPrefix(after, "- ") {
				return word, skipStructuredData(after[2:])
			}
		}
	}
	return nil, b
}

func skipStructuredData(b []byte) []byte {
	if hasPrefix(b, "- ") {
		return b[2:]
	}
	_, message, _ := bytes.Cut(b, []byte("] "))
	return message
}

// combineStamps prefers Slurm's own stamp to the log service's, because it is nearer to the event. It fills in a
// missing year and zone from the log service's.
func combineStamps(inner, outer stamp) stamp {
	if inner.year == 0 && inner.month == outer.month {
		inner.year = outer.year
	}
	// Stamps that differ by more than a few minutes are in different zones.
	if !inner.zoned && outer.zoned && inner.in(time.UTC).Sub(outer.in(time.UTC)).Abs() < 10*time.Minute {
		inner.zoned, inner.offset = true, outer.offset
	}
	return inner
}
