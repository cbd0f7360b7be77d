package slurmlog

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	// longestLine has room for a list of all the nodes that Slurm allows.
	longestLine = 4 << 20
)

// lineReader cuts a source into lines.
type lineReader struct {
	text *bufio.Reader
	end  byte
	long []byte
	// number counts the lines read.
	number int
	// binary says that the first bytes are no text.
	binary bool
	// cutOff says that the gzip stream ended early.
	cutOff bool
}

func newLineReader(r io.Reader) (*lineReader, error) {
	text := bufio.NewReaderSize(r, bufferSize)
	head, err := peek(text)
	if err == nil && hasPrefix(head, "\x1f\x8b") {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(text); err != nil {
			return nil, fmt.Errorf("its gzip header is damaged (%w); copy the file again", err)
		}
		text = bufio.NewReaderSize(unzipped, bufferSize)
		head, err = peek(text)
	}
	if err != nil {
		return nil, err
	}
	if tool := unpacker(head); tool != "" {
		return nil, fmt.Errorf("only gzip is unpacked; pipe this file through `%s` and read standard input", tool)
	}
	if hasPrefix(head, "\xff\xfe") || hasPrefix(head, "\xfe\xff") {
		decoded := transform.NewReader(text, unicode.BOMOverride(transform.Nop))
		return &lineReader{text: bufio.NewReaderSize(decoded, bufferSize), end: '\n'}, nil
	}
	isControl := func(r rune) bool { return r < '\t' }
	return &lineReader{text: text, end: lineEnd(head), binary: bytes.ContainsFunc(head, isControl)}, nil
}

func lineEnd(head []byte) byte {
	if contains(head, "\r[") && !contains(head, "\n") {
		return '\r'
	}
	return '\n'
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(512)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return head, nil // Reading on meets the same end.
	}
	return head, explained(err)
}

func explained(err error) error {
	var corrupt flate.CorruptInputError
	if errors.As(err, &corrupt) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("its gzip data is damaged (%w); copy the file again", err)
	}
	return err
}

func unpacker(head []byte) string {
	switch {
	case hasPrefix(head, "\xfd7zXZ"):
		return "xzcat"
	case hasPrefix(head, "\x28\xb5\x2f\xfd"):
		return "zstdcat"
	case hasPrefix(head, "BZh"):
		return "bzcat"
	case hasPrefix(head, "PK\x03\x04"):
		return "funzip"
	}
	return ""
}

// next returns a line that is valid until the next call, and whether a newline
// ended it. After the last line the error is io.EOF.
func (r *lineReader) next() (line []byte, whole bool, err error) {
	line, err = r.text.ReadSlice(r.end)
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.restOfLong(line)
	}
	switch {
	case err == nil:
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.cutOff = true
		return nil, false, io.EOF
	case !errors.Is(err, io.EOF) || len(line) == 0:
		return nil, false, explained(err)
	}
	r.number++
	line, _ = afterNULs(line)
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), err == nil, nil
}

// restOfLong reads on past the buffer, and drops what exceeds longestLine.
func (r *lineReader) restOfLong(part []byte) ([]byte, error) {
	r.long = r.long[:0]
	for err := bufio.ErrBufferFull; ; part, err = r.text.ReadSlice(r.end) {
		kept, found := afterNULs(part)
		if found {
			r.long = r.long[:0]
		}
		if len(r.long) < longestLine {
			r.long = append(r.long, kept...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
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
