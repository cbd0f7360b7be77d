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
	// err is kept, because a JSON decoder's More drops errors.
	err error
}

// LimitValues fails a read once more than the given number of bytes have passed since Next was called. The error
// matches ErrTooLarge, states the limit and ends with fix.
func LimitValues(r io.Reader, most int64, fix string) *ValueLimit {
	return &ValueLimit{r: r, most: most, fix: fix}
}

// Next begins another value.
func (v *ValueLimit) Next() { v.read = 0 }

// Read fills p if it can. A JSON decoder scans a run of white space from its start after every read, so short reads
// would take quadratic time.
func (v *ValueLimit) Read(p []byte) (n int, _ error) {
	if v.err == nil && v.read > v.most {
		v.err = fmt.Errorf("%w of %s for one value; %s", ErrTooLarge, Bytes(v.most), v.fix)
	}
	for v.err == nil && n < len(p) && v.read <= v.most {
		var more int
		more, v.err = v.r.Read(p[n:])
		n, v.read = n+more, v.read+int64(more)
	}
	return n, v.err
}
