package policy

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// form describes a value, for the reader's messages and for the JSON Schema.
type form struct {
	// sort completes "expected ...", and example is JSON.
	sort, example string
	layout        layout
	// pattern is for text, and reads the same in Go and in JavaScript.
	pattern string
	// least and most bound a number, and most the characters of a text.
	least, most int
	choices     []string
	// mostItems is set for a list of such values, which may also be a single one.
	mostItems int
}

// layout tells forms apart as far as the JSON Schema must.
type layout int

const (
	asText layout = iota
	// asLine is text that may also be written as a number.
	asLine
	asChoice
	asBoolean
	asWhole
	asPrice
	asPercentile
	asDuration
	asIdleTimeout
	asSize
	asHeadroom
	asDays
	asTags
	asPool
	asSchedule
	asDisk
	asLaunchTemplate
	asSLO
	asSlurm
	asSlurmTime
)

func textForm(sort, example, pattern string, most int) form {
	return form{sort: sort, example: example, pattern: pattern, most: most}
}

// idForm is lenient about length, which AWS has changed before.
func idForm(sort, prefix string) form {
	return textForm(sort, `"`+prefix+`-0123456789abcdef0"`, idPattern(prefix), 64)
}

func idPattern(prefix string) string { return prefix + `(-[a-z0-9]+)+` }

func wholeForm(sort, example string, least, most int) form {
	return form{sort: sort, example: example, layout: asWhole, least: least, most: most}
}

func choiceForm[V ~string](choices ...V) form {
	f := form{layout: asChoice, example: fmt.Sprintf("%q", choices[0])}
	for _, c := range choices {
		f.choices = append(f.choices, string(c))
	}
	f.sort = "one of " + strings.Join(f.choices, ", ")
	return f
}

func booleanForm() form { return form{sort: "true or false", example: "true", layout: asBoolean} }

func durationForm() form { return form{sort: "a duration", example: `"10m"`, layout: asDuration} }

func (f form) listOf(mostItems int) form {
	f.mostItems = mostItems
	return f
}

// fits compiles each pattern when a file first needs it, so that programs that
// read no policy don't pay for it as they start.
func (r *reader) fits(text, pattern string) bool {
	if r.patterns[pattern] == nil {
		r.patterns[pattern] = regexp.MustCompile(`^(?:` + pattern + `)$`)
	}
	return r.patterns[pattern].MatchString(text)
}

func (r *reader) matching(v value, f form) (string, bool) {
	text := v.Scalar()
	if v.Kind == document.Bool || !r.fits(text, f.pattern) {
		r.expected(v, f.sort, f.example)
		return "", false
	}
	return text, r.shortEnough(v, f.most)
}

func (r *reader) shortEnough(v value, most int) bool {
	n := utf8.RuneCountInString(v.Scalar())
	if n > most {
		r.fail(v.At, "%s has %d characters; shorten it to %d", v, n, most)
	}
	return n <= most
}

// line reads free text, which may be empty. A number counts as it was spelled.
func (r *reader) line(v value, f form) (string, bool) {
	switch text := v.Scalar(); {
	case v.Kind != document.String && v.Kind != document.Number && v.Kind != document.Bool:
		r.expected(v, f.sort, f.example)
	case strings.ContainsRune(text, utf8.RuneError):
		r.fail(v.At, "%s has a character from another encoding; save the file as UTF-8", v)
	case strings.ContainsFunc(text, hidden):
		r.fail(v.At, "%s has a line break or a hidden character; keep it to one printable line", v)
	default:
		return text, r.shortEnough(v, f.most)
	}
	return "", false
}

// hidden lets the joiners pass, which emoji and some scripts are spelled with.
func hidden(char rune) bool {
	return !unicode.IsGraphic(char) && !unicode.Is(unicode.Join_Control, char)
}

func (r *reader) whole(v value, f form) (int, bool) {
	switch n, ok := parseNumber(v.Scalar()); {
	case !ok:
		r.expected(v, f.sort, f.example)
	case n != math.Trunc(n):
		r.fail(v.At, "%s is not a whole number; round it", v)
	case n < float64(f.least) || n > float64(f.most):
		r.fail(v.At, "%s is out of range; give %s from %d to %d", v, f.sort, f.least, f.most)
	default:
		return int(n), true
	}
	return 0, false
}

func choice[V ~string](r *reader, v value, f form) (V, bool) {
	word := text.Fold(v.Scalar())
	if i := slices.IndexFunc(f.choices, func(c string) bool { return text.Fold(c) == word }); i >= 0 {
		return V(f.choices[i]), true
	}
	if near := nearest(word, f.choices); near != "" && word != "" {
		f.example = fmt.Sprintf("%q", near)
	}
	r.expected(v, f.sort, f.example)
	return "", false
}

// list also takes a single value for a list of one.
func (r *reader) list(v value, f form) ([]value, bool) {
	switch {
	case v.Kind == document.Broken || v.Kind == document.Null:
		r.expected(v, "a list", "["+f.example+"]")
	case v.Kind != document.List:
		return []value{v}, true
	case len(v.Items) > f.mostItems:
		r.tooMany(v, f)
	default:
		return v.Items, true
	}
	return nil, false
}

func (r *reader) tooMany(v value, f form) {
	r.fail(v.At, "the list is too long; keep to %d entries", f.mostItems)
}

// words is list for values that hold no comma, so that "a,b" is two of them,
// as in slurm.conf.
func (r *reader) words(v value, f form) ([]value, bool) {
	items, ok := r.list(v, f)
	var words []value
	for _, item := range items {
		if item.Kind != document.String {
			words = append(words, item)
			continue
		}
		for word := range strings.SplitSeq(item.Text, ",") {
			if len(words) >= f.mostItems {
				r.tooMany(v, f)
				return nil, false
			}
			words = append(words, value{At: item.At, Kind: document.String, Text: word})
		}
	}
	return words, ok
}

// matchingWords reads a list of one or more, and leaves out repeats.
func (r *reader) matchingWords(v value, f form) ([]string, bool) {
	words, ok := r.words(v, f)
	if ok && len(words) == 0 {
		r.fail(v.At, "the list is empty; give %s such as %s, or leave the field out", f.sort, f.example)
		return nil, false
	}
	var list []string
	for _, word := range words {
		text, sound := r.matching(word, f)
		if ok = ok && sound; !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list, ok
}
