package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// Report is the command's result.
type Report struct {
	// OK says that nothing failed.
	OK       bool      `json:"ok"`
	HeadNode bool      `json:"head_node"`
	Findings []Finding `json:"findings"`
}

// Count counts the findings of a status.
func (r Report) Count(status Status) (n int) {
	for _, f := range r.Findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

// WriteText prints a line for each finding, and one for its fix.
func (r Report) WriteText(w io.Writer) error {
	var out strings.Builder
	for _, f := range r.Findings {
		status := string(f.Status)
		if f.Status == Failed {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&out, "%-8s %-12s %s\n", text.OneLine(status), text.OneLine(f.Check), text.OneLine(f.Message))
		if f.Fix != "" {
			fmt.Fprintf(&out, "%21s Fix: %s\n", "", text.OneLine(f.Fix))
		}
	}
	fmt.Fprintf(&out, "\nfailed: %d, warnings: %d, skipped: %d, ok: %d\n", r.Count(Failed), r.Count(Warned), r.Count(Skipped), r.Count(Passed))
	_, err := io.WriteString(w, out.String())
	return err
}
