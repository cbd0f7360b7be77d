package pricelist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// role is what a column holds, judged by its name.
type role int

const (
	unnamed role = iota
	// otherUnit is money, but not USD for an hour of a whole Linux instance.
	otherUnit
	notMoney
	spotMean
	spotPrice
	onDemandPrice
	// anyPrice names no market.
	anyPrice
)

// roleRule gives a role to the names that have some words.
type roleRule struct {
	words *regexp.Regexp
	role  role
}

func anyWord(words string) *regexp.Regexp { return regexp.MustCompile(`\b(?:` + words + `)\b`) }

// roleOf takes the first rule that fits. A name reaches the rules as lower-case words.
func roleOf(name string, rules []roleRule) role {
	name = strings.NewReplacer("$", " usd ", "€", " eur ", "£", " gbp ", "%", " percent ").Replace(name)
	words := strings.Join(text.Words(name), " ")
	for _, rule := range rules {
		if rule.words.MatchString(words) {
			return rule.role
		}
	}
	return unnamed
}

func roleRules() []roleRule {
	return []roleRule{
		{anyWord(`percent|discount|interrupt\w*|reclaim\w*|frequency|ratio|factor|date|updated|center|centre|code|id|count`), notMoney},
		{anyWord(`v? ?cpus?|cores?|gpus?|gi? ?b|mem|memory|ram|storage|network|nodes|hours|quantity`), notMoney},
		{anyWord(`windows|rhel|sles|suse|sql|emr|eur|gbp|chf|cny|jpy|cad|aud|inr|cents?`), otherUnit},
		{anyWord(`month\w*|mo|yearly|annual\w*|(per|usd|a) (year|yr|day|min|minute|sec|second)|daily|day|week\w*|upfront|total`), otherUnit},
		{anyWord(`spot\w* .*(avg|average|mean)|(avg|average|mean) .*spot\w*`), spotMean},
		{anyWord(`spot\w*`), spotPrice},
		{anyWord(`on ?demand\w*|od`), onDemandPrice},
		{anyWord(`prices?|costs?|rates?|usd|hourly\w*|hour|hr`), anyPrice},
	}
}

// layout says which columns to read. A column that the table lacks is none.
type layout struct {
	instanceType, onDemand, spot int
	// names is the header. It is empty if the columns go by their position.
	names row
	// isMarketUnnamed says that the price column names no market, so a cell of the row may.
	isMarketUnnamed bool
}

const none = -1

// findHeader picks among the rows above the first instance type. A header names a price
// column, or at least has a name over every cell of the first row. Other rows are titles.
func findHeader(above []row, first row, typeColumn int) (header row, roles []role) {
	rules := roleRules()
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
		namesMarket := slices.ContainsFunc(found, func(r role) bool { return r == spotMean || r == spotPrice || r == onDemandPrice })
		namesPrice := namesMarket || slices.Contains(found, anyPrice)
		isAligned := len(candidate.cells) == len(first.cells)
		isProse := candidate.isComment && !(namesMarket && isAligned)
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
	l.spot, err = onlyColumn(names, roles, spotMean, spotPrice)
	if err != nil {
		return l, err
	}
	l.onDemand, err = onlyColumn(names, roles, onDemandPrice, anyPrice)
	if err != nil || l.onDemand != none {
		l.isMarketUnnamed = err == nil && roles[l.onDemand] == anyPrice
		return l, err
	}
	// With no on-demand column, any other column of numbers might be meant as one.
	var unclear []int
	for column, r := range roles {
		hasNumbers := slices.ContainsFunc(data, func(d row) bool { return isPrice(d.cell(column)) })
		switch {
		case r == otherUnit && l.spot == none:
			return l, fmt.Errorf("the column %q is not in USD an hour for Linux; add one that is, and name it on_demand", text.Excerpt(names.cells[column]))
		case (r == unnamed || r == otherUnit) && hasNumbers:
			unclear = append(unclear, column)
		}
	}
	switch {
	case len(unclear) == 0 && l.spot != none:
		return l, nil
	case len(unclear) == 1 && len(names.cells) == 2:
		l.onDemand = unclear[0]
		return l, nil
	}
	return l, fmt.Errorf("the header doesn't say which column has the on-demand price in USD an hour; name the columns as in %s", header)
}

// onlyColumn finds the column with the first of the roles that any column has.
func onlyColumn(names row, roles []role, wanted ...role) (int, error) {
	for _, want := range wanted {
		first := slices.Index(roles, want)
		if first < 0 {
			continue
		}
		second := slices.Index(roles[first+1:], want)
		if second >= 0 {
			return none, fmt.Errorf("either %q or %q could be the price; name the columns to use on_demand and spot, and delete the other",
				text.Excerpt(names.cells[first]), text.Excerpt(names.cells[first+1+second]))
		}
		return first, nil
	}
	return none, nil
}
