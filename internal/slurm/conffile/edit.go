package conffile

import (
	"slices"
	"strings"
)

// Edit replaces the bytes of a file from Start to End.
type Edit struct {
	Start, End int
	Text       string
}

// Set returns the edit that gives a key a value on this line. The line must have a pair.
func (l Line) Set(key, value string) Edit {
	for _, p := range slices.Backward(l.Pairs) {
		if p.Is(key) {
			return Edit{p.ValueStart, p.End, Quote(value)}
		}
	}
	end := l.Pairs[len(l.Pairs)-1].End
	return Edit{end, end, " " + key + "=" + Quote(value)}
}

// Apply makes edits that are in the file's order and don't overlap.
func Apply(text []byte, edits []Edit) (out []byte) {
	copied := 0
	for _, e := range edits {
		out = append(append(out, text[copied:e.Start]...), e.Text...)
		copied = e.End
	}
	return append(out, text[copied:]...)
}

// Quote writes a value so that Slurm reads it back unchanged.
func Quote(value string) string {
	value = strings.NewReplacer(`\`, `\\`, "#", `\#`).Replace(value)
	if value == "" || strings.ContainsAny(value, blanks) {
		return `"` + value + `"`
	}
	return value
}
