package text

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Table aligns rows of cells.
type Table struct {
	// Right lists the columns of figures.
	Right  []int
	Indent string
	rows   [][]string
}

// Columns lists n columns, starting at first.
func Columns(first, n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = first + i
	}
	return columns
}

// Add appends a row.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = Printable(cell)
	}
	t.rows = append(t.rows, row)
}

func (t *Table) String() string {
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var out strings.Builder
	for _, row := range t.rows {
		line := t.Indent
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell))
			if slices.Contains(t.Right, i) {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}
