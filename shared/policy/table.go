package policy

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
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

// required is the byDefault of a field that has no default.
const required = "required"

// rule is what a field's value looks like, and how it is taken into a T.
type rule[T any] struct {
	form form
	read func(*reader, value, form, *T)
}

// into makes a rule that stores what parse gives. A value that can't be read
// keeps the inherited one, so that a single mistake makes a single problem.
func into[T, V any](f form, parse func(*reader, value, form) (V, bool), at func(*T) *V) rule[T] {
	return rule[T]{f, func(r *reader, v value, f form, t *T) {
		if parsed, ok := parse(r, v, f); ok {
			*at(t) = parsed
		}
	}}
}

// deferred makes a rule that only keeps the value, to be read once the object's other fields
// are known.
func deferred[T any](f form, at func(*T) **value) rule[T] {
	return rule[T]{f, func(_ *reader, v value, _ form, t *T) { *at(t) = &v }}
}

// read takes an object's fields into t, and reports whether all were valid.
func (fields table[T]) read(r *reader, object value, f form, t *T) bool {
	if object.Kind != document.Object {
		r.expected(object, f.noun, f.example)
		return false
	}
	before := len(r.problems)
	for _, m := range object.Members {
		if !fields.readMember(r, m, t) {
			r.unknownField(m, fields.names())
		}
	}
	return len(r.problems) == before
}

// readMember reads one field into t, and reports whether the table has that field.
func (fields table[T]) readMember(r *reader, m member, t *T) bool {
	i := fields.index(m.Key)
	if i >= 0 && !r.stopped {
		fields[i].read(r, m.Value, fields[i].form, t)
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
	key := text.Excerpt(m.Key)
	if near := text.Nearest(key, known); near != "" {
		r.fail(m.KeyAt, "unknown field %q; did you mean %q?", key, near)
		return
	}
	known = slices.DeleteFunc(known, func(name string) bool { return name == schemaField })
	r.fail(m.KeyAt, "unknown field %q; the fields here are %s", key, strings.Join(known, ", "))
}
