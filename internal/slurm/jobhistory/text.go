package jobhistory

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// sampleLines is how many lines a file's layout is judged by.
	sampleLines = 500
	longestLine = 4 << 20
)

// line is one that isn't blank.
type line struct {
	number int
	text   string
}

// text is a file as lines, of which the first can be looked at in advance.
type text struct {
	sample  []line
	scanner *bufio.Scanner
	number  int
	err     error
}

func openText(r io.Reader) (*text, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // Reading on meets the same error.
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("its gzip header is damaged (%w); copy the file again", err)
		}
		r = unzipped
	}
	t := &text{scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	t.scanner.Buffer(make([]byte, 64<<10), longestLine)
	t.scanner.Split(splitLines)
	for len(t.sample) < sampleLines {
		l, ok := t.scan()
		if !ok {
			break
		}
		if strings.ContainsFunc(l.text, func(r rune) bool { return r < '\a' }) {
			return nil, errors.New("it is neither text nor gzip; unpack it first, or save a spreadsheet as CSV")
		}
		t.sample = append(t.sample, l)
	}
	return t, t.err
}

// splitLines takes LF, CRLF and CR alike.
func splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case i < 0, data[i] == '\r' && i+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	}
	return i + 1, data[:i], nil
}

func (t *text) next() (line, bool) {
	if len(t.sample) == 0 {
		return t.scan()
	}
	l := t.sample[0]
	t.sample = t.sample[1:]
	return l, true
}

func (t *text) scan() (line, bool) {
	for t.scanner.Scan() {
		t.number++
		if s := strings.TrimPrefix(t.scanner.Text(), "\ufeff"); strings.TrimSpace(s) != "" {
			return line{t.number, s}, true
		}
	}
	switch err := t.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		t.err = lineError{errors.New("the line is over 4 MB long, so this is no list of jobs"), t.number + 1}
	case errors.Is(err, io.ErrUnexpectedEOF):
		t.err = fmt.Errorf("its gzip data is cut off at line %d; copy the file again", t.number)
	case err != nil:
		t.err = fmt.Errorf("reading past line %d: %w", t.number, err)
	}
	return line{}, false
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func startsWithDigit(s string) bool { return s != "" && isDigit(rune(s[0])) }
