package startup

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Dimension is something that starts are grouped and filtered by.
type Dimension string

// The dimensions. Warm has the values "warm" and "cold".
const (
	Partition Dimension = "partition"
	Pool      Dimension = "pool"
	Type      Dimension = "type"
	Zone      Dimension = "zone"
	Market    Dimension = "market"
	Image     Dimension = "image"
	Label     Dimension = "label"
	Warm      Dimension = "warm"
)

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{Partition, Pool, Type, Zone, Market, Image, Label, Warm}
}

// ParseDimensions reads names, and drops those that repeat.
func ParseDimensions(names []string) ([]Dimension, error) {
	var list []Dimension
	for _, name := range names {
		d := Dimension(strings.TrimSpace(name))
		if !slices.Contains(Dimensions(), d) {
			return nil, fmt.Errorf("starts have no %q: use partition, pool, type, zone, market, image, label or warm", name)
		}
		if !slices.Contains(list, d) {
			list = append(list, d)
		}
	}
	return list, nil
}

// InLogs says whether Slurm's log can give the dimension. Only some logs name types.
func (d Dimension) InLogs() bool { return d == Partition || d == Pool || d == Type }

// Of is a start's value in the dimension, or "" if unknown. A start that got no instance takes the type and
// market of its last attempt, so that its failure counts against them.
func (d Dimension) Of(l *lifecycle.Lifecycle) string {
	var last lifecycle.Attempt
	if len(l.Attempts) > 0 {
		last = l.Attempts[len(l.Attempts)-1]
	}
	switch d {
	case Partition:
		return l.Partition
	case Pool:
		return l.Pool
	case Type:
		return cmp.Or(l.InstanceType, last.InstanceType)
	case Zone:
		return l.Zone
	case Market:
		return string(cmp.Or(l.Market, last.Market))
	case Image:
		return l.Image
	case Label:
		return l.Label
	case Warm:
		if l.Warm {
			return "warm"
		}
		return "cold"
	}
	return ""
}

// Key is a group's value in each dimension that it was grouped by.
type Key map[Dimension]string

// KeyOf is the group that a start falls in.
func KeyOf(l *lifecycle.Lifecycle, by []Dimension) Key {
	key := make(Key, len(by))
	for _, d := range by {
		key[d] = d.Of(l)
	}
	return key
}

// Cells are the key's values for a table.
func (k Key) Cells(by []Dimension) []string {
	cells := make([]string, len(by))
	for i, d := range by {
		cells[i] = cmp.Or(k[d], "-")
	}
	return cells
}

// GroupID encodes a start's key as a string that compares and sorts as the key does.
func GroupID(l *lifecycle.Lifecycle, by []Dimension) string {
	var id strings.Builder
	for _, d := range by {
		id.WriteString(strings.ReplaceAll(d.Of(l), "\x00", "\x00\x01"))
		id.WriteString("\x00\x00")
	}
	return id.String()
}

// Filter lists values or globs by dimension. A start passes if it matches one in every listed dimension.
type Filter map[Dimension][]string

// Check refuses a value that no start can have.
func (f Filter) Check() error {
	markets := []string{string(lifecycle.OnDemand), string(lifecycle.Spot), string(lifecycle.CapacityBlock)}
	for d, allowed := range (Filter{Market: markets, Warm: {"warm", "cold"}}) {
		for _, value := range f[d] {
			if !slices.ContainsFunc(allowed, func(one string) bool { return matches(value, one) }) {
				return fmt.Errorf("%s can't be %q: use %s", d, value, strings.Join(allowed, " or "))
			}
		}
	}
	return nil
}

// Admits says whether a start passes the filter.
func (f Filter) Admits(l *lifecycle.Lifecycle) bool {
	for d, patterns := range f {
		value := d.Of(l)
		if len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, value) }) {
			return false
		}
	}
	return true
}

func matches(pattern, value string) bool {
	matched, _ := path.Match(pattern, value) // An invalid glob can still match literally.
	return matched || pattern == value
}

// Selection picks starts. The zero value picks all.
type Selection struct {
	Period
	Filter Filter
	Node   lifecycle.NodeName
}

// Admits says whether a start is picked.
func (s Selection) Admits(l *lifecycle.Lifecycle) bool {
	return (s.Node == "" || l.Node == s.Node) && s.Has(Began(l)) && s.Filter.Admits(l)
}

// Apply keeps the picked starts, in place.
func (s Selection) Apply(all []lifecycle.Lifecycle) []lifecycle.Lifecycle {
	return slices.DeleteFunc(all, func(l lifecycle.Lifecycle) bool { return !s.Admits(&l) })
}
