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

// Note accounts for a key that the policies don't say the same as.
type Note struct {
	Outcome Outcome `json:"outcome"`
	Line    int     `json:"line"`
	Path    string  `json:"path"`
	Reason  string  `json:"reason"`
	// Types are the instance types that the reason is about.
	Types []string `json:"instance_types,omitempty"`
	// Keys are those below a skipped one, which go with it.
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

// remark is a note in the making. Its outcome waits for the end, since what
// one pool can't take, another may.
type remark struct {
	at     *node
	reason string
	types  distinct
}

type remarkKey struct{ path, reason string }

// remark says something about a node, and leaves its keys to be accounted for.
func (im *importer) remark(at *node, reason string, types ...string) {
	key := remarkKey{at.path, reason}
	if im.remarked[key] == nil {
		im.remarked[key] = &remark{at: at, reason: reason}
		im.remarks = append(im.remarks, im.remarked[key])
	}
	im.remarked[key].types.add(types...)
}

// skip accounts for a node and all below it.
func (im *importer) skip(at *node, reason string, types ...string) {
	at.listed = true
	im.remark(at, reason, types...)
}

func (r *remark) note() Note {
	note := Note{Outcome: Changed, Line: r.at.line, Path: r.at.path, Reason: r.reason, Types: r.types.items}
	if !r.at.listed || r.at.kind == absent || r.at.carried {
		return note
	}
	var keys distinct
	r.at.walk(func(n *node) {
		if n != r.at && n.key != "" {
			keys.add(printable(n.key))
		}
	})
	note.Outcome, note.Keys = Skipped, keys.items
	return note
}

func (im *importer) notes() []Note {
	notes := make([]Note, len(im.remarks))
	for i, r := range im.remarks {
		notes[i] = r.note()
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.Line, b.Line)) })
	return notes
}

// reasons say why keys of a format have no place in a policy. Each is found by
// "Parent.Key" or else by "Key".
type reasons map[string]string

func (rs reasons) of(n *node) string {
	steps := strings.Split(indexes.ReplaceAllString(n.path, ""), ".")
	return cmp.Or(n.spare, rs[strings.Join(steps[max(0, len(steps)-2):], ".")], rs[n.key])
}

// listRest gives a note to all that is neither carried nor listed, each as high
// in the tree as one reason holds.
func (im *importer) listRest(n *node, rs reasons, inherited string) {
	if n.carried || n.listed {
		return
	}
	own := rs.of(n)
	reason := cmp.Or(own, inherited)
	touched := n.holds(func(c *node) bool { return c.carried || c.listed })
	switch {
	case !touched && (own == "" || len(n.children) == 0) && !n.holds(func(c *node) bool { return c.kind == scalar }):
		im.skip(n, emptyValue)
	case touched || own == "" && n.holds(func(c *node) bool { return rs.of(c) != "" }):
		for _, c := range n.children {
			im.listRest(c, rs, reason)
		}
	default:
		im.skip(n, reason)
	}
}

// distinct is a list without repeats, in the order of first sight.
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
