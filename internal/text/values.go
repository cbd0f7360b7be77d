package text

import (
	"fmt"
	"io"
)

// ValueLimit bounds the memory of a streaming decoder, such as encoding/json's or encoding/csv's, which holds a
// whole value however long it is.
type ValueLimit struct {
	r          io.Reader
	most, read int64
	fix        string
}

// LimitValues fails a read once more than the given number of bytes have passed since Next was called. The error
// matches ErrTooLarge, states the limit and ends with fix.
func LimitValues(r io.Reader, most int64, fix string) *ValueLimit {
	return &ValueLimit{r: r, most: most, fix: fix}
}

// Next begins another value.
func (v *ValueLimit) Next() { v.read = 0 }

func (v *ValueLimit) Read(p []byte) (int, error) {
	if v.read > v.most {
		return 0, fmt.Errorf("%w of %s for one value; %s", ErrTooLarge, Bytes(v.most), v.fix)
	}
	n, err := v.r.Read(p)
	v.read += int64(n)
	return n, err
}
