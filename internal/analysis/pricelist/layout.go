package pricelist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// layout says which columns to read. A column that the table lacks is none.
type layout struct {
	instanceType, onDemand, spot int
	// units are the columns that give each row's currency or period.
	units []int
	// ignored names the other columns that have numbers and might be prices.
	ignored []string
	// names is the header. It is empty if the columns go by their position.
	names row
	// isMarketUnnamed says that the price column names no market, so a cell of the row may.
	isMarketUnnamed bool
}

const none = -1

// findHeader picks among the rows above the first instance type. A header names a price
// column, or at least has a name over every cell of the first row. Other rows are titles.
func findHeader(above []row, first row, typeColumn int, rules []roleRule) (header row, roles []role) {
	for _, candidate := range slices.Backward(above) {
		found := make([]role, len(candidate.cells))
		filled := 0
		for i, name := range candidate.cells {
			if i != typeColumn {
				found[i] = roleOf(name, rules)
			}
			if name != "" {
				filled++
			}
		}
		namesMarket := slices.ContainsFunc(found, role.namesMarket)
		namesPrice := slices.ContainsFunc(found, role.isPrice)
		isAligned := len(candidate.cells) == len(first.cells)
		isProse := candidate.isComment && (!namesMarket || !isAligned)
		switch {
		case isProse || isMistyped(candidate, typeColumn):
		case namesPrice && (filled > 1 || isAligned):
			// A row of units, such as "USD", may stand under the names.
			if len(header.cells) == 0 || namesMarket {
				header, roles = candidate, found
			}
			if namesMarket {
				return header, roles
			}
		case isAligned && filled > 1 && len(header.cells) == 0:
			header, roles = candidate, found
		}
	}
	return header, roles
}

// isMistyped reports whether a row with no instance type still looks like a row of prices, and not like a title with a year.
func isMistyped(d row, typeColumn int) bool {
	hasDigit := strings.ContainsAny(d.cell(typeColumn), "0123456789")
	return slices.ContainsFunc(d.cells, func(cell string) bool {
		return isPrice(cell) && (hasDigit || strings.ContainsAny(cell, ".,"))
	})
}

// namedLayout chooses the price columns by their names.
func namedLayout(names row, roles []role, data []row, typeColumn int) (l layout, err error) {
	l = layout{instanceType: typeColumn, names: names}
	for column, r := range roles {
		hasNumbers := slices.ContainsFunc(data, func(d row) bool { return isPrice(d.cell(column)) })
		hasOther := slices.ContainsFunc(roles[:column], role.isPrice) || slices.ContainsFunc(roles[column+1:], role.isPrice)
		switch {
		case r == unit:
			l.units = append(l.units, column)
		case hasNumbers, r.namesMarket():
		case hasOther || !r.isPrice(): // The last price column stays, so that its cells' errors are shown.
			roles[column] = notMoney
		}
	}
	l.spot, err = onlyColumn(names, roles, []role{spotMean}, []role{spotPrice})
	if err != nil {
		return l, err
	}
	l.onDemand, err = onDemandColumn(names, roles, l.spot)
	if err != nil {
		return l, err
	}
	l.isMarketUnnamed = l.onDemand != none && roles[l.onDemand] != onDemandPrice
	for column, r := range roles {
		mayBePrice := r == unnamed || r == otherUnit || r.isPrice()
		if mayBePrice && column != l.onDemand && column != l.spot && names.cells[column] != "" {
			l.ignored = append(l.ignored, text.Word(text.Excerpt(names.cells[column])))
		}
	}
	return l, nil
}

// onDemandColumn is none for a table of spot prices alone.
func onDemandColumn(names row, roles []role, spot int) (int, error) {
	wanted := [][]role{{onDemandPrice}, {anyPrice}, {anyCost}}
	if slices.Contains(roles, ownPrice) { // Beside a list price, the site's own may or may not be the one that it pays.
		wanted = [][]role{{ownPrice, onDemandPrice, anyPrice}}
	}
	column, err := onlyColumn(names, roles, wanted...)
	inOtherUnit, withoutName := slices.Index(roles, otherUnit), slices.Index(roles, unnamed)
	// In such a table, the order of a table without a header holds.
	isInUsualOrder := withoutName == 1 && (len(roles) == 2 || (len(roles) == 3 && spot == 2))
	switch {
	case err != nil:
		return none, err
	case column != none && roles[column] == anyCost && slices.Contains(roles, usage):
		return none, notHourly(names, column)
	case column != none:
		return column, nil
	case inOtherUnit >= 0:
		return none, notHourly(names, inOtherUnit)
	case isInUsualOrder:
		return withoutName, nil
	case spot != none && withoutName < 0:
		return none, nil
	}
	return none, fmt.Errorf("the header doesn't say which column has the on-demand price in USD an hour; name the columns as in %s", header)
}

func notHourly(names row, column int) error {
	return fmt.Errorf("the column %q is not in USD an hour for Linux; add one that is, and name it on_demand", text.Excerpt(names.cells[column]))
}

// onlyColumn finds the one column of the first group of roles that any column has.
func onlyColumn(names row, roles []role, groups ...[]role) (int, error) {
	for _, group := range groups {
		isInGroup := func(r role) bool { return slices.Contains(group, r) }
		first := slices.IndexFunc(roles, isInGroup)
		if first < 0 {
			continue
		}
		second := slices.IndexFunc(roles[first+1:], isInGroup)
		if second >= 0 {
			return none, fmt.Errorf("either %q or %q could be the price; name the columns to use on_demand and spot, and delete the other",
				text.Excerpt(names.cells[first]), text.Excerpt(names.cells[first+1+second]))
		}
		return first, nil
	}
	return none, nil
}
