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
	// noun completes "expected ...", and example is JSON.
	noun, example string
	schemaKind    schemaKind
	// pattern is a regular expression for text. It must mean the same in Go and in JavaScript.
	pattern string
	// least and most bound a number. For text, most bounds its characters.
	least, most int
	choices     []string
	// mostItems is set if the field takes a list of such values, or a single one.
	mostItems int
}

// schemaKind selects the JSON Schema that is generated for a form.
type schemaKind int

const (
	asText schemaKind = iota
	// asLine is text that may also be written as a number.
	asLine
	asChoice
	asBoolean
	asWhole
	asPrice
	asPercentile
	asDuration
	asDurationOrNever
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

func textForm(noun, example, pattern string, most int) form {
	return form{noun: noun, example: example, pattern: pattern, most: most}
}

// idForm is lenient about length, which AWS has changed before.
func idForm(noun, prefix string) form {
	return textForm(noun, `"`+prefix+`-0123456789abcdef0"`, idPattern(prefix), 64)
}

func idPattern(prefix string) string { return prefix + `(-[a-z0-9]+)+` }

func wholeForm(noun, example string, least, most int) form {
	return form{noun: noun, example: example, schemaKind: asWhole, least: least, most: most}
}

func choiceForm[V ~string](choices ...V) form {
	f := form{schemaKind: asChoice, example: fmt.Sprintf("%q", choices[0])}
	for _, c := range choices {
		f.choices = append(f.choices, string(c))
	}
	f.noun = "one of " + strings.Join(f.choices, ", ")
	return f
}

func booleanForm() form { return form{noun: "true or false", example: "true", schemaKind: asBoolean} }

func durationForm() form { return form{noun: "a duration", example: `"10m"`, schemaKind: asDuration} }

func (f form) listOf(mostItems int) form {
	f.mostItems = mostItems
	return f
}

// matchesPattern compiles each pattern on first use, so that programs that read no policy
// don't compile any as they start.
func (r *reader) matchesPattern(text, pattern string) bool {
	if r.patterns[pattern] == nil {
		r.patterns[pattern] = regexp.MustCompile(`^(?:` + pattern + `)$`)
	}
	return r.patterns[pattern].MatchString(text)
}

func (r *reader) matching(v value, f form) (string, bool) {
	text := v.Scalar()
	if v.Kind == document.Bool || !r.matchesPattern(text, f.pattern) {
		r.expected(v, f.noun, f.example)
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
		r.expected(v, f.noun, f.example)
	case strings.ContainsRune(text, utf8.RuneError):
		r.fail(v.At, "%s has a character from another encoding; save the file as UTF-8", v)
	case strings.ContainsFunc(text, isHidden):
		r.fail(v.At, "%s has a line break or a hidden character; keep it to one printable line", v)
	default:
		return text, r.shortEnough(v, f.most)
	}
	return "", false
}

// isHidden allows the zero-width joiners, which emoji and some scripts need.
func isHidden(char rune) bool {
	return !unicode.IsGraphic(char) && !unicode.Is(unicode.Join_Control, char)
}

func (r *reader) wholeNumber(v value, f form) (int, bool) {
	switch n, ok := parseNumber(v.Scalar()); {
	case !ok:
		r.expected(v, f.noun, f.example)
	case n != math.Trunc(n):
		r.fail(v.At, "%s is not a whole number; round it", v)
	case n < float64(f.least) || n > float64(f.most):
		r.fail(v.At, "%s is out of range; give %s from %d to %d", v, f.noun, f.least, f.most)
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
	if near := text.Nearest(v.Scalar(), f.choices); near != "" {
		f.example = fmt.Sprintf("%q", near)
	}
	r.expected(v, f.noun, f.example)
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

// commaList is list, but also splits each string at commas, as slurm.conf does.
func (r *reader) commaList(v value, f form) ([]value, bool) {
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

// matchingList reads one or more texts that match the form's pattern, without duplicates.
func (r *reader) matchingList(v value, f form) ([]string, bool) {
	words, ok := r.commaList(v, f)
	if ok && len(words) == 0 {
		r.fail(v.At, "the list is empty; give %s such as %s, or leave the field out", f.noun, f.example)
		return nil, false
	}
	var list []string
	for _, word := range words {
		text, valid := r.matching(word, f)
		ok = ok && valid
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list, ok
}
