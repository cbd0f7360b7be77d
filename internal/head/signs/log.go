package signs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
)

const (
	// mostRead is how much of the log one look reads. It skips a log that has grown by more.
	mostRead = 1 << 20
	// anyLine is what lines that weren't read may have told of.
	anyLine = Nodes | Registration
)

// logTail follows SlurmctldLogFile, by name, through rotation and truncation.
type logTail struct {
	path string
	file fs.FileInfo
	// offset is the start of the first line that hasn't been read whole.
	offset int64
}

func (t *logTail) look(path string) (changes Changes, readable bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	switch {
	case path != t.path:
		t.offset = info.Size()
	case !os.SameFile(t.file, info), info.Size() < t.offset:
		t.offset, changes = 0, anyLine // The old file's last lines are lost.
	}
	t.path, t.file = path, info
	switch grown := info.Size() - t.offset; {
	case grown == 0:
		return changes, true
	case grown > mostRead:
		t.offset = info.Size()
		return anyLine, true
	}
	lines, err := t.readLines(info.Size())
	return changes | changesIn(lines), err == nil
}

func (t *logTail) readLines(end int64) ([]byte, error) {
	file, err := os.Open(t.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, end-t.offset)
	n, err := file.ReadAt(data, t.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	lines := data[:bytes.LastIndexByte(data[:n], '\n')+1]
	t.offset += int64(len(lines))
	return lines, nil
}

// changesIn knows the lines of changes that slurmctld saves late, or never. Slurm 22.05 to 26.05 word them alike.
func changesIn(lines []byte) (changes Changes) {
	for phrase, change := range map[string]Changes{
		" now responding":               Registration,
		" not responding, setting DOWN": Nodes,
		" unexpectedly rebooted":        Nodes,
		"Setting node ":                 Nodes,
		"drain_nodes: node ":            Nodes,
		"update_node: node ":            Nodes,
		"Running as primary controller": Settings,
	} {
		if bytes.Contains(lines, []byte(phrase)) {
			changes |= change
		}
	}
	return changes
}
