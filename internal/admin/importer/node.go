package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

type kind int

const (
	// absent stands for a key that the file doesn't have.
	absent kind = iota
	null
	scalar
	list
	object
)

// node is a value of the config, with what has become of it.
type node struct {
	kind kind
	// key is empty for an item of a list.
	key, path string
	line      int
	text      string
	children  []*node

	// carried is set on a leaf that has had its effect on the policies.
	carried bool
	// listed is set once a note accounts for the node and all below it.
	listed bool
	// spare says why the node has no effect, should it turn out to have none.
	spare string
}

// newNode copies a parsed value. line is that of its key, if it has one.
func newNode(from document.Value, key string, line int) *node {
	n := &node{key: key, path: from.At.Path, line: line, text: strings.TrimSpace(from.Text)}
	switch from.Kind {
	case document.Broken, document.Null:
		n.kind = null
	case document.Bool, document.Number, document.String:
		n.kind = scalar
	case document.List:
		n.kind = list
		for _, item := range from.Items {
			n.children = append(n.children, newNode(item, "", item.At.Line))
		}
	case document.Object:
		n.kind = object
		for _, m := range from.Members {
			n.children = append(n.children, newNode(m.Value, m.Key, m.KeyAt.Line))
		}
	}
	return n
}

// given reports whether the config has a value here.
func (n *node) given() bool { return n.kind != absent && n.kind != null }

// at follows keys downwards. Where they lead nowhere it gives an absent node.
func (n *node) at(keys ...string) *node {
	for _, key := range keys {
		if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
			n = n.children[i]
		} else {
			n = &node{key: key, path: document.FieldPath(n.path, key), line: n.line}
		}
	}
	return n
}

// firstGiven picks the value that wins, or the last if none is given.
func firstGiven(nodes ...*node) *node {
	winner := nodes[len(nodes)-1]
	for _, n := range slices.Backward(nodes[:len(nodes)-1]) {
		if n.given() {
			winner.spare, winner = overridden, n
		}
	}
	return winner
}

// walk visits the node and all below it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, c := range n.children {
		c.walk(visit)
	}
}

// holds reports whether the test is true of the node or of any below it.
func (n *node) holds(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.children, func(c *node) bool { return c.holds(test) })
}

func carry(nodes ...*node) {
	for _, n := range nodes {
		n.carried = len(n.children) == 0
	}
}

// String names the value for a message.
func (n *node) String() string {
	switch n.kind {
	case scalar:
		return strconv.Quote(text.Excerpt(n.text))
	case list:
		return "a list"
	case object:
		return "a mapping"
	default:
		return "nothing"
	}
}

// printable keeps the file's own text from steering a terminal.
func printable(s string) string { return text.Word(text.Excerpt(s)) }
