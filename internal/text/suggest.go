package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest finds the name that was probably meant, or "". It allows for typos, for another
// style such as IdleTimeout, and for a word too few or too many, as in max_age for max_node_age.
// Names are compared word by word, so that min_nodes is not taken for a typo of max_nodes.
func Nearest(typed string, names []string) string {
	const longest = 256
	typedWords := Words(typed[:min(len(typed), longest)])
	best, least, isTied := "", far, false
	for _, name := range names {
		d := distance(typedWords, Words(name))
		switch {
		case d < least:
			best, least, isTied = name, d, false
		case d == least:
			isTied = true
		}
	}
	// "timeout" is a part of several names, and choosing one would be a guess.
	if isTied && least >= wordCost {
		return ""
	}
	return best
}

// The distance between two names is their typos, plus wordCost for each word that only one of them has.
const (
	wordCost = 10
	far      = 1000
)

func distance(typed, name []string) int {
	if len(typed) == 0 || len(name) == 0 {
		return far
	}
	// Where the words were run together or split differently, only the letters can be compared.
	letters := typos(strings.Join(typed, ""), strings.Join(name, ""))
	if letters <= 1 {
		return letters
	}
	extra := max(len(typed), len(name)) - min(len(typed), len(name))
	if extra > len(typed) || len(typed) > len(name)+1 {
		return far
	}
	slips := alignWords(typed, name)
	if extra > 0 && slips > 0 && min(len(typed), len(name)) == 1 { // No word is the same, as in user and reservation_use.
		return far
	}
	return min(slips+extra*wordCost, far)
}

// alignWords matches every word of the shorter name with one of the longer, in order, and counts the typos.
func alignWords(typed, name []string) (sum int) {
	for len(typed) > 0 && len(name) > 0 {
		n := wordTypos(typed[0], name[0])
		switch {
		case n < far:
			sum, typed, name = sum+n, typed[1:], name[1:]
		case len(typed) > len(name):
			typed = typed[1:]
		case len(name) > len(typed):
			name = name[1:]
		default:
			return far
		}
	}
	return sum
}

// wordTypos also takes a plural or a word's first letters for the word, as in 2xl for 2xlarge.
func wordTypos(typed, word string) int {
	const shortestStart, startCost = 3, 2
	if typed+"s" == word || typed == word+"s" {
		return 0
	}
	n := typos(typed, word)
	if len(typed) >= shortestStart && strings.HasPrefix(word, typed) {
		return min(n, startCost)
	}
	return n
}

// typos counts the slips between two words, or is far if they are too many for the words' length.
func typos(a, b string) int {
	allowed := min(min(len(a), len(b))+1, 8) / 4
	if max(len(a), len(b))-min(len(a), len(b)) > allowed {
		return far
	}
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		edits = 1 // Two letters were swapped.
	}
	if edits > allowed {
		return far
	}
	return edits
}

// Words splits a name in any style, such as IdleTimeout or idle_timeout, into lower-case words.
func Words(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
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
