package slurmlog

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/nodewake/nodewake/internal/text"
)

const (
	bufferSize = 64 << 10
	// longestLine has room for a list of all the nodes that Slurm allows.
	longestLine = 4 << 20
)

// lineReader cuts a source into lines.
type lineReader struct {
	in   *bufio.Reader
	end  byte
	long []byte
	// number counts the lines read.
	number int
	// notText is set if the first bytes contain a NUL. It matters only if no line is Slurm's, as a crash leaves NULs too.
	notText error
	// cutOff says that the gzip stream ended early.
	cutOff bool
}

func newLineReader(r io.Reader) (*lineReader, error) {
	decoded, err := text.NewReader(r)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReaderSize(decoded, bufferSize)
	head, err := in.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) { // The next read gets those two again.
		return nil, explainGzip(err)
	}
	for magic, tool := range map[string]string{"\xfd7zXZ": "xzcat", "\x28\xb5\x2f\xfd": "zstdcat", "BZh": "bzcat", "PK\x03\x04": "funzip"} {
		if hasPrefix(head, magic) {
			return nil, fmt.Errorf("only gzip is unpacked; pipe this file through `%s` and read standard input", tool)
		}
	}
	lines := &lineReader{in: in, end: '\n', notText: text.CheckNUL(head)}
	if contains(head, "\r[") && !contains(head, "\n") {
		lines.end = '\r'
	}
	return lines, nil
}

func explainGzip(err error) error {
	var corrupt flate.CorruptInputError
	if errors.As(err, &corrupt) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("its gzip data is damaged (%w); copy the file again", err)
	}
	return err
}

// next returns a line that is valid until the next call, and whether a newline
// ended it. After the last line the error is io.EOF.
func (r *lineReader) next() (line []byte, whole bool, err error) {
	line, err = r.in.ReadSlice(r.end)
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.restOfLong(line)
	}
	switch {
	case err == nil:
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.cutOff = true
		return nil, false, io.EOF
	case !errors.Is(err, io.EOF) || len(line) == 0:
		return nil, false, explainGzip(err)
	}
	r.number++
	line, _ = afterNULs(line)
	line = bytes.TrimPrefix(line, []byte("\ufeff")) // Files joined with cat have a mark each.
	return bytes.TrimSpace(line), err == nil, nil
}

// restOfLong reads on past the buffer, and drops what exceeds longestLine.
func (r *lineReader) restOfLong(part []byte) ([]byte, error) {
	r.long = r.long[:0]
	for err := bufio.ErrBufferFull; ; part, err = r.in.ReadSlice(r.end) {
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
