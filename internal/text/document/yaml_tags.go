package document

import "github.com/goccy/go-yaml/token"

// fillEmptyTags puts an empty text after each tag that has no value, as CloudFormation's
// !GetAZs may. The parser would take the keys or items that follow for the tag's value.
func fillEmptyTags(tokens token.Tokens) token.Tokens {
	filled := make(token.Tokens, 0, len(tokens))
	for i, t := range tokens {
		filled = append(filled, t)
		if t.Type == token.TagType && i > 0 && lacksValue(tokens, i) {
			filled = append(filled, token.DoubleQuote("", `""`, t.Position))
		}
	}
	return filled
}

func lacksValue(tokens token.Tokens, tag int) bool {
	if tag == len(tokens)-1 {
		return true
	}
	before, next := tokens[tag-1], tokens[tag+1]
	switch {
	case next.Type == token.CollectEntryType || next.Type == token.SequenceEndType || next.Type == token.MappingEndType:
		return true
	case next.Position.Line == tokens[tag].Position.Line:
		return false
	case before.Type == token.SequenceEntryType:
		return next.Position.Column <= before.Position.Column
	case before.Type != token.MappingValueType || tag < 2:
		return false
	case next.Type == token.SequenceEntryType: // A list's dashes may stand in its key's column.
		return next.Position.Column < tokens[tag-2].Position.Column
	}
	return next.Position.Column <= tokens[tag-2].Position.Column
}
