package slurmlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/nodewake/nodewake/internal/text"
)

// lineReader cuts a source into lines.
type lineReader struct {
	in          *bufio.Reader
	longestHole int64
	long        []byte
	number      int
	// cells are the messages that remain of a line with columns.
	cells [][]byte
}

func (r *lineReader) next(out *record) error {
	if len(r.cells) > 0 {
		*out, r.cells = record{text: r.cells[0], number: r.number, exported: true}, r.cells[1:]
		return nil
	}
	line, err := r.in.ReadSlice('\n')
	if err != nil {
		line, err = r.restOf(line, err)
	}
	isLast := err != nil && errors.Is(err, io.EOF) && len(line) > 0
	if err != nil && !isLast {
		return err
	}
	r.number++
	line, _ = afterNULs(line)
	r.cells = messageCells(line)
	if len(r.cells) == 0 {
		out.text, out.number, out.unended, out.exported = line, r.number, isLast, false
		return nil
	}
	if len(line) >= longestRecord {
		return fmt.Errorf("line %d: %w of %s for one line; export the log as JSON", r.number, text.ErrTooLarge, text.Bytes(longestRecord))
	}
	return r.next(out)
}

// restOf reads on past the buffer, and drops what exceeds longestRecord.
func (r *lineReader) restOf(part []byte, err error) ([]byte, error) {
	// Only a hole may make a line longer than this.
	const longestText = 64 << 20
	r.long = r.long[:0]
	for length, sinceNUL := int64(0), 0; ; part, err = r.in.ReadSlice('\n') {
		kept, found := afterNULs(part)
		if found {
			r.long, sinceNUL = r.long[:0], 0
		}
		if len(r.long) < longestRecord {
			r.long = append(r.long, kept...)
		}
		length, sinceNUL = length+int64(len(part)), sinceNUL+len(kept)
		switch {
		case length > r.longestHole:
			return nil, fmt.Errorf("line %d: %w of %s of NUL bytes; if the file is a log, remove them with `tr -d '\\0'`",
				r.number+1, text.ErrTooLarge, text.Bytes(r.longestHole))
		case sinceNUL > longestText:
			return nil, fmt.Errorf("line %d: %w of %s for one line%s", r.number+1, text.ErrTooLarge, text.Bytes(longestText), whereTheLogIs)
		case !errors.Is(err, bufio.ErrBufferFull):
			return r.long, err
		}
	}
}

// afterNULs skips the hole that a crash or logrotate's copytruncate leaves,
// with the broken line before it.
func afterNULs(line []byte) (rest []byte, found bool) {
	if bytes.IndexByte(line, 0) < 0 {
		return line, false
	}
	return line[bytes.LastIndexByte(line, 0)+1:], true
}

// messageCells finds the messages in a row of the AWS CLI's text or table output, or of a Markdown table. A
// --query may have chosen any columns, or put a whole page on one line. For any other line it returns nothing.
func messageCells(line []byte) (messages [][]byte) {
	separator := byte('\t')
	if hasPrefix(line, "|") {
		separator = '|'
	}
	if bytes.IndexByte(line, separator) < 0 {
		return nil
	}
	line = bytes.TrimSpace(line)
	hasEpoch := false
	for cell := range bytes.SplitSeq(line, []byte{separator}) {
		cell = bytes.TrimSpace(cell)
		if isMessage(cell) {
			messages = append(messages, cell)
		}
		hasEpoch = hasEpoch || isEpoch(cell)
	}
	// A tab in a plain line, such as in a node's reason, is part of the message.
	isPlain := len(messages) == 1 && bytes.HasPrefix(line, messages[0]) && !hasEpoch
	if isPlain {
		return nil
	}
	return messages
}

// isMessage says that a cell is a line as Slurm or syslog writes it.
func isMessage(cell []byte) bool {
	e, ok := split(cell)
	return ok && len(e.message) > 0 && (e.bracketed || len(e.program) > 0) && !e.wrapped
}

// isEpoch recognises CloudWatch's times, which are in milliseconds.
func isEpoch(cell []byte) bool {
	return len(cell) == len("1772614801000") && len(bytes.TrimLeft(cell, "0123456789")) == 0
}
