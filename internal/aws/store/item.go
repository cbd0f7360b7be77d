package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The attributes that every record has besides its own.
const (
	versionAttribute = "version"
	formatAttribute  = "format"
)

type item = map[string]types.AttributeValue

// encode turns a record's JSON form into native attributes, so that an item
// reads in the console as it does in `--json`. The SDK's own encoder doesn't
// know omitzero, and would store unknown timestamps as year 1.
func encode[T any](value T) (item, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var fields map[string]any
	err = decoder.Decode(&fields)
	return attributesOf(fields), err
}

func attributesOf(fields map[string]any) item {
	it := make(item, len(fields))
	for name, field := range fields {
		it[name] = attributeOf(field)
	}
	return it
}

// attributeOf takes a value as package json decodes it.
func attributeOf(value any) types.AttributeValue {
	switch v := value.(type) {
	case map[string]any:
		return &types.AttributeValueMemberM{Value: attributesOf(v)}
	case []any:
		list := make([]types.AttributeValue, len(v))
		for i, element := range v {
			list[i] = attributeOf(element)
		}
		return &types.AttributeValueMemberL{Value: list}
	case string:
		return stringAttribute(v)
	case json.Number:
		return &types.AttributeValueMemberN{Value: string(v)}
	case bool:
		return &types.AttributeValueMemberBOOL{Value: v}
	}
	return &types.AttributeValueMemberNULL{Value: true}
}

// decode is the reverse of encode.
func decode[T any](it item) (value T, meta record.Meta, err error) {
	if format := integer(it, formatAttribute); format > record.Format {
		return value, meta, fmt.Errorf("it has format %d, but this version reads up to %d; upgrade nodewake", format, record.Format)
	}
	meta.Version = integer(it, versionAttribute)
	if expires := integer(it, resources.ExpiryAttribute); expires != 0 {
		meta.ExpiresAt = time.Unix(expires, 0).UTC()
	}
	err = json.Unmarshal(appendJSON(nil, &types.AttributeValueMemberM{Value: it}), &value)
	return value, meta, err
}

func appendJSON(out []byte, value types.AttributeValue) []byte {
	switch v := value.(type) {
	case *types.AttributeValueMemberM:
		out = append(out, '{')
		comma := ""
		for name, field := range v.Value {
			out = append(appendString(append(out, comma...), name), ':')
			out, comma = appendJSON(out, field), ","
		}
		return append(out, '}')
	case *types.AttributeValueMemberL:
		out = append(out, '[')
		comma := ""
		for _, element := range v.Value {
			out, comma = appendJSON(append(out, comma...), element), ","
		}
		return append(out, ']')
	case *types.AttributeValueMemberS:
		return appendString(out, v.Value)
	case *types.AttributeValueMemberN:
		return append(out, v.Value...)
	case *types.AttributeValueMemberBOOL:
		return strconv.AppendBool(out, v.Value)
	}
	return append(out, "null"...)
}

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // A string always has a JSON form.
	return append(out, quoted...)
}

// integer reads a number attribute, as 0 if it is absent or something else.
func integer(it item, name string) int64 {
	if n, ok := it[name].(*types.AttributeValueMemberN); ok {
		value, _ := strconv.ParseInt(n.Value, 10, 64)
		return value
	}
	return 0
}

// textOf reads a string attribute, as "" if it is absent or something else.
func textOf(it item, name string) string {
	if s, ok := it[name].(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}
