package text

import (
	"errors"
	"fmt"
	"io"
)

// ErrTooLarge matches the errors of Limit, LimitValues and OverLimit.
var ErrTooLarge = errors.New("it is over the limit")

// OverLimit is the error for an input that has too many of something. It states the limit and ends with fix.
func OverLimit(most int, what, fix string) error {
	return fmt.Errorf("%w of %s %s; %s", ErrTooLarge, withCommas(most), what, fix)
}

func withCommas(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

// Limit passes on at most the given number of bytes. If r has more, the read fails with an error that states the
// limit and ends with fix. Put it around NewReader, so that it counts a gzipped file's unpacked bytes.
func Limit(r io.Reader, most int64, fix string) io.Reader {
	return &limited{r: r, left: most, tooLarge: fmt.Errorf("%w of %s of text; %s", ErrTooLarge, Bytes(most), fix)}
}

type limited struct {
	r        io.Reader
	left     int64
	tooLarge error
}

func (l *limited) Read(p []byte) (int, error) {
	if l.left < 0 {
		return 0, l.tooLarge
	}
	// One more byte tells an input that is too large from one of exactly the limit.
	n, err := l.r.Read(p[:min(int64(len(p)), l.left+1)])
	l.left -= int64(n)
	if l.left < 0 {
		return n - 1, l.tooLarge
	}
	return n, err
}
