package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a file's tree, counted with YAML aliases expanded.
const (
	maxDepth  = 32
	maxValues = 100_000
)

type kind int

const (
	// kindBroken is a value whose problem the parser has already reported.
	kindBroken kind = iota
	kindNull
	kindBool
	kindNumber
	kindString
	kindList
	kindObject
)

// value is a piece of a file, whether it came as JSON or as YAML.
type value struct {
	at   place
	kind kind
	// text is a string's content, or any other scalar as JSON spells it.
	text    string
	items   []value
	members []member
}

// member is a field of an object.
type member struct {
	key   string
	keyAt place
	value value
}

func fieldPath(parent, key string) string {
	key = clip(key)
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		key = strconv.Quote(key)
	}
	if parent == "" {
		return key
	}
	return parent + "." + key
}

func itemPath(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// String names the value for a message.
func (v value) String() string {
	switch v.kind {
	case kindBroken, kindNull:
		return "an empty value"
	case kindString:
		return strconv.Quote(clip(v.text))
	case kindList:
		return "a list"
	case kindObject:
		return "an object"
	case kindBool, kindNumber:
	}
	return clip(v.text)
}

// scalar is the value's text without the spaces around it. It is empty for
// a null, a list or an object.
func (v value) scalar() string {
	if v.kind == kindNull {
		return ""
	}
	return strings.TrimSpace(v.text)
}

// fieldAt is the place of one of an object's fields, or else of the object.
func (v value) fieldAt(key string) place {
	for _, m := range v.members {
		if m.key == key {
			return m.value.at
		}
	}
	return v.at
}

func (v value) appendJSON(b []byte) []byte {
	switch v.kind {
	case kindString:
		return appendJSONString(b, v.text)
	case kindList:
		b = append(b, '[')
		for i, item := range v.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendJSON(b)
		}
		return append(b, ']')
	case kindObject:
		b = append(b, '{')
		for i, m := range v.members {
			if i > 0 {
				b = append(b, ',')
			}
			b = m.value.appendJSON(append(appendJSONString(b, m.key), ':'))
		}
		return append(b, '}')
	case kindBroken, kindNull, kindBool, kindNumber:
	}
	return append(b, v.text...)
}

func appendJSONString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, char := range s {
		switch {
		case char == '"' || char == '\\':
			b = append(b, '\\', byte(char))
		case char < ' ':
			b = fmt.Appendf(b, `\u%04x`, char)
		default:
			b = utf8.AppendRune(b, char)
		}
	}
	return append(b, '"')
}

// admit counts one more value against the file's limits, and reports whether
// to go on.
func (r *reader) admit(at place, depth int) bool {
	r.values++
	switch {
	case depth > maxDepth:
		r.tooDeep(at)
	case r.values > maxValues:
		r.stop(at, "the file holds over %d values, counting what its aliases repeat; split it", maxValues)
	case r.textBytes > MaxFileSize:
		r.stop(at, "the file is over %d MiB, counting what its aliases repeat; split it", MaxFileSize>>20)
	}
	return !r.stopped
}

func (r *reader) tooDeep(at place) {
	r.stop(at, "the file nests over %d levels deep, which no policy needs; check its brackets and aliases", maxDepth)
}

// dropRepeats refuses a key that is given twice, since either could be the
// one that was meant.
func (r *reader) dropRepeats(members []member) []member {
	first := make(map[string]place, len(members))
	kept := members[:0]
	for _, m := range members {
		if at, ok := first[m.key]; ok {
			r.fail(m.keyAt, "duplicate key, first given on line %d; keep one of the two", at.line)
			continue
		}
		first[m.key] = m.keyAt
		kept = append(kept, m)
	}
	return kept
}
