// Package pricelist reads an admin's own prices for instance types, from a table or a JSON object.
package pricelist

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

const (
	// MaxSize is the limit on a list. A table of every EC2 type with a hundred columns takes 2 MiB.
	MaxSize = 16 << 20
	// maxLines is fifty times the number of EC2's types.
	maxLines = 50_000
	// exportSize is the number of rows from which a list must be an export. An unknown type in
	// an export is newer than the catalogue, while one in a short list is probably a typo.
	exportSize   = 100
	mostProblems = 10

	rowForm = "write a type, its on-demand price and, if you know it, its spot price: c7a.large,0.1026,0.04"
	header  = "type,on_demand,spot"
)

// Price is what an instance type costs in USD an hour. A price that the list doesn't give is 0.
type Price struct{ OnDemand, Spot float64 }

// List is the prices in one file.
type List struct {
	// Prices is keyed by the catalogue's spelling of each type.
	Prices map[string]Price
	// Unknown has the types of an export that the catalogue lacks.
	Unknown []string
	// Ignored names the columns that weren't read, although they might have prices.
	Ignored []string
}

// quote is one row's prices.
type quote struct {
	Price
	// line is 0 in JSON.
	line         int
	instanceType string
}

// Read parses a list. Its error names the file and the line of each problem.
func Read(name string, data []byte, known *catalog.Catalog) (List, error) {
	r := reader{name: name, known: known, rules: roleRules()}
	quotes := r.parse(data)
	if len(quotes) == 0 && r.failures == 0 {
		r.fail(0, "it has no prices; %s", rowForm)
	}
	list := r.collect(quotes)
	if r.failures > mostProblems {
		r.problems = append(r.problems, fmt.Errorf("%s: and %d more problems", name, r.failures-mostProblems))
	}
	if r.failures > 0 {
		return List{}, errors.Join(r.problems...)
	}
	return list, nil
}

// reader gathers the problems of one file.
type reader struct {
	name     string
	known    *catalog.Catalog
	rules    []roleRule
	ignored  []string
	problems []error
	// failures also counts the problems past mostProblems.
	failures int
}

func (r *reader) fail(line int, format string, args ...any) {
	r.failures++
	if r.failures > mostProblems {
		return
	}
	place := r.name
	if line > 0 {
		place = fmt.Sprintf("%s:%d", r.name, line)
	}
	r.problems = append(r.problems, fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...)))
}

func (r *reader) parse(data []byte) []quote {
	const tooLong = "a price list may have at most %d MiB and %d lines; keep one row for each instance type"
	if len(data) > MaxSize {
		r.fail(0, tooLong, MaxSize>>20, maxLines)
		return nil
	}
	source, err := text.Decode(data)
	if err != nil {
		r.fail(0, "%w", err)
		return nil
	}
	source = text.Tidy(source)
	switch {
	case strings.Count(source, "\n") > maxLines:
		r.fail(0, tooLong, MaxSize>>20, maxLines)
		return nil
	case strings.HasPrefix(strings.TrimSpace(source), "{"), strings.HasPrefix(strings.TrimSpace(source), "["):
		return r.parseObject(source)
	}
	return r.parseTable(source)
}

func (r *reader) parseObject(source string) (quotes []quote) {
	var prices map[string]float64
	if err := json.Unmarshal([]byte(source), &prices); err != nil {
		r.fail(0, `%w; write {"c7a.large": 0.1026}, or a table with the header %s`, err, header)
		return nil
	}
	for _, instanceType := range slices.Sorted(maps.Keys(prices)) {
		if !isPlausible(prices[instanceType]) {
			r.fail(0, "the price of %s must be USD an hour, and above 0", text.Word(text.Excerpt(instanceType)))
			continue
		}
		quotes = append(quotes, quote{instanceType: instanceType, Price: Price{OnDemand: prices[instanceType]}})
	}
	return quotes
}

// collect joins the rows of each type. One row may have the on-demand price and another the spot price.
func (r *reader) collect(quotes []quote) List {
	list := List{Prices: map[string]Price{}, Ignored: r.ignored}
	firstLines := map[string]int{}
	for _, q := range quotes {
		t, isKnown := r.known.Lookup(q.instanceType)
		earlier, isRepeated := list.Prices[t.Name]
		switch {
		case !isKnown && len(quotes) >= exportSize && isType(q.instanceType):
			list.Unknown = append(list.Unknown, q.instanceType)
		case !isKnown:
			r.unknownType(q)
		case disagree(earlier.OnDemand, q.OnDemand), disagree(earlier.Spot, q.Spot):
			r.fail(q.line, "%s has another price on line %d; keep only the row for Linux in your region", t.Name, firstLines[t.Name])
		default:
			list.Prices[t.Name] = Price{max(earlier.OnDemand, q.OnDemand), max(earlier.Spot, q.Spot)}
			if !isRepeated {
				firstLines[t.Name] = q.line
			}
		}
	}
	return list
}

func disagree(a, b float64) bool { return a > 0 && b > 0 && a != b }

func (r *reader) unknownType(q quote) {
	fix := "name one such as c7a.large"
	if r.failures < mostProblems { // The search is slow, and later problems are only counted.
		near, found := r.known.Nearest(q.instanceType)
		if found && !catalog.IsGlob(near) {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
	}
	r.fail(q.line, "unknown type %q; %s", text.Excerpt(q.instanceType), fix)
}
