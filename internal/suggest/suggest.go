// Package suggest guesses which name a user meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Instead ends a message about an unknown name: with the nearest known one, or
// failing that with the first few.
func Instead(name string, known []string) string {
	const shown, longest = 8, 256
	best, fewest := "", min(len(name)/3+2, 4)
	for _, k := range known {
		if edits := levenshtein.ComputeDistance(strings.ToLower(name[:min(len(name), longest)]), strings.ToLower(k)); edits < fewest {
			best, fewest = k, edits
		}
	}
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
