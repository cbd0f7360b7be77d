package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// layout is how a table's lines are cut into cells.
type layout struct {
	columns
	// delimiter is empty where spaces align the cells.
	delimiter string
	// ends has the place at which each aligned cell ends, if that is known.
	ends []int
	// ruled says that ends come from sacct's dashes, and so hold for every line.
	ruled bool
	// closed says that a delimiter ends each line, as with sacct -p.
	closed bool
}

// findLayout takes the lines above the first row off the sample.
func findLayout(t *text, opts Options) (layout, error) {
	if len(t.sample) == 0 {
		return layout{}, errors.New("it is empty; " + howToExport)
	}
	l, at, found := findHeader(t.sample, opts.Delimiter)
	switch {
	case found:
		line := t.sample[at].number
		t.sample = t.sample[at+1:]
		l.measure(t.sample)
		if len(opts.Columns) > 0 {
			if len(opts.Columns) != len(l.names) {
				return l, lineError{miscount(len(l.names), opts), line}
			}
			l.columns = columnsNamed(opts.Columns)
		}
		if err := l.check(); err != nil {
			return l, lineError{err, line}
		}
		return l, nil
	case len(opts.Columns) == 0:
		return l, lineError{errNoHeader(), t.sample[0].number}
	}
	return namedLayout(t, opts)
}

func miscount(cells int, opts Options) error {
	return fmt.Errorf("the lines have %d cells, but --columns names %d; name every column in order, even those that don't matter, "+
		"and give --delimiter if it is an unusual one", cells, len(opts.Columns))
}

// findHeader prefers a line that has all that is needed, since a title may happen to hold some names.
func findHeader(sample []line, delimiter string) (best layout, at int, found bool) {
	for i, l := range sample[:min(len(sample), 50)] {
		header, ok := asHeader(l.text, delimiter)
		if ok && (!found || best.check() != nil && header.check() == nil || header.known() > best.known() && i == at+1) {
			best, at, found = header, i, true
		}
	}
	return best, at, found
}

func asHeader(text, delimiter string) (best layout, ok bool) {
	text = strings.TrimLeft(text, "# ")
	delimiters := []string{"|", "\t", ";", ",", firstGap(text), ""}
	if delimiter != "" {
		delimiters = []string{delimiter}
	}
	for _, d := range delimiters {
		l := layout{delimiter: d, closed: d != "" && strings.HasSuffix(strings.TrimRight(text, " "), d)}
		names := strings.Fields(text)
		if d != "" {
			names, _ = splitCells(nil, text, d)
		}
		if l.closed {
			names = names[:len(names)-1]
		}
		l.columns = columnsNamed(names)
		// Prose has words such as "job" and "start" too, but few of them.
		prose := d == "" && l.known()*3 < len(names)
		if l.known() > best.known() && !prose && !slices.ContainsFunc(l.names, startsWithDigit) {
			best = l
		}
	}
	return best, best.known() >= 2
}

// firstGap is what follows the first word, which finds any of sacct's --delimiter.
func firstGap(text string) string {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	rest := strings.TrimLeftFunc(text, inWord)
	return strings.TrimSpace(rest[:max(0, strings.IndexFunc(rest, inWord))])
}

// namedLayout is for a file with no header. Its delimiter is the one that gives most lines the right number of cells.
func namedLayout(t *text, opts Options) (layout, error) {
	l := layout{columns: columnsNamed(opts.Columns), delimiter: opts.Delimiter}
	if err := l.check(); err != nil {
		return l, fmt.Errorf("--columns: %w", err)
	}
	want := len(l.fields)
	if l.delimiter == "" {
		distance := func(d string) int {
			cells := usualCells(t.sample, d)
			if cells == 1 {
				return 1 << 20
			}
			return max(cells-want-1, want-cells, 0)
		}
		if d := slices.MinFunc([]string{"|", "\t", ";", ","}, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) }); distance(d) < 1<<20 &&
			(d != "," || distance(d) == 0 || !slices.ContainsFunc(t.sample, func(l line) bool { return strings.Contains(l.text, "  ") })) {
			l.delimiter = d
		}
	}
	cells := func(text string) int {
		if l.delimiter == "" {
			return len(strings.Fields(text))
		}
		return strings.Count(text, l.delimiter) + 1
	}
	first := slices.IndexFunc(t.sample, func(line line) bool { return cells(line.text) > want/2 && strings.ContainsFunc(line.text, isDigit) })
	t.sample = t.sample[max(first, 0):]
	if l.measure(t.sample); l.delimiter == "" {
		return l, nil
	}
	got := usualCells(t.sample, l.delimiter)
	ended := count(t.sample, func(line line) bool { return strings.HasSuffix(strings.TrimRight(line.text, " "), l.delimiter) })
	l.closed = got > want && ended*2 > len(t.sample)
	if l.closed {
		got--
	}
	// Unquoted TRES have commas of their own.
	if got < want || got > want && !slices.ContainsFunc(t.sample, l.fits) && (l.delimiter != "," || !l.has(reqTRES, allocTRES)) {
		return l, lineError{miscount(got, opts), t.sample[0].number}
	}
	return l, nil
}

func (l layout) fits(line line) bool {
	cells, _ := splitCells(nil, line.text, l.delimiter)
	return len(cells) == len(l.fields) || l.closed && len(cells) == len(l.fields)+1
}

// usualCells is the median number of cells in a line.
func usualCells(sample []line, delimiter string) int {
	counts := make([]int, len(sample))
	for i, l := range sample {
		cells, _ := splitCells(nil, l.text, delimiter)
		counts[i] = len(cells)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

func count(lines []line, is func(line) bool) (n int) {
	for _, l := range lines {
		if is(l) {
			n++
		}
	}
	return n
}

// measure finds where aligned cells end: by sacct's dashes, or else by the gaps that all rows have.
func (l *layout) measure(rows []line) {
	if l.delimiter != "" || len(rows) == 0 {
		return
	}
	if l.ruled = strings.Trim(rows[0].text, "- ") == ""; l.ruled {
		rows = rows[:1]
	}
	var used []bool
	for _, row := range rows {
		used = append(used, make([]bool, max(0, len(row.text)+1-len(used)))...)
		for i := range len(row.text) {
			used[i] = used[i] || row.text[i] != ' '
		}
	}
	for i := 1; i < len(used); i++ {
		if used[i-1] && !used[i] {
			l.ends = append(l.ends, i)
		}
	}
	if len(l.ends) != len(l.fields) {
		l.ends, l.ruled = nil, false
	}
}
