package importer

import (
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// value is a part of the config, and records whether it was carried over.
type value struct {
	// inFile is false for a key that the file doesn't have.
	inFile bool
	kind   document.Kind
	// key is empty for an item of a list.
	key, path string
	line      int
	text      string
	children  []*value
	// omitted are the keys and items that a template removes with AWS::NoValue.
	omitted []*value
	// placeholder is what stands in place of the value, or of a part of it, as in ${SUBNET}.
	placeholder string
	// defaults names the template's parameters whose defaults gave the value.
	defaults []string

	// consulted is set once the import has asked for the value.
	consulted bool
	// excused is set if the policies can do without a value that has a placeholder.
	excused bool
	// carried is set on a leaf that was carried over to the policies.
	carried bool
	// noted is set once a note covers the value and all below it.
	noted bool
	// whyUnused is the reason for the note, if the value ends up not carried over.
	whyUnused string
}

// given reports whether the config has a value here.
func (n *value) given() bool { return n.inFile && n.kind != document.Null }

func (n *value) isList() bool    { return n.kind == document.List }
func (n *value) isMapping() bool { return n.kind == document.Object }
func (n *value) isScalar() bool  { return n.given() && !n.isList() && !n.isMapping() }

// at follows keys downwards. Where they lead nowhere it gives an absent value.
func (n *value) at(keys ...string) *value {
	for _, key := range keys {
		hasKey := func(c *value) bool { return c.key == key }
		if i := slices.IndexFunc(n.children, hasKey); i >= 0 {
			n = n.children[i]
		} else if i := slices.IndexFunc(n.omitted, hasKey); i >= 0 {
			n = n.omitted[i]
		} else {
			n = &value{key: key, path: document.FieldPath(n.path, key), line: n.line}
		}
		n.consulted = true
	}
	return n
}

// firstGiven returns the first value that is given, or else the last. It marks the values
// after that one as overridden.
func firstGiven(values ...*value) *value {
	winner := values[len(values)-1]
	for _, n := range slices.Backward(values[:len(values)-1]) {
		if n.given() {
			winner.whyUnused, winner = overridden, n
		}
	}
	return winner
}

// addKeysBelow adds the keys at every level below the value.
func (n *value) addKeysBelow(keys *distinct) {
	for _, c := range n.children {
		if c.key != "" {
			keys.add(printable(c.key))
		}
		c.addKeysBelow(keys)
	}
}

// contains reports whether the test is true of the value or of any below it.
func (n *value) contains(test func(*value) bool) bool {
	return test(n) || slices.ContainsFunc(n.children, func(c *value) bool { return c.contains(test) })
}

// carry marks leaves as carried over to the policies.
func carry(values ...*value) {
	for _, n := range values {
		n.carried = len(n.children) == 0
	}
}

// String names the value for a message.
func (n *value) String() string {
	switch {
	case n.isList():
		return "a list"
	case n.isMapping():
		return "a mapping"
	case n.given():
		return strconv.Quote(text.Excerpt(n.text))
	}
	return "nothing"
}

// printable makes the config's text short and safe for a terminal.
func printable(s string) string { return text.Word(text.Excerpt(s)) }
