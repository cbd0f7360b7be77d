package cli

import (
	"io"
	"text/tabwriter"
)

// newTable aligns tab-separated cells. The caller flushes it.
func newTable(w io.Writer) *tabwriter.Writer {
	return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
}
