package boot

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// listenForSteps makes a pipe at path. Each line written to it ends the last
// step and, unless it is blank, starts one of that name. A pipe lets this program
// take the timestamps, and works alike with > and >>.
func listenForSteps(path string) (finish func() []lifecycle.Step, err error) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path), syscall.Mkfifo(path, 0o600)); err != nil {
		return nil, err
	}
	// Open for writing too, so that it doesn't end between one writer and the next.
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	// A daemon may keep the pipe open, so the end is a line that no script would write.
	lastLine, read := rand.Text(), make(chan []lifecycle.Step)
	go func() { read <- readSteps(pipe, lastLine) }()
	return func() []lifecycle.Step {
		defer pipe.Close()
		_ = os.Remove(path) // A later writer would wait for ever for a reader.
		if _, err := io.WriteString(pipe, "\n"+lastLine+"\n"); err != nil {
			_ = pipe.Close()
		}
		return <-read
	}, nil
}

func readSteps(pipe io.Reader, lastLine string) (steps []lifecycle.Step) {
	lines, open := bufio.NewReader(pipe), false
	for {
		name, err := readName(lines)
		now := stamp(time.Now())
		if open {
			step := &steps[len(steps)-1]
			step.Seconds = max(0, now.Sub(step.StartedAt).Seconds())
		}
		if err != nil || name == lastLine {
			return steps
		}
		open = name != "" && len(steps) < store.MaxSteps
		if open {
			steps = append(steps, lifecycle.Step{Name: name, StartedAt: now})
		}
	}
}

// readName keeps the start of a line, however long that is.
func readName(lines *bufio.Reader) (string, error) {
	start, more, err := lines.ReadLine()
	name := store.TidyName(string(start))
	for more && err == nil {
		_, more, err = lines.ReadLine()
	}
	return name, err
}
