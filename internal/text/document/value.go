package document

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/nodewake/nodewake/internal/text"
)

// Kind is the type of a Value.
type Kind int

// The kinds are JSON's, and Broken for a value that the parser has reported a problem with.
const (
	Broken Kind = iota
	Null
	Bool
	Number
	String
	List
	Object
)

// Place is where in a file something was written.
type Place struct {
	// Line and Column count from 1. Columns are characters, not bytes.
	Line, Column int
	// Path leads to the value, as in "pools[1].max_nodes".
	Path string
}

// Start is the place for a problem with the file as a whole.
func Start() Place { return Place{Line: 1, Column: 1} }

// Value is one node of the tree, whether the file was JSON or YAML.
type Value struct {
	At   Place
	Kind Kind
	// Text is a string's content, or a number or a Bool as it was written.
	Text    string
	Items   []Value
	Members []Member
	// Tag is a YAML tag such as !Ref, where Options keep those.
	Tag string
	// Verbatim is set for a YAML block of text whose lines are the file's, from the line after At.
	Verbatim bool
}

// Member is a field of an object.
type Member struct {
	Key   string
	KeyAt Place
	Value Value
}

// FieldPath is the Path of an object's field. It is safe to print.
func FieldPath(parent, key string) string {
	key = text.Word(text.Excerpt(key))
	if parent == "" {
		return key
	}
	return parent + "." + key
}

// ItemPath is the Path of a list's item.
func ItemPath(parent string, i int) string { return parent + "[" + strconv.Itoa(i) + "]" }

// String names the value for a message.
func (v Value) String() string {
	switch v.Kind {
	case Broken, Null:
		return "an empty value"
	case String:
		return strconv.Quote(text.Excerpt(v.Text))
	case List:
		return "a list"
	case Object:
		return "an object"
	case Bool, Number:
	}
	return text.Excerpt(v.Scalar())
}

// Scalar is the value's text without the spaces around it, and a Bool's in
// lower case. It is empty for a null, a list or an object.
func (v Value) Scalar() string {
	if v.Kind == Bool {
		return strings.ToLower(v.Text)
	}
	return strings.TrimSpace(v.Text)
}

// Field finds one of an object's fields.
func (v Value) Field(key string) (Value, bool) {
	for _, m := range v.Members {
		if m.Key == key {
			return m.Value, true
		}
	}
	return Value{}, false
}

// FieldAt is the place of one of an object's fields, or else of the object.
func (v Value) FieldAt(key string) Place {
	if field, ok := v.Field(key); ok {
		return field.At
	}
	return v.At
}

// AppendJSON writes the value as compact JSON, with its fields in their order.
func (v Value) AppendJSON(b []byte) []byte {
	switch v.Kind {
	case String:
		return appendJSONString(b, v.Text)
	case List:
		b = append(b, '[')
		for i, item := range v.Items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.AppendJSON(b)
		}
		return append(b, ']')
	case Object:
		b = append(b, '{')
		for i, m := range v.Members {
			if i > 0 {
				b = append(b, ',')
			}
			b = append(appendJSONString(b, m.Key), ':')
			b = m.Value.AppendJSON(b)
		}
		return append(b, '}')
	case Broken, Null:
		return append(b, "null"...)
	case Bool, Number:
	}
	return append(b, v.Scalar()...)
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
