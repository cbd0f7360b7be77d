package text

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest finds the name that was probably meant, or "". It allows for typos,
// for another style such as IdleTimeout, and for a part of a name such as "type".
func Nearest(typed string, names []string) string { return NearestWithin(typed, names, 3) }

// NearestWithin is Nearest with another limit on the edits. Whatever the limit,
// only about a third of what was typed may be wrong.
func NearestWithin(typed string, names []string, mostEdits int) string {
	const longest, shortestPart = 256, 4
	// Without dots, c7a-large and c7a.large are the same.
	fold := func(s string) string { return strings.ReplaceAll(Fold(s), ".", "") }
	typed = fold(typed[:min(len(typed), longest)])
	best, fewest := "", min(len(typed)/3+1, mostEdits)+1
	for _, name := range names {
		folded := fold(name)
		if len(typed)-len(folded) >= fewest {
			continue
		}
		edits := levenshtein.ComputeDistance(typed, folded)
		if len(typed) >= shortestPart && strings.Contains(folded, typed) {
			edits = min(edits, 2)
		}
		if edits < fewest {
			best, fewest = name, edits
		}
	}
	return best
}

// Fold makes "On-Demand", "on_demand" and "ONDEMAND" the same word.
func Fold(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}

// Suggest ends a message about an unknown name: with the nearest known one, or
// failing that with the first few.
func Suggest(name string, known []string) string {
	const shown = 8
	best := Nearest(name, known)
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) == 0:
		return "there are none"
	}
	return "give one of " + List(known, shown)
}

// List joins names, up to a number of them.
func List(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
