package jobhistory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

// layout is how a table's lines are cut into cells.
type layout struct {
	columns
	// delimiter is empty where spaces align the cells.
	delimiter string
	// ends has the offset at which each aligned cell ends, or is nil.
	ends []int
	// ruled says that ends come from sacct's line of dashes, and so apply to every line.
	ruled bool
	// closed says that a delimiter ends each line, as with sacct -p.
	closed bool
}

// findLayout detects the layout, and drops the lines above the first row from the sample.
func findLayout(t *lineReader, opts Options) (layout, error) {
	if len(t.sample) == 0 {
		return layout{}, errors.New("it is empty; " + howToExport)
	}
	l, at, found := findHeader(t.sample, opts.Delimiter)
	if !found {
		return namedLayout(t, opts)
	}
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
}

func miscount(cells int, opts Options) error {
	return fmt.Errorf("the lines have %d cells, but --columns names %d; name every column in order, even those that don't matter, "+
		"and give --delimiter if it is an unusual one", cells, len(opts.Columns))
}

// findHeader prefers a line that has all the needed columns, since a title may happen to contain some column names.
func findHeader(sample []line, delimiter string) (best layout, at int, found bool) {
	for i, l := range sample[:min(len(sample), 50)] {
		header, ok := asHeader(l.text, delimiter)
		firstComplete := best.check() != nil && header.check() == nil
		belowTitle := header.known() > best.known() && i == at+1
		if ok && (!found || firstComplete || belowTitle) {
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
		if slices.ContainsFunc(names, func(name string) bool { return startsWithDigit(strings.TrimSpace(name)) }) {
			continue // It is a row of data.
		}
		l.columns = columnsNamed(names)
		// Prose has words such as "job" and "start" too, but few of them.
		prose := d == "" && l.known()*3 < len(names)
		if l.known() > best.known() && !prose {
			best = l
		}
	}
	return best, best.known() >= 2
}

// firstGap returns the text between the first two words, which finds any value of sacct's --delimiter.
func firstGap(text string) string {
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
	rest := strings.TrimLeftFunc(text, inWord)
	return strings.TrimSpace(rest[:max(0, strings.IndexFunc(rest, inWord))])
}

// namedLayout is the layout of a file with no header, whose columns --columns has to name.
func namedLayout(t *lineReader, opts Options) (layout, error) {
	if len(opts.Columns) == 0 {
		return layout{}, lineError{errors.New("no line names the columns, as with sacct --noheader; " +
			"give their names in order, as you gave them to sacct: --columns JobID,Submit,Elapsed,NCPUS"), t.sample[0].number}
	}
	want := len(opts.Columns)
	l := layout{columns: columnsNamed(opts.Columns), delimiter: cmp.Or(opts.Delimiter, findDelimiter(t.sample, want))}
	if err := l.check(); err != nil {
		return l, fmt.Errorf("--columns: %w", err)
	}
	t.sample = t.sample[max(slices.IndexFunc(t.sample, l.looksLikeRow), 0):]
	l.measure(t.sample)
	if l.delimiter == "" {
		return l, nil
	}
	got := usualCells(t.sample, l.delimiter)
	ended := count(t.sample, func(line line) bool { return strings.HasSuffix(strings.TrimRight(line.text, " "), l.delimiter) })
	l.closed = got > want && ended*2 > len(t.sample)
	if l.closed {
		got--
	}
	commasInTRES := l.delimiter == "," && l.has(reqTRES, allocTRES)
	tooMany := got > want && !commasInTRES && !slices.ContainsFunc(t.sample, l.fits)
	if got < want || tooMany {
		return l, lineError{miscount(got, opts), t.sample[0].number}
	}
	return l, nil
}

// findDelimiter picks the one that comes nearest to the wanted number of cells, or "" for aligned columns.
func findDelimiter(sample []line, want int) (best string) {
	least := math.MaxInt
	for _, d := range []string{"|", "\t", ";", ","} {
		cells := usualCells(sample, d)
		if distance := max(cells-want-1, want-cells, 0); cells > 1 && distance < least {
			best, least = d, distance
		}
	}
	padded := slices.ContainsFunc(sample, func(l line) bool { return strings.Contains(l.text, "  ") })
	if best == "," && least > 0 && padded {
		return "" // The commas are those of TRES, in aligned columns.
	}
	return best
}

func (l layout) looksLikeRow(line line) bool {
	cells := len(strings.Fields(line.text))
	if l.delimiter != "" {
		cells = strings.Count(line.text, l.delimiter) + 1
	}
	return cells > len(l.fields)/2 && strings.ContainsFunc(line.text, isDigit)
}

func (l layout) fits(line line) bool {
	cells, _ := splitCells(nil, line.text, l.delimiter)
	return len(cells) == len(l.fields) || (l.closed && len(cells) == len(l.fields)+1)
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

func count[T any](items []T, is func(T) bool) (n int) {
	for _, item := range items {
		if is(item) {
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
	l.ruled = strings.Trim(rows[0].text, "- ") == ""
	if l.ruled {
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
