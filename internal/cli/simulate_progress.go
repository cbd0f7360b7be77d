package cli

import (
	"fmt"
	"io"
	"time"
)

// progress says how far a long replay has come. A short one shows none.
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
