package text_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/text"
)

func TestBytesBecomeText(t *testing.T) {
	for name, c := range map[string]struct {
		saved, want string
		err         error
	}{
		"empty":             {"", "", nil},
		"UTF-8":             {"aé", "aé", nil},
		"UTF-8 with a mark": {"\ufeffaé", "aé", nil},
		"Latin-1":           {"a\xe9", "a\xe9", nil},
		"UTF-16LE":          {"\xff\xfea\x00\xe9\x00", "aé", nil},
		"UTF-16BE":          {"\xfe\xff\x00a\x00\xe9", "aé", nil},
		"UTF-16LE, no mark": {"a\x00b\x00", "a\x00b\x00", text.ErrNotText},
		"UTF-16BE, no mark": {"\x00a\x00b", "\x00a\x00b", text.ErrNotText},
	} {
		whole, err := text.Decode([]byte(c.saved))
		if whole != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: Decode gave %q and %v, want %q and %v", name, whole, err, c.want, c.err)
		}
		r, err := text.NewReader(strings.NewReader(c.saved))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		streamed, err := io.ReadAll(r)
		if string(streamed) != c.want || err != nil {
			t.Errorf("%s: NewReader gave %q and %v, want %q", name, streamed, err, c.want)
		}
	}
}
