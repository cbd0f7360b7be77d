package importer

import (
	"strings"

	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/internal/text"
)

// parseJSON allows comments and trailing commas.
func (b *builder) parseJSON(source string) *node {
	root := &node{kind: null}
	// The parser recurses without a limit. This many levels still fit a stack.
	const maxBrackets = 20_000
	if strings.Count(source, "[")+strings.Count(source, "{") > maxBrackets {
		b.stop(0, "the file has over %d lists and objects; check its brackets, or import fewer partitions at a time", maxBrackets)
		return root
	}
	// The parser wants a line end after a final // comment.
	value, err := hujson.Parse([]byte(source + "\n"))
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "\n")
		b.stop(0, "invalid JSON: %s; check the commas, straight double quotes and brackets there", text.Printable(clip(cause)))
		return root
	}
	b.fromJSON(root, value, &lineCounter{text: source}, 0)
	return root
}

func (b *builder) fromJSON(n *node, from hujson.Value, lines *lineCounter, depth int) {
	if !b.admit(n.line, 0, depth) {
		return
	}
	switch from := from.Value.(type) {
	case *hujson.Object:
		n.kind = object
		for _, m := range from.Members {
			name, _ := m.Name.Value.(hujson.Literal)
			b.fromJSON(n.addKey(name.String(), lines.at(m.Name.StartOffset)), m.Value, lines, depth+1)
		}
		b.refuseRepeats(n)
	case *hujson.Array:
		n.kind = list
		for _, item := range from.Elements {
			b.fromJSON(n.addItem(lines.at(item.StartOffset)), item, lines, depth+1)
		}
	case hujson.Literal:
		if from.Kind() != 'n' {
			n.kind, n.text = scalar, strings.TrimSpace(from.String())
		}
	}
}

// lineCounter turns rising byte offsets into lines.
type lineCounter struct {
	text           string
	offset, breaks int
}

func (c *lineCounter) at(offset int) int {
	c.breaks += strings.Count(c.text[c.offset:offset], "\n")
	c.offset = offset
	return c.breaks + 1
}
