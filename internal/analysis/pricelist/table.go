package pricelist

import (
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

func (r *reader) parseTable(source string) (quotes []quote) {
	delimiter := findDelimiter(source)
	rows, err := splitRows(source, delimiter)
	if unclosed, ok := errors.AsType[*csv.ParseError](err); ok {
		r.fail(unclosed.StartLine, "a quote is never closed; close it or remove it")
		return nil
	}
	l, data, found := r.findLayout(rows)
	if !found {
		return nil
	}
	r.ignored = l.ignored
	for _, d := range data {
		if l.holdsPrices(d) && r.checkWidth(l, d, delimiter) && r.checkUnits(l, d) {
			quotes = r.appendQuote(quotes, l, d)
		}
	}
	if len(l.names.cells) == 0 {
		r.checkOrder(quotes)
	}
	return quotes
}

// findLayout finds the instance types by their look, and the prices by the header. It returns the rows below the header.
func (r *reader) findLayout(rows []row) (l layout, data []row, found bool) {
	first := slices.IndexFunc(rows, func(candidate row) bool {
		return !candidate.isComment && len(candidate.cells) > 1 && slices.ContainsFunc(candidate.cells, isType)
	})
	if first < 0 { // The rows' own errors are the clearest.
		return layout{onDemand: 1, spot: 2}, rows, true
	}
	typeColumn := slices.IndexFunc(rows[first].cells, isType)
	names, roles := findHeader(rows[:first], rows[first], typeColumn, r.rules)
	if len(names.cells) == 0 {
		return layout{instanceType: typeColumn, onDemand: typeColumn + 1, spot: typeColumn + 2}, rows, true
	}
	data = slices.DeleteFunc(rows, func(d row) bool { return d.line <= names.line })
	l, err := namedLayout(names, roles, data, typeColumn)
	if err != nil {
		r.fail(names.line, "%w", err)
	}
	return l, data, err == nil
}

// holdsPrices is false for comments, titles, totals and notes under the table. A second header is
// kept if it differs from the first, because the rows below it would be misread.
func (l layout) holdsPrices(d row) bool {
	isSummary := slices.ContainsFunc(d.cells[:min(len(d.cells), l.instanceType+1)], func(cell string) bool {
		return slices.Contains([]string{"total", "totals", "sum", "average", "mean"}, strings.ToLower(strings.TrimSuffix(cell, ":")))
	})
	switch {
	case d.isComment, isSummary, slices.Equal(d.cells, l.names.cells):
		return false
	case slices.ContainsFunc(d.cells, isType):
		return true
	}
	isOtherHeader := len(l.names.cells) > 0 && len(d.cells) > 1 && slices.ContainsFunc(d.cells, isMarket)
	hasPrice := isPrice(d.cell(l.onDemand)) || isPrice(d.cell(l.spot))
	return isOtherHeader || (hasPrice && isMistyped(d, l.instanceType))
}

func isMarket(cell string) bool { return text.Fold(cell) == "spot" || text.Fold(cell) == "ondemand" }

// checkWidth refuses a row whose cells can't be matched with the columns.
func (r *reader) checkWidth(l layout, d row, delimiter rune) bool {
	hasHeader := len(l.names.cells) > 0
	surplus := d.cells[min(len(d.cells), max(len(l.names.cells), l.onDemand+1, l.spot+1)):]
	switch {
	case !hasHeader && (len(d.cells) < 2 || slices.ContainsFunc(surplus, isPrice) || slices.ContainsFunc(d.cells, isMarket)):
		r.fail(d.line, "%s; for other columns, put a header such as %s on top", rowForm, header)
	case hasHeader && delimiter == blanks && len(d.cells) != len(l.names.cells):
		r.fail(d.line, "the row has %d cells, and the header on line %d has %d; write - for a missing price, or put commas between the cells",
			len(d.cells), l.names.line, len(l.names.cells))
	case slices.ContainsFunc(surplus, isPrice):
		r.fail(d.line, "the row has more cells than the header on line %d; write prices with a decimal point, and name every column", l.names.line)
	default:
		return true
	}
	return false
}

func (r *reader) checkUnits(l layout, d row) bool {
	for _, column := range l.units {
		if roleOf(d.cell(column), r.rules) == otherUnit {
			r.fail(d.line, "the row's unit is %q; give the price in USD an hour", text.Excerpt(d.cell(column)))
			return false
		}
	}
	return true
}

var spotCell = regexp.MustCompile(`(?i)^(ec2 )?spot[ _-]?(instances?|price|market|usage)?$`)

func (r *reader) appendQuote(quotes []quote, l layout, d row) []quote {
	onDemand, isSound := r.price(l, d, l.onDemand)
	if !isSound {
		return quotes
	}
	spot, isSound := r.price(l, d, l.spot)
	if !isSound {
		return quotes
	}
	isSpotRow := slices.ContainsFunc(d.cells, spotCell.MatchString)
	if l.isMarketUnnamed && l.spot == none && isSpotRow {
		onDemand, spot = 0, onDemand
	}
	// Spot can cost more than a Savings Plan's rate, but not this much more.
	const mostSpotRatio = 5
	switch {
	case onDemand > 0 && spot > mostSpotRatio*onDemand:
		r.fail(d.line, "the spot price, %g, is far above the on-demand price, %g; write prices with a decimal point, under the header %s", spot, onDemand, header)
	case onDemand > 0 || spot > 0:
		return append(quotes, quote{line: d.line, instanceType: d.cell(l.instanceType), Price: Price{onDemand, spot}})
	}
	return quotes
}

// price is 0 for a cell that gives none.
func (r *reader) price(l layout, d row, column int) (usd float64, isSound bool) {
	cell, isSpot := d.cell(column), column == l.spot
	usd, isNumber := parsePrice(cell)
	switch {
	case isMissing(cell), isNumber && usd == 0 && isSpot: // Exports give 0 for a type that isn't sold as spot.
	case isMarket(cell):
		r.fail(d.line, "this header differs from the one above; keep one table in the file")
		return 0, false
	case !isNumber:
		r.fail(d.line, "%q is not a price in USD an hour; write a number such as 0.1026, or leave the cell empty", text.Excerpt(cell))
		return 0, false
	case !isPlausible(usd):
		r.fail(d.line, "%q is not a price above 0; write it with a decimal point, or leave the cell empty", text.Excerpt(cell))
		return 0, false
	}
	return usd, true
}

// checkOrder refuses a table with no header if its columns don't look like on-demand and then spot.
func (r *reader) checkOrder(quotes []quote) {
	quotes = slices.DeleteFunc(slices.Clone(quotes), func(q quote) bool { return q.OnDemand == 0 || q.Spot == 0 })
	if len(quotes) == 0 {
		return
	}
	isSpotEverCheaper := slices.ContainsFunc(quotes, func(q quote) bool { return q.Spot <= q.OnDemand })
	isEverNoSize := slices.ContainsFunc(quotes, func(q quote) bool {
		t, _ := r.known.Lookup(q.instanceType)
		return q.OnDemand != float64(t.Cores*t.ThreadsPerCore) && q.OnDemand != float64(t.MemoryMiB)/1024
	})
	switch {
	case !isSpotEverCheaper:
		r.fail(quotes[0].line, "the second price is higher than the first, so the order of the columns is unclear; put a header such as %s on top", header)
	case !isEverNoSize:
		r.fail(quotes[0].line, "%g looks like the type's vCPUs or memory, not its price; put a header such as type,vcpus,on_demand on top", quotes[0].OnDemand)
	}
}
