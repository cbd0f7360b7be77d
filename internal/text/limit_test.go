package text_test

import (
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
