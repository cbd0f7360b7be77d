package jobhistory

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// cut gives a line's cells, one for each column. It reuses the room in cells.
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

// splitCells takes CSV's quotes where they enclose a whole cell. sacct quotes
// nothing and may have a delimiter of several characters, which rules out
// encoding/csv. open says that a quoted cell may go on in the next line.
func splitCells(cells []string, text, delimiter string) (_ []string, open bool) {
	cells = cells[:0]
	for more := true; more; {
		var cell string
		if quoted := strings.TrimLeft(text, " "); strings.HasPrefix(quoted, `"`) {
			inner, rest, closed := unquote(quoted[1:])
			open = open || !closed
			if rest = strings.TrimLeft(rest, " "); closed && (rest == "" || strings.HasPrefix(rest, delimiter)) {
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

func (l layout) cutAligned(cells []string, text string) ([]string, error) {
	if cells = cells[:0]; !l.ruled {
		if cells = slices.AppendSeq(cells, strings.FieldsSeq(text)); len(cells) == len(l.fields) && (l.ends == nil || !l.aligned(text)) {
			return cells, nil
		}
	}
	if l.ends != nil && !l.aligned(text) {
		// sacct pads by bytes, and editors by characters.
		text = strings.Map(func(r rune) rune { return min(r, utf8.RuneSelf-1) }, text)
	}
	if l.ends == nil || !l.aligned(text) {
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

func (l layout) aligned(text string) bool {
	return !slices.ContainsFunc(l.ends[:len(l.ends)-1], func(end int) bool { return end < len(text) && text[end] != ' ' })
}

// rejoin puts together the cells that held the delimiter themselves, as job
// names, constraints and TRES can. It finds the way in which every other cell
// looks like one of its column.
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
				n = spare - n // These are the likeliest to hold it.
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

func (l layout) plausible(column int, parts []string, delimiter string) bool {
	first, whole := strings.TrimSpace(parts[0]), len(parts) == 1
	switch l.fields[column] {
	case jobName:
		return true
	case constraint:
		return whole || !slices.Contains(parts, "")
	case other:
		return whole || slices.Contains([]string{"comment", "admincomment", "systemcomment", "submitline", "workdir", "nodelist", "extra", "flags"},
			strings.Map(lettersAndDigits, l.names[column]))
	case partition, gres:
		return whole || delimiter == "," && !slices.Contains(parts, "")
	case reqTRES, allocTRES:
		return whole && first == "" || (whole || delimiter == ",") && distinctPairs(parts)
	case state:
		return whole && !startsWithDigit(first) || len(parts) == 3 && parts[1] == "by"
	case cluster:
		return whole
	case submit, eligible, start, end:
		return whole && (unknown(first) || strings.ContainsFunc(first, isDigit)) || delimiter == " " && len(parts) == 2 && strings.Contains(parts[1], ":")
	default:
		return whole && (unknown(first) || startsWithDigit(first))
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
