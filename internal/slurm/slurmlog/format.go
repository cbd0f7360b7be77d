package slurmlog

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/nodewake/nodewake/internal/text"
)

const (
	bufferSize = 64 << 10
	// longestRecord has room for a list of all the nodes that Slurm allows, and for a page of CloudWatch's events.
	longestRecord = 4 << 20
	exportAgain   = "export the log again, or use slurmctld.log itself"
)

// record is a line of a plain log, or a message in a log service's export.
type record struct {
	// text is valid until the next record is read. A message may have several lines.
	text []byte
	// number is the line in the file, or in JSON the place among the messages.
	number int
	// unended says that no newline followed, so that the last word may be cut short.
	unended bool
	// exported says that the record came from a log service, which doesn't keep the order of the lines.
	exported bool
	// sent is the log service's time for the message, as the export writes it. It may be empty.
	sent string
}

// records is a source in any of the formats. After the last record the error is io.EOF.
type records interface {
	next(*record) error
}

// unpacked is a source as text.
type unpacked struct {
	*bufio.Reader
	// head is the first few kilobytes, which show the format.
	head []byte
}

func unpack(r io.Reader, most limits) (unpacked, error) {
	decoded, err := text.NewReader(r)
	if err != nil {
		return unpacked{}, err
	}
	in := bufio.NewReaderSize(text.Limit(decoded, most.bytes, readInParts), bufferSize)
	head, err := in.Peek(4096)
	if err != nil && !errors.Is(err, io.EOF) && !isCutOff(err) { // The next read gets those two again.
		return unpacked{}, explainGzip(err)
	}
	for magic, tool := range map[string]string{"\xfd7zXZ": "xzcat", "\x28\xb5\x2f\xfd": "zstdcat", "BZh": "bzcat", "PK\x03\x04": "funzip"} {
		if hasPrefix(head, magic) {
			return unpacked{}, fmt.Errorf("only gzip is unpacked; pipe this file through `%s` and read standard input", tool)
		}
	}
	return unpacked{in, bytes.Clone(head)}, nil
}

func explainGzip(err error) error {
	var corrupt flate.CorruptInputError
	if errors.As(err, &corrupt) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return fmt.Errorf("its gzip data is damaged (%w); copy the file again", err)
	}
	return err
}

// records picks the reader for a source that is no archive.
func (u unpacked) records(most limits) records {
	if isJSON(u.head) {
		return newJSONReader(u.Reader)
	}
	usesCR := contains(u.head, "\r") && !contains(bytes.TrimSpace(u.head), "\n") && text.CheckNUL(u.head) == nil
	if usesCR {
		u.Reader, u.head = bufio.NewReaderSize(transform.NewReader(u.Reader, runes.Map(crToLF)), bufferSize), bytes.Map(crToLF, u.head)
	}
	if layout, isCSV := findCSVLayout(u.head); isCSV {
		return newCSVReader(u.Reader, layout)
	}
	return &lineReader{in: u.Reader, longestHole: most.hole}
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}
