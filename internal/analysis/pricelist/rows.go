package pricelist

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// row is a line of a table that isn't empty, less its trailing empty cells.
type row struct {
	line  int
	cells []string
	// isComment marks a line that starts with #. Such a line can still be the header.
	isComment bool
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// blanks is the delimiter of a table that is laid out with spaces, or written as TYPE=PRICE or TYPE: PRICE.
// Such a table can't show which of its cells is empty.
const blanks = ' '

var (
	// aroundType captures the delimiters before and after an instance type.
	aroundType = regexp.MustCompile(`(?im)(?:^|([,;|\t])|  )[ "]*` + typePattern + `[ "]*(?:([,;|\t])|$|[=:]| [0-9$-])`)
	// commentLine and rowComment are the two places of a comment. Cells such as #N/A and 2026 #14 are no comments.
	commentLine = regexp.MustCompile(`(?m)^ *#.*$`)
	rowComment  = regexp.MustCompile(`(?m)(\.[0-9]+) *#[^"\n]*$|([0-9]) +# [^"\n]*$`)
	// spacedName finds the column names that have a space in them.
	spacedName = regexp.MustCompile(`(?i)\b(on) (demand)\b|\b(instance) (type)\b`)
)

// findDelimiter goes by what stands next to the first instance type.
func findDelimiter(source string) rune {
	match := aroundType.FindStringSubmatch(commentLine.ReplaceAllString(source, ""))
	if match == nil {
		return ','
	}
	return rune(cmp.Or(match[2], match[1], string(blanks))[0])
}

// splitRows fails with a csv.ParseError if a quote is never closed.
func splitRows(source string, delimiter rune) (rows []row, _ error) {
	source = rowComment.ReplaceAllString(source, "$1$2")
	if delimiter == blanks {
		for i, line := range strings.Split(source, "\n") {
			rows = appendRow(rows, i+1, splitAtBlanks(line))
		}
		return rows, nil
	}
	table := csv.NewReader(strings.NewReader(source))
	table.Comma, table.FieldsPerRecord, table.LazyQuotes = delimiter, -1, true
	table.TrimLeadingSpace = delimiter != '\t'
	for {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		line, _ := table.FieldPos(0)
		if swallowsRows(cells) {
			return nil, &csv.ParseError{StartLine: line, Line: line, Err: csv.ErrQuote}
		}
		rows = appendRow(rows, line, cells)
	}
}

var nextRow = regexp.MustCompile(`(?i)\n(?:.*[,;|\t])?[ "]*` + typePattern + `[ "]*[,;|\t]`)

// swallowsRows reports whether a quote that was left open has taken later rows into a cell.
func swallowsRows(cells []string) bool { return slices.ContainsFunc(cells, nextRow.MatchString) }

func splitAtBlanks(line string) []string {
	line = spacedName.ReplaceAllString(line, "$1${3}_$2$4")
	line = strings.NewReplacer("# ", "#", "$ ", "$", ", ", " ").Replace(line)
	_, prices, _ := strings.Cut(line, "=")
	if strings.Contains(prices, ".") { // TYPE=ON-DEMAND,SPOT has no decimal commas if it has decimal points.
		line = strings.ReplaceAll(line, ",", " ")
	}
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t=:\"", r) })
}

func appendRow(rows []row, line int, cells []string) []row {
	for i := range cells {
		cells[i] = strings.Trim(cells[i], " \t\"")
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	isRule := strings.Trim(strings.Join(cells, ""), "-:=+ ") == ""
	if isRule {
		return rows
	}
	return append(rows, row{line: line, cells: cells, isComment: strings.HasPrefix(cells[0], "#")})
}
