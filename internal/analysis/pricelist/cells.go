package pricelist

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// typePattern fits names such as c7a.large, u-6tb1.metal and c7i-flex.2xlarge.
const typePattern = `[a-z][a-z-]*[0-9][a-z0-9-]*\.[0-9]*[a-z][a-z0-9-]*`

var (
	typeCell  = regexp.MustCompile(`(?i)^` + typePattern + `$`)
	priceCell = regexp.MustCompile(`(?i)^'?(?:us\$|\$|usd)? *([0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]+)?) *(?:\$|usd)? *(?:hourly|(?:/ ?|per |an )(?:h|hr|hour))?$`)
)

func isType(cell string) bool { return typeCell.MatchString(cell) }

// parsePrice reads 0.40, $0.40 an hour and the like. No instance costs 1,000 USD
// an hour, so a comma is always a decimal comma.
func parsePrice(cell string) (usd float64, ok bool) {
	match := priceCell.FindStringSubmatch(cell)
	if match == nil {
		return 0, false
	}
	usd, err := strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64)
	return usd, err == nil
}

func isPrice(cell string) bool {
	_, ok := parsePrice(cell)
	return ok
}

func isPlausible(usd float64) bool { return usd > 0 && usd < 1e6 }

// isMissing reports whether a cell says that there is no price.
func isMissing(cell string) bool {
	return slices.Contains([]string{"", "-", "--", "–", "—", "n/a", "#n/a", "na", "none", "null", "unavailable"}, strings.ToLower(cell))
}
