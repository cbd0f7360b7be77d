package slurmlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/nodewake/nodewake/internal/text"
)

// isJSON tells JSON from a plain log, whose first "[" is followed by a time.
func isJSON(head []byte) bool {
	head = bytes.TrimSpace(head)
	if inner, isArray := bytes.CutPrefix(head, []byte("[")); isArray {
		inner = bytes.TrimSpace(inner)
		return len(inner) > 0 && bytes.IndexByte([]byte(`{["]`), inner[0]) >= 0
	}
	return hasPrefix(head, "{")
}

// jsonReader finds the messages in a series of JSON values, at any depth, since each command and each --query
// nests them in its own way. A message is an object's "message" or "@message", the value in a Logs Insights pair
// {"field": "@message", "value": ...}, or a string in an array.
type jsonReader struct {
	tokens *json.Decoder
	limit  *text.ValueLimit
	// open has the objects and arrays that are being read. The first stands for the file.
	open   []jsonValue
	number int
	text   []byte
}

// jsonValue is what an object or array has shown so far.
type jsonValue struct {
	isObject bool
	// key is that of the member being read, once hasKey is set.
	key    string
	hasKey bool

	message, sent string
	field, value  string
}

func newJSONReader(r io.Reader) *jsonReader {
	limit := text.LimitValues(r, longestRecord, exportAgain)
	tokens := json.NewDecoder(limit)
	tokens.UseNumber()
	return &jsonReader{tokens: tokens, limit: limit, open: make([]jsonValue, 1)}
}

func (r *jsonReader) next(out *record) error {
	// So many tokens without a message count as a blank line, so that the limits on lines apply.
	const tokensPerEmptyRecord = 8
	for read := 0; ; read++ {
		r.limit.Next()
		token, err := r.tokens.Token()
		if err != nil {
			return r.explain(err)
		}
		found, err := r.take(token)
		if err != nil {
			return err
		}
		if found.message != "" {
			r.number++
		} else if read < tokensPerEmptyRecord {
			continue
		}
		r.text = append(r.text[:0], found.message...)
		*out = record{text: r.text, number: r.number, exported: true, sent: found.sent}
		return nil
	}
}

func (r *jsonReader) explain(err error) error {
	if _, isBroken := errors.AsType[*json.SyntaxError](err); isBroken {
		return fmt.Errorf("the JSON is damaged after message %d, near byte %d (%w); %s", r.number, r.tokens.InputOffset(), err, exportAgain)
	}
	if errors.Is(err, io.EOF) && len(r.open) > 1 {
		return io.ErrUnexpectedEOF
	}
	return err
}

// take returns the value that the token completes, if it completes one.
func (r *jsonReader) take(token json.Token) (jsonValue, error) {
	const deepest = 32
	top := &r.open[len(r.open)-1]
	switch token := token.(type) {
	case json.Delim:
		if token == '}' || token == ']' {
			return r.closeValue(), nil
		}
		if len(r.open) > deepest {
			return jsonValue{}, text.OverLimit(deepest, "levels of JSON", exportAgain)
		}
		top.hasKey = false
		r.open = append(r.open, jsonValue{isObject: token == '{'})
	case string:
		if !top.isObject {
			return jsonValue{message: token}, nil
		}
		top.takeScalar(token)
	case json.Number:
		top.takeScalar(string(token))
	default:
		top.hasKey = false
	}
	return jsonValue{}, nil
}

func (r *jsonReader) closeValue() jsonValue {
	closed := r.open[len(r.open)-1]
	r.open = r.open[:len(r.open)-1]
	if closed.field != "" {
		r.open[len(r.open)-1].set(closed.field, closed.value)
	}
	return closed
}

func (v *jsonValue) takeScalar(s string) {
	switch {
	case !v.isObject:
	case v.hasKey:
		v.set(v.key, s)
		v.hasKey = false
	default:
		v.key, v.hasKey = s, true
	}
}

func (v *jsonValue) set(name, value string) {
	switch {
	case isMessageField(name):
		v.message = value
	case isTimeField(name):
		v.sent = value
	case isField(name, "field"):
		v.field = value
	case isField(name, "value"):
		v.value = value
	}
}
