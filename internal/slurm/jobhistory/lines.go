package jobhistory

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

const (
	// sampleLines is how many lines a file's layout is judged by.
	sampleLines = 500
	longestLine = 4 << 20
)

// line is a line that isn't blank.
type line struct {
	number int
	text   string
}

// lineReader reads a file's lines. The first ones are read ahead into sample, to detect the layout.
type lineReader struct {
	sample  []line
	scanner *bufio.Scanner
	number  int
	most    limits
	// file is the input before it was unpacked.
	file io.Reader
	// searched is how much of an unfinished line has no line end. The scanner offers it again after each read.
	searched int
	err      error
}

func newLineReader(decoded io.Reader, most limits, file io.Reader) (*lineReader, error) {
	t := &lineReader{scanner: bufio.NewScanner(decoded), most: most, file: file}
	t.scanner.Buffer(make([]byte, 64<<10), longestLine)
	t.scanner.Split(t.splitLines)
	for size := 0; len(t.sample) < sampleLines && size < longestLine; {
		l, ok := t.scan()
		if !ok {
			break
		}
		if err := text.CheckNUL([]byte(l.text)); err != nil {
			return nil, fmt.Errorf("%w. Unpack an archive first, and save a spreadsheet as CSV", err)
		}
		t.sample, size = append(t.sample, l), size+len(l.text)
	}
	return t, t.err
}

// splitLines takes LF, CRLF and CR alike.
func (t *lineReader) splitLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	i := bytes.IndexAny(data[t.searched:], "\r\n")
	if i >= 0 {
		i += t.searched
	}
	t.searched = 0
	switch {
	case i < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case i < 0, data[i] == '\r' && i+1 == len(data) && !atEOF:
		t.searched = max(len(data)-1, 0)
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	}
	return i + 1, data[:i], nil
}

func (t *lineReader) next() (line, bool) {
	if len(t.sample) == 0 {
		return t.scan()
	}
	l := t.sample[0]
	t.sample = t.sample[1:]
	return l, true
}

// ahead gives the coming lines and leaves them unread, for a question that the first lines may not settle.
// It ends early where they would take too much memory.
func (t *lineReader) ahead() iter.Seq[line] {
	return func(yield func(line) bool) {
		size := int64(0)
		for i := 0; ; i++ {
			if i == len(t.sample) {
				if i >= t.most.undecided || size >= t.most.kept {
					return
				}
				l, ok := t.scan()
				if !ok {
					return
				}
				t.sample = append(t.sample, l)
			}
			size += int64(len(t.sample[i].text))
			if !yield(t.sample[i]) {
				return
			}
		}
	}
}

func (t *lineReader) scan() (line, bool) {
	if t.err != nil {
		return line{}, false
	}
	for t.scanner.Scan() {
		t.number++
		if t.number == t.most.aheadAt {
			t.err = t.most.checkAhead(t.file, "\n", t.most.lines, "lines")
		} else if t.number > t.most.lines {
			t.err = text.OverLimit(t.most.lines, "lines", exportLess)
		}
		if t.err != nil {
			return line{}, false
		}
		s := strings.TrimPrefix(t.scanner.Text(), "\ufeff") // Files joined with cat have a mark each.
		if strings.TrimSpace(s) != "" {
			return line{t.number, s}, true
		}
	}
	switch err := t.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		t.err = lineError{errors.New("the line is over 4 MB long, so this is no list of jobs"), t.number + 1}
	case errors.Is(err, io.ErrUnexpectedEOF):
		t.err = fmt.Errorf("its gzip data is cut off at line %d; copy the file again", t.number)
	case errors.Is(err, text.ErrTooLarge):
		t.err = err
	case err != nil:
		t.err = fmt.Errorf("reading past line %d: %w", t.number, err)
	}
	return line{}, false
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func startsWithDigit(s string) bool { return s != "" && isDigit(rune(s[0])) }
