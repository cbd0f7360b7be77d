package policy

import "github.com/goccy/go-yaml/token"

// The YAML parser's time or memory grows with the square of each of these.
const (
	maxYAMLEntries  = 5000
	maxYAMLWordSize = 1024
)

// admitTokens applies the limits before the parser runs.
func (r *reader) admitTokens(tokens token.Tokens) bool {
	if len(tokens) > maxValues {
		r.stop(tokenPlace(tokens[maxValues], ""), "the file holds over %d words and marks; split it, or write it as JSON", maxValues)
		return false
	}
	var open nesting
	for _, t := range tokens {
		switch entries := open.advance(t); {
		case entries > maxYAMLEntries:
			r.stop(tokenPlace(t, ""), "a list or an object has over %d entries; split it, or write it as JSON", maxYAMLEntries)
		case len(open.blocks)+len(open.brackets) > maxDepth:
			r.tooDeep(tokenPlace(t, ""))
		case len(t.Value) > maxYAMLWordSize && t.Type != token.CommentType:
			r.stop(tokenPlace(t, ""), "a name or a value is over %d bytes long; check its quotes, or write the file as JSON", maxYAMLWordSize)
		default:
			continue
		}
		return false
	}
	return true
}

// nesting follows the lists and objects that are open, without parsing them.
type nesting struct {
	// blocks are those marked by indentation.
	blocks []block
	// brackets holds the number of commas so far within each [ or {.
	brackets []int
}

type block struct{ column, entries int }

// advance takes the next token. If that starts an entry, it returns how many
// the list or object now has.
func (n *nesting) advance(t *token.Token) int {
	switch is, inner := t.Type, len(n.brackets)-1; {
	case is == token.SequenceStartType || is == token.MappingStartType:
		n.brackets = append(n.brackets, 0)
	case inner >= 0 && (is == token.SequenceEndType || is == token.MappingEndType):
		n.brackets = n.brackets[:inner]
	case inner >= 0 && is == token.CollectEntryType:
		n.brackets[inner]++
		return n.brackets[inner]
	case inner >= 0:
	case is == token.DocumentHeaderType:
		n.blocks = nil
	case is == token.SequenceEntryType || is == token.MappingKeyType:
		return n.enter(t.Position.Column)
	case is == token.MappingValueType && t.Prev != nil:
		return n.enter(t.Prev.Position.Column)
	}
	return 0
}

func (n *nesting) enter(column int) int {
	for len(n.blocks) > 0 && n.blocks[len(n.blocks)-1].column > column {
		n.blocks = n.blocks[:len(n.blocks)-1]
	}
	if len(n.blocks) == 0 || n.blocks[len(n.blocks)-1].column < column {
		n.blocks = append(n.blocks, block{column: column})
	}
	inner := &n.blocks[len(n.blocks)-1]
	inner.entries++
	return inner.entries
}
