package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

// progress says how far a long read or replay has come. A short one shows none.
type progress struct {
	out io.Writer
	// A terminal has one line that is rewritten. Other output gets a new line now and then.
	terminal, shown bool
	next            time.Time
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: isTerminal(out), next: time.Now().Add(time.Second)}
}

func (p *progress) show(what string, done, all int) {
	if p.isDue() {
		p.print(fmt.Sprintf("Replayed %d of %d %s", done, all, what))
	}
}

func (p *progress) isDue() bool { return !time.Now().Before(p.next) }

func (p *progress) print(line string) {
	format, pause := "%s\n", 5*time.Second
	if p.terminal {
		format, pause = "\r\x1b[K%s", 200*time.Millisecond
	}
	fmt.Fprintf(p.out, format, line)
	p.shown, p.next = true, time.Now().Add(pause)
}

func (p *progress) end() {
	if p.terminal && p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// reading returns r as a reader that shows how much of it has been read, and that fails once ctx is done.
func (p *progress) reading(ctx context.Context, name string, r io.Reader) io.Reader {
	// A whole path could wrap on a terminal, and only the last row would be rewritten.
	watched := &watchedReader{ctx: ctx, r: r, progress: p, of: text.Printable(filepath.Base(name))}
	if file, isFile := r.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			watched.of = text.Bytes(info.Size()) + " from " + watched.of
		}
	}
	return watched
}

type watchedReader struct {
	ctx      context.Context
	r        io.Reader
	progress *progress
	// of is the input's name, after its size if that is known.
	of   string
	done int64
}

func (w *watchedReader) Read(p []byte) (int, error) {
	// A small input is slow only when it is typed, or waits for another program.
	const small = 256 << 10
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.r.Read(p)
	w.done += int64(n)
	if w.done > small && w.progress.isDue() {
		w.progress.print(fmt.Sprintf("Read %s of %s", text.Bytes(w.done), w.of))
	}
	return n, err
}

// ReadAt lets a reader look ahead in a file. That is no progress.
func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	file, isFile := w.r.(io.ReaderAt)
	if !isFile {
		return 0, errors.ErrUnsupported
	}
	return file.ReadAt(p, offset)
}
