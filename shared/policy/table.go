package policy

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// table lists the fields of an object that is read into a T. The reader, the
// JSON Schema and the field reference all go by it.
type table[T any] []field[T]

type field[T any] struct {
	name string
	rule[T]
	// byDefault and meaning are Markdown.
	byDefault, meaning string
}

// required stands in place of a default.
const required = "required"

// rule is what a field's value looks like, and how it is taken into a T.
type rule[T any] struct {
	form form
	read func(*reader, value, *T)
}

// into makes a rule that stores what parse gives. A value that can't be read
// keeps the inherited one, so that a single mistake makes a single problem.
func into[T, V any](f form, parse func(*reader, value, form) (V, bool), at func(*T) *V) rule[T] {
	return rule[T]{f, func(r *reader, v value, t *T) {
		if parsed, ok := parse(r, v, f); ok {
			*at(t) = parsed
		}
	}}
}

// later makes a rule for a value that can't be read until its siblings are known.
func later[T any](f form, at func(*T) **value) rule[T] {
	return rule[T]{f, func(_ *reader, v value, t *T) { *at(t) = &v }}
}

// read takes an object's fields into t, and reports whether all were sound.
func (fields table[T]) read(r *reader, object value, f form, t *T) bool {
	if object.kind != kindObject {
		r.expected(object, f.sort, f.example)
		return false
	}
	before := len(r.problems)
	for _, m := range object.members {
		if !fields.readMember(r, m, t) {
			r.unknownField(m, fields.names())
		}
	}
	return len(r.problems) == before
}

// readMember reports whether the table knows the member.
func (fields table[T]) readMember(r *reader, m member, t *T) bool {
	i := fields.index(m.key)
	if i >= 0 && !r.stopped {
		fields[i].read(r, m.value, t)
	}
	return i >= 0
}

func (fields table[T]) index(name string) int {
	for i := range fields {
		if fields[i].name == name {
			return i
		}
	}
	return -1
}

func (fields table[T]) names() []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func (r *reader) unknownField(m member, known []string) {
	if r.stopped {
		return
	}
	key := clip(m.key)
	if near, ok := nearest(key, known); ok {
		r.fail(m.keyAt, "unknown field %q; did you mean %q?", key, near)
		return
	}
	known = slices.DeleteFunc(known, func(name string) bool { return name == schemaField })
	r.fail(m.keyAt, "unknown field %q; the fields here are %s", key, strings.Join(known, ", "))
}

// nearest allows for typos, for other habits such as IdleTimeout, and for a
// part of a name such as "type".
func nearest(key string, names []string) (string, bool) {
	key = squash(key)
	best, fewest := "", len(key)/3+2
	for _, name := range names {
		edits := levenshtein.ComputeDistance(key, squash(name))
		if len(key) >= 4 && strings.Contains(squash(name), key) {
			edits = min(edits, 2)
		}
		if edits < fewest {
			best, fewest = name, edits
		}
	}
	return best, best != ""
}

// squash makes "On-Demand", "on_demand" and "ONDEMAND" the same word.
func squash(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(s))
}
