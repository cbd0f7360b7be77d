package boot

import (
	"io"
	"os"
	"strings"
)

// tailBytes keeps a report within a few of DynamoDB's write units.
const tailBytes = 3 << 10

// LogFile collects a boot's output. The set-up script writes to the file
// itself: a pipe would stay open in the daemons that it leaves, and then break.
type LogFile struct {
	*os.File
	// start is where this boot's part begins.
	start int64
}

// OpenLog starts this boot's part of a log.
func OpenLog(path string) (*LogFile, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	start, err := file.Seek(0, io.SeekEnd)
	return &LogFile{file, start}, err
}

// Tail is the end of this boot's part.
func (f *LogFile) Tail() string {
	info, err := f.Stat()
	if err != nil {
		return err.Error()
	}
	from := max(f.start, info.Size()-tailBytes)
	data := make([]byte, tailBytes)
	n, _ := f.ReadAt(data, from) // Reading short is an error to ReadAt.
	text := strings.ToValidUTF8(string(data[:n]), "?")
	if _, whole, _ := strings.Cut(text, "\n"); from > f.start && whole != "" {
		return whole
	}
	return text
}
