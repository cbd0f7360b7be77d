package importer

import (
	"cmp"
	"slices"
	"strings"
)

// Outcome is what became of a key that has a note.
type Outcome string

// A key that was carried over as it stood has no note, and so no outcome.
const (
	// Changed is a key that was carried over in part, or with a difference.
	Changed Outcome = "changed"
	// Skipped is a key that has no effect on the policies.
	Skipped Outcome = "skipped"
)

// Note explains a key that the policies don't reproduce exactly.
type Note struct {
	Outcome Outcome `json:"outcome"`
	Line    int     `json:"line"`
	Path    string  `json:"path"`
	Reason  string  `json:"reason"`
	// Types are the instance types that the reason is about.
	Types []string `json:"instance_types,omitempty"`
	// Keys are those below a skipped key, which are skipped with it.
	Keys []string `json:"keys,omitempty"`
}

func (n Note) explanation() string {
	if len(n.Types) == 0 {
		return n.Reason
	}
	return n.Reason + ": " + strings.Join(n.Types, ", ")
}

const (
	unknownKey = "nodewake has no setting for it; if it should have, check the key's spelling and indentation"
	emptyValue = "it is empty"
	overridden = "a more specific setting overrides it everywhere"
)

// pendingNote is a note whose outcome is decided at the end, since a setting that one pool
// refuses may still be carried over to another.
type pendingNote struct {
	at     *value
	reason string
	types  distinct
}

type noteKey struct{ path, reason string }

// note adds a note on a value. The keys below the value still need notes of their own.
func (im *importer) note(at *value, reason string, types ...string) {
	key := noteKey{at.path, reason}
	if im.pendingByKey[key] == nil {
		im.pendingByKey[key] = &pendingNote{at: at, reason: reason}
		im.pending = append(im.pending, im.pendingByKey[key])
	}
	im.pendingByKey[key].types.add(types...)
}

// skip adds a note that covers a value and all below it.
func (im *importer) skip(at *value, reason string, types ...string) {
	at.noted = true
	im.note(at, reason, types...)
}

func (r *pendingNote) finish() Note {
	note := Note{Outcome: Changed, Line: r.at.line, Path: r.at.path, Reason: r.reason, Types: r.types.items}
	if !r.at.noted || !r.at.inFile || r.at.carried {
		return note
	}
	var keys distinct
	r.at.addKeysBelow(&keys)
	note.Outcome, note.Keys = Skipped, keys.items
	return note
}

func (im *importer) notes() []Note {
	notes := make([]Note, len(im.pending))
	for i, r := range im.pending {
		notes[i] = r.finish()
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Line, b.Line)) })
	return notes
}

// reasons say why keys of a format have no place in a policy. Each is found by
// "Parent.Key" or else by "Key".
type reasons map[string]string

func (rs reasons) of(n *value) string {
	steps := strings.Split(indexes.ReplaceAllString(n.path, ""), ".")
	return cmp.Or(n.whyUnused, rs[strings.Join(steps[max(0, len(steps)-2):], ".")], rs[n.key])
}

// noteRest adds notes for all values that are neither carried nor noted. One note covers a
// whole subtree where one reason applies to all of it.
func (im *importer) noteRest(n *value, rs reasons, inherited string) {
	if n.carried || n.noted {
		return
	}
	own := rs.of(n)
	reason := cmp.Or(own, inherited)
	touched := n.contains(func(c *value) bool { return c.carried || c.noted })
	explainedSection := own != "" && len(n.children) > 0
	reasonsBelow := own == "" && n.contains(func(c *value) bool { return rs.of(c) != "" })
	switch {
	case !touched && !explainedSection && !n.contains((*value).isScalar):
		im.skip(n, emptyValue)
	case touched || reasonsBelow:
		for _, c := range n.children {
			im.noteRest(c, rs, reason)
		}
	default:
		im.skip(n, reason)
	}
}

// distinct is a list without duplicates, in the order they were added.
type distinct struct {
	items []string
	seen  map[string]bool
}

func (d *distinct) add(items ...string) {
	if d.seen == nil {
		d.seen = map[string]bool{}
	}
	for _, item := range items {
		if !d.seen[item] {
			d.seen[item] = true
			d.items = append(d.items, item)
		}
	}
}
