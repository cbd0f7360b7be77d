package jobhistory

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// cut splits a line into one cell for each column. It reuses the memory of cells.
func (l layout) cut(cells []string, text string) ([]string, error) {
	want := len(l.fields)
	if l.delimiter == "" {
		return l.cutAligned(cells, text)
	}
	cells, _ = splitCells(cells, text, l.delimiter)
	if l.closed && len(cells) > want && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) <= want {
		// Spreadsheets leave out the empty cells that end a row.
		return append(cells, make([]string, want-len(cells))...), nil
	}
	if joined, ok := l.rejoin(cells, l.delimiter); ok {
		return joined, nil
	}
	if strings.TrimSpace(strings.Join(cells[want:], "")) == "" {
		return cells[:want], nil
	}
	return cells, fmt.Errorf("it has %d cells for %d columns", len(cells), want)
}

// splitCells honours CSV quotes that enclose a whole cell. encoding/csv won't do, as sacct quotes nothing and
// may have a delimiter of several characters. open says that a quoted cell may continue on the next line.
func splitCells(cells []string, text, delimiter string) (_ []string, open bool) {
	cells = cells[:0]
	for more := true; more; {
		var cell string
		if quoted := strings.TrimLeft(text, " "); strings.HasPrefix(quoted, `"`) {
			inner, rest, closed := unquote(quoted[1:])
			open = open || !closed
			rest = strings.TrimLeft(rest, " ")
			if closed && (rest == "" || strings.HasPrefix(rest, delimiter)) {
				cells = append(cells, inner)
				text, more = strings.CutPrefix(rest, delimiter)
				continue
			}
		}
		cell, text, more = strings.Cut(text, delimiter)
		cells = append(cells, cell)
	}
	return cells, open
}

func unquote(text string) (inner, rest string, closed bool) {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i:], `""`) {
			return strings.ReplaceAll(text[:i], `""`, `"`), text[i+1:], true
		}
		i++
	}
	return "", "", false
}

// cutAligned splits a line whose columns are aligned with spaces, as sacct prints without -P.
func (l layout) cutAligned(cells []string, text string) ([]string, error) {
	if !l.ruled && !l.aligned(text) {
		cells = slices.AppendSeq(cells[:0], strings.FieldsSeq(text))
		if len(cells) == len(l.fields) {
			return cells, nil
		}
	}
	if l.ruled && !l.aligned(text) {
		l.ends = l.endsAfterOverflow(text)
	}
	if l.ends != nil && !l.aligned(text) {
		// sacct pads by bytes, and editors by characters.
		text = strings.Map(func(r rune) rune { return min(r, utf8.RuneSelf-1) }, text)
	}
	if !l.aligned(text) {
		words := strings.Fields(text)
		if l.fields[0] == jobID && isStepID(words[0]) {
			return append(words[:1], make([]string, len(l.fields)-1)...), nil // Its other cells don't matter.
		}
		if joined, ok := l.rejoin(words, " "); ok {
			return joined, nil
		}
		return words, fmt.Errorf("its %d words don't line up with the %d columns; export it with sacct -P", len(words), len(l.fields))
	}
	cells, from := cells[:0], 0
	for i, to := range l.ends {
		if i == len(l.ends)-1 {
			to = len(text)
		}
		cells, from = append(cells, text[min(from, len(text)):min(to, len(text))]), to
	}
	return cells, nil
}

// endsAfterOverflow allows for sacct's numbers and lengths of time, which it never cuts. One that is too wide for its
// column, such as ten days under Elapsed, pushes the rest of the line to the right.
func (l layout) endsAfterOverflow(text string) []int {
	ends, from, shift := slices.Clone(l.ends), 0, 0
	for i := range ends {
		to := ends[i] + shift
		if to < len(text) && text[to] != ' ' {
			word, _, _ := strings.Cut(text[from:], " ")
			if from+len(word) <= to || strings.Trim(word, "0123456789-:") != "" {
				return l.ends
			}
			to = from + len(word)
		}
		ends[i], from, shift = to, to+1, to-ends[i]
	}
	return ends
}

func (l layout) aligned(text string) bool {
	return l.ends != nil && !slices.ContainsFunc(l.ends[:len(l.ends)-1], func(end int) bool { return end < len(text) && text[end] != ' ' })
}

// rejoin repairs cells that contained the delimiter, as job names, constraints and TRES can. It searches for a
// grouping of the parts in which every cell is plausible for its column.
func (l layout) rejoin(parts []string, delimiter string) ([]string, bool) {
	const mostSurplus = 200
	surplus := len(parts) - len(l.fields)
	if surplus < 0 || surplus > mostSurplus {
		return nil, false
	}
	cells, failed := make([]string, len(l.fields)), map[[2]int]bool{}
	var place func(column, spare int) bool
	place = func(column, spare int) bool {
		if column == len(l.fields) || failed[[2]int{column, spare}] {
			return column == len(l.fields) && spare == 0
		}
		from, f := column+surplus-spare, l.fields[column]
		for n := range spare + 1 {
			if f == jobName || f == reqTRES || f == allocTRES {
				n = spare - n // These columns most often contain the delimiter, so try the longest first.
			}
			if own := parts[from : from+n+1]; l.plausible(column, own, delimiter) && place(column+1, spare-n) {
				cells[column] = strings.Join(own, delimiter)
				return true
			}
		}
		failed[[2]int{column, spare}] = true
		return false
	}
	return cells, place(0, surplus)
}

// plausible says whether the parts, joined by the delimiter, could be one cell of the column.
func (l layout) plausible(column int, parts []string, delimiter string) bool {
	if len(parts) == 1 {
		return l.fields[column].plausibleValue(parts[0])
	}
	switch l.fields[column] {
	case jobName, submitLine:
		return true
	case dependency:
		return delimiter == "," && !slices.Contains(parts, "")
	case constraint:
		return !slices.Contains(parts, "")
	case other:
		freeText := []string{"comment", "admincomment", "systemcomment", "workdir", "nodelist", "extra", "flags"}
		return slices.Contains(freeText, strings.Map(lettersAndDigits, l.names[column]))
	case partition, gres:
		return delimiter == "," && !slices.Contains(parts, "")
	case reqTRES, allocTRES:
		return delimiter == "," && distinctPairs(parts)
	case state:
		return len(parts) == 3 && parts[1] == "by" // CANCELLED by 1000
	case submit, eligible, start, end:
		return delimiter == " " && len(parts) == 2 && strings.Contains(parts[1], ":")
	default:
		return false
	}
}

func (f field) plausibleValue(cell string) bool {
	cell = strings.TrimSpace(cell)
	switch f {
	case jobName, constraint, other, partition, gres, cluster, user, timeLimit, dependency, submitLine, exclusive:
		return true
	case reqTRES, allocTRES:
		return cell == "" || strings.Contains(cell, "=")
	case state:
		return !startsWithDigit(cell)
	case submit, eligible, start, end:
		return unknown(cell) || strings.ContainsFunc(cell, isDigit)
	default:
		return unknown(cell) || startsWithDigit(cell)
	}
}

func distinctPairs(parts []string) bool {
	var keys []string
	for _, part := range parts {
		key, _, ok := strings.Cut(part, "=")
		if !ok || slices.Contains(keys, key) {
			return false
		}
		keys = append(keys, key)
	}
	return true
}
