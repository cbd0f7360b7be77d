package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/startup"
)

// IsSelection says whether a side's argument selects starts, rather than naming a file.
func IsSelection(text string) bool {
	name, _, isFilter := strings.Cut(text, "=")
	return isPeriod(text) || (isFilter && !strings.ContainsAny(name, "/."))
}

func isPeriod(text string) bool {
	head, _, _ := strings.Cut(text, ",")
	return strings.Contains(head, "..") && !strings.ContainsAny(head, "/=")
}

// ParseSelection reads terms joined by commas, each NAME=VALUE or FROM..TO.
func ParseSelection(text string, clock startup.Clock) (startup.Selection, error) {
	s := startup.Selection{Filter: startup.Filter{}}
	for _, term := range terms(text) {
		if isPeriod(term) {
			since, until, _ := strings.Cut(term, "..")
			period, err := clock.Period(since, until)
			if err != nil {
				return s, fmt.Errorf("%q: %w", text, err)
			}
			s.Period = s.Within(period)
			continue
		}
		name, value, _ := strings.Cut(term, "=")
		d, err := startup.ParseDimensions([]string{name})
		if err != nil {
			return s, fmt.Errorf("%q: %w; a period is FROM..TO", text, err)
		}
		s.Filter[d[0]] = append(s.Filter[d[0]], value)
	}
	return s, s.Filter.Check()
}

// terms splits only at commas that a new term follows, since a label may contain commas.
func terms(text string) []string {
	var list []string
	for piece := range strings.SplitSeq(text, ",") {
		if len(list) > 0 && !strings.Contains(piece, "=") && !isPeriod(piece) {
			list[len(list)-1] += "," + piece
		} else {
			list = append(list, piece)
		}
	}
	return list
}

// DefaultStrata is the dimensions to compare within, without those in which the sides' filters differ.
func DefaultStrata(a, b startup.Filter, anyLog bool) []startup.Dimension {
	by := []startup.Dimension{startup.Type, startup.Warm}
	if anyLog {
		by = []startup.Dimension{startup.Partition, startup.Pool}
	}
	return slices.DeleteFunc(by, func(d startup.Dimension) bool { return !slices.Equal(a[d], b[d]) })
}
