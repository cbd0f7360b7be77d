package cost

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// quote is one instance type's prices. spot is 0 if the list gives none.
type quote struct {
	place, instanceType string
	onDemand, spot      float64
}

// With overrides prices from a user's list. The list is either lines of an instance type, its hourly on-demand
// price and optionally its spot price, or a JSON object from type to price.
func (p Prices) With(name string, list []byte) (Prices, error) {
	decoded, err := text.Decode(list)
	if err != nil {
		return p, fmt.Errorf("%s: %w", name, err)
	}
	read := readLines
	if strings.HasPrefix(strings.TrimSpace(decoded), "{") {
		read = readObject
	}
	quotes, err := read(name, decoded)
	if err == nil && len(quotes) == 0 {
		err = fmt.Errorf("%s: it has no prices; %s", name, lineForm)
	}
	problems := []error{err}
	types, _ := p.Catalog.Match("*") // The pattern is sound.
	spot, given := map[string]float64{}, map[string]bool{}
	maps.Copy(given, p.Given)
	maps.Copy(spot, p.Spot)
	for _, q := range quotes {
		i := slices.IndexFunc(types, func(t catalog.InstanceType) bool { return strings.EqualFold(t.Name, q.instanceType) })
		switch {
		case i < 0:
			problems = append(problems, p.unknownType(q))
		case !(q.onDemand > 0 && q.onDemand < 1e6 && q.spot >= 0 && q.spot < 1e6):
			problems = append(problems, fmt.Errorf("%s: the price of %s must be USD an hour, and above 0", q.place, types[i].Name))
		default:
			types[i].HourlyUSD, given[types[i].Name] = q.onDemand, true
			if q.spot > 0 {
				spot[types[i].Name] = q.spot
			}
		}
	}
	p.Catalog, p.Spot, p.Given, p.Source = catalog.New(types), spot, given, fmt.Sprintf("those of %s, and otherwise %s", name, p.Source)
	return p, errors.Join(problems...)
}

func (p Prices) unknownType(q quote) error {
	if near, ok := p.Catalog.Nearest(q.instanceType); ok && !catalog.IsGlob(near) {
		return fmt.Errorf("%s: unknown type %q; did you mean %q?", q.place, q.instanceType, near)
	}
	return fmt.Errorf("%s: unknown type %q; name one such as c7a.large", q.place, q.instanceType)
}

const lineForm = "write a type, its on-demand price and, if you know it, its spot price: c7a.large,0.1026,0.04"

func readLines(name, text string) (quotes []quote, err error) {
	for n, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if strings.ContainsAny(line, ";\t") {
			line = strings.ReplaceAll(line, ",", ".") // With those delimiters, a comma is a decimal comma.
		}
		cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(",;=|$\" \t\r", r) })
		if len(cells) == 0 || (len(quotes) == 0 && !strings.Contains(cells[0], ".")) {
			continue // A title or a header.
		}
		q := quote{place: fmt.Sprintf("%s:%d", name, n+1), instanceType: cells[0]}
		if q.parsePrices(cells[1:]) {
			quotes = append(quotes, q)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %s", q.place, lineForm))
		}
	}
	return quotes, err
}

func (q *quote) parsePrices(cells []string) bool {
	if len(cells) == 1 {
		cells = append(cells, "0")
	}
	if len(cells) != 2 {
		return false
	}
	onDemand, errOnDemand := strconv.ParseFloat(cells[0], 64)
	spot, errSpot := strconv.ParseFloat(cells[1], 64)
	q.onDemand, q.spot = onDemand, spot
	return errOnDemand == nil && errSpot == nil
}

func readObject(name, text string) (quotes []quote, _ error) {
	var prices map[string]float64
	if err := json.Unmarshal([]byte(text), &prices); err != nil {
		return nil, fmt.Errorf(`%s: %w; write {"c7a.large": 0.1026}`, name, err)
	}
	for _, instanceType := range slices.Sorted(maps.Keys(prices)) {
		quotes = append(quotes, quote{place: name, instanceType: instanceType, onDemand: prices[instanceType]})
	}
	return quotes, nil
}
