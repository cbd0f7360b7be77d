// Package catalog knows EC2's instance types: their sizes, abilities and list
// prices.
package catalog

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// Catalog is a fixed set of instance types, safe for concurrent use. It includes
// the types that can't back a node too, so that they can be refused by name.
type Catalog struct {
	types  []InstanceType
	byName map[string]int
}

// New makes a catalogue that lists the given types in the given order.
func New(types []InstanceType) *Catalog {
	c := &Catalog{types: slices.Clone(types), byName: make(map[string]int, len(types))}
	for i, t := range types {
		c.byName[strings.ToLower(t.Name)] = i
	}
	return c
}

// Lookup finds a type by name, in any case.
func (c *Catalog) Lookup(name string) (InstanceType, bool) {
	i, ok := c.byName[strings.ToLower(name)]
	if !ok {
		return InstanceType{}, false
	}
	return c.types[i], true
}

// IsGlob reports whether s is a pattern for Match rather than one type's name.
func IsGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// Match lists every type whose name fits a glob of *, ? and [a-z], in any case.
func (c *Catalog) Match(glob string) ([]InstanceType, error) {
	// Shells negate a class with !, which path.Match would take as a member.
	pattern := strings.ReplaceAll(strings.ToLower(glob), "[!", "[^")
	var found []InstanceType
	for _, t := range c.types {
		ok, err := path.Match(pattern, strings.ToLower(t.Name))
		if err != nil {
			return nil, fmt.Errorf("matching %q: %w", glob, err)
		}
		if ok {
			found = append(found, t)
		}
	}
	return found, nil
}

// Nearest guesses what was meant by a name that Lookup doesn't know: a type,
// or for a bare family such as "r7a" the glob of its sizes.
func (c *Catalog) Nearest(name string) (string, bool) {
	name = strings.ToLower(name)
	names := make([]string, len(c.types))
	for i, t := range c.types {
		if t.Family() == name {
			return name + ".*", true
		}
		names[i] = t.Name
	}
	best := text.Nearest(name, names)
	return best, best != ""
}
