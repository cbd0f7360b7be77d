package text_test

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nodewake/nodewake/internal/text"
)

func TestInputPastItsLimitIsRefused(t *testing.T) {
	full := strings.Repeat("x", 1536)
	if err := iotest.TestReader(text.Limit(strings.NewReader(full), 1536, "split it"), []byte(full)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	over := text.Limit(strings.NewReader(full+"y"), 1536, "split it")
	got, err := io.ReadAll(over)
	if string(got) != full || !errors.Is(err, text.ErrTooLarge) || err.Error() != "it is over the limit of 1.5 KiB of text; split it" {
		t.Errorf("past the limit: got %d bytes and %v", len(got), err)
	}
	if n, err := over.Read(make([]byte, 1)); n != 0 || !errors.Is(err, text.ErrTooLarge) {
		t.Errorf("a further read gave %d bytes and %v", n, err)
	}
}

// readCounter counts the reads that a decoder makes.
type readCounter struct {
	io.Reader
	reads int
}

func (c *readCounter) Read(p []byte) (int, error) {
	c.reads++
	return c.Reader.Read(p)
}

func TestEndlessWhiteSpaceIsRefusedInFewReads(t *testing.T) {
	limit := text.LimitValues(iotest.OneByteReader(strings.NewReader(strings.Repeat(" ", 1<<17))), 1<<16, "export it again")
	counter := &readCounter{Reader: limit}
	decoder := json.NewDecoder(counter)
	more := decoder.More()
	limit.Next()
	if _, err := decoder.Token(); more || !errors.Is(err, text.ErrTooLarge) || counter.reads > 20 {
		t.Errorf("got %v after %d reads", err, counter.reads)
	}
}
