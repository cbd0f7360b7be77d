package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// WriteJSON prints a result.
func WriteJSON[T any](w io.Writer, result T) error {
	enc := NewJSONEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(result)
}

// NewJSONEncoder also escapes the control characters that JSON lets stand: DEL, and
// the C1 set, which some terminals obey.
func NewJSONEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(escaper{w})
	enc.SetEscapeHTML(false)
	return enc
}

// escaper relies on the encoder writing each value whole.
type escaper struct{ io.Writer }

func (e escaper) Write(p []byte) (int, error) {
	const del, lastC1, leadOfC1 = 0x7f, 0x9f, 0xc2
	out := p
	if bytes.IndexByte(p, del) >= 0 || bytes.IndexByte(p, leadOfC1) >= 0 {
		out = make([]byte, 0, len(p))
		for _, r := range string(p) {
			if r >= del && r <= lastC1 {
				out = fmt.Appendf(out, `\u%04x`, r)
			} else {
				out = utf8.AppendRune(out, r)
			}
		}
	}
	if _, err := e.Writer.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}
