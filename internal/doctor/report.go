package doctor

import (
	"fmt"
	"io"
	"strings"
	"unicode"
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
	var text strings.Builder
	for _, f := range r.Findings {
		status := string(f.Status)
		if f.Status == Failed {
			status = strings.ToUpper(status)
		}
		fmt.Fprintf(&text, "%-8s %-12s %s\n", plain(status), plain(f.Check), plain(f.Message))
		if f.Fix != "" {
			fmt.Fprintf(&text, "%21s Fix: %s\n", "", plain(f.Fix))
		}
	}
	fmt.Fprintf(&text, "\nfailed: %d, warnings: %d, skipped: %d, ok: %d\n", r.Count(Failed), r.Count(Warned), r.Count(Skipped), r.Count(Passed))
	_, err := io.WriteString(w, text.String())
	return err
}

// plain keeps what a node or a policy says from steering the terminal.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
