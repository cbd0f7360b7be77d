package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotText is the error for decoded text that contains NUL bytes.
var ErrNotText = errors.New("this is not a text file, or it is UTF-16 without a byte order mark (it contains NUL bytes); save it as UTF-8")

// NewReader gives r as UTF-8 with no byte order mark, and unpacks it if it is gzipped. The mark says whether r
// is UTF-16. All other input passes unchanged, invalid UTF-8 included, because
// validating it would slow down large logs. The caller applies CheckNUL.
func NewReader(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" { // The next read gets the same error.
		return transform.NewReader(buffered, newDecoder()), nil
	}
	unzipped, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("its gzip header is damaged (%w); copy the file again", err)
	}
	return transform.NewReader(unzipped, newDecoder()), nil
}

// Decode is NewReader and CheckNUL for a whole file, which can't be gzipped.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(newDecoder(), data)
	if err != nil {
		return "", err
	}
	return string(decoded), CheckNUL(decoded)
}

// Tidy gives decoded text LF line ends. It also undoes what copying leaves: text pasted from a web page
// or a mail is often indented with no-break spaces, and files joined with cat keep their byte order marks.
func Tidy(decoded string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "").Replace(decoded)
}

// CheckNUL returns ErrNotText if decoded text contains a NUL byte.
func CheckNUL(decoded []byte) error {
	if bytes.IndexByte(decoded, 0) >= 0 {
		return ErrNotText
	}
	return nil
}

func newDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }
