package cli

import (
	"fmt"
	"io"
	"os"
	"time"
)

// progress says how far a long replay has come. A short one shows none.
type progress struct {
	out io.Writer
	// terminal has one line rewritten, where a log gets a new one now and then.
	terminal, shown bool
	next            time.Time
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, next: time.Now().Add(time.Second)}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		p.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return p
}

func (p *progress) tell(what string, done, all int) {
	if time.Now().Before(p.next) {
		return
	}
	format, pause := "Replayed %d of %d %s\n", 5*time.Second
	if p.terminal {
		format, pause = "\r\x1b[KReplayed %d of %d %s", 200*time.Millisecond
	}
	fmt.Fprintf(p.out, format, done, all, what)
	p.shown, p.next = true, time.Now().Add(pause)
}

func (p *progress) end() {
	if p.terminal && p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
