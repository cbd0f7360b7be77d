package store

import (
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
	return objectFromJSON(data)
}

func objectFromJSON(data []byte) (item, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	it := make(item, len(fields))
	for name, field := range fields {
		value, err := fromJSON(field)
		if err != nil {
			return nil, err
		}
		it[name] = value
	}
	return it, nil
}

func fromJSON(data json.RawMessage) (types.AttributeValue, error) {
	switch data[0] {
	case '{':
		fields, err := objectFromJSON(data)
		return &types.AttributeValueMemberM{Value: fields}, err
	case '[':
		var elements []json.RawMessage
		err := json.Unmarshal(data, &elements)
		list := make([]types.AttributeValue, len(elements))
		for i := 0; i < len(elements) && err == nil; i++ {
			list[i], err = fromJSON(elements[i])
		}
		return &types.AttributeValueMemberL{Value: list}, err
	case '"':
		var s string
		err := json.Unmarshal(data, &s)
		return stringAttribute(s), err
	case 't', 'f':
		return &types.AttributeValueMemberBOOL{Value: data[0] == 't'}, nil
	case 'n':
		return &types.AttributeValueMemberNULL{Value: true}, nil
	}
	return &types.AttributeValueMemberN{Value: string(data)}, nil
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
