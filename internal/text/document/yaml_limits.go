package document

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The YAML parser's time or memory grows with the square of each of these.
const (
	maxYAMLEntries = 5000
	maxYAMLKeySize = 1024
)

// tokensWithinLimits applies the limits before the parser runs.
func (b *builder) tokensWithinLimits(tokens token.Tokens) bool {
	if most := b.options.MaxTokens; len(tokens) > most {
		b.stop(tokenPlace(tokens[most], ""), "the file holds over %d words and marks; split it, or write it as JSON", most)
		return false
	}
	var open nesting
	for i, t := range tokens {
		isKey := i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
		switch entries := open.advance(t); {
		case entries > maxYAMLEntries:
			b.stop(tokenPlace(t, ""), "a list or an object has over %d entries; split it, or write it as JSON", maxYAMLEntries)
		case len(open.blocks)+len(open.brackets) > maxDepth:
			b.tooDeep(tokenPlace(t, ""))
		case isKey && len(t.Value) > maxYAMLKeySize:
			b.stop(tokenPlace(t, ""), "a name is over %d bytes long; check its quotes, or write the file as JSON", maxYAMLKeySize)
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
	// brackets has the number of commas so far within each [ or {.
	brackets []int
}

type block struct{ indent, entries int }

// advance takes the next token. If the token starts an entry, advance returns
// how many entries its list or object has so far.
func (n *nesting) advance(t *token.Token) int {
	inner := len(n.brackets) - 1
	switch is := t.Type; {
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
	case is == token.SequenceEntryType:
		// A dash may stand in its key's column, yet is one level deeper.
		return n.enter(2*t.Position.Column + 1)
	case is == token.MappingKeyType:
		return n.enter(2 * t.Position.Column)
	case is == token.MappingValueType && t.Prev != nil:
		return n.enter(2 * t.Prev.Position.Column)
	}
	return 0
}

// enter counts an entry at an indent, which is in half columns.
func (n *nesting) enter(indent int) int {
	n.blocks = slices.DeleteFunc(n.blocks, func(b block) bool { return b.indent > indent })
	if len(n.blocks) == 0 || n.blocks[len(n.blocks)-1].indent < indent {
		n.blocks = append(n.blocks, block{indent: indent})
	}
	inner := &n.blocks[len(n.blocks)-1]
	inner.entries++
	return inner.entries
}
