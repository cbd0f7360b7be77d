package importer

import (
	"errors"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

// build makes the config's tree from a parsed value, with a template's functions evaluated. It
// gives nil after reporting a config that is too large. root has the config's place.
func (im *importer) build(t *template, from document.Value, root *value) *value {
	t.fill(root, from, 0)
	if t.exhausted() {
		im.fail(&value{line: root.line, path: root.path}, "the template's functions make too large a config, or refer to themselves; import the config that the cluster was created from")
		return nil
	}
	return root
}

// fill gives n the content of a parsed value. For AWS::NoValue, n stays out of the file.
func (t *template) fill(n *value, from document.Value, depth int) {
	t.defaultsUsed = distinct{}
	v, err := t.evaluate(from, depth)
	n.defaults = slices.Concat(n.defaults, t.defaultsUsed.items)
	switch {
	case errors.Is(err, errNoValue):
		return
	case err != nil:
		n.inFile, n.kind, n.text, n.placeholder = true, document.String, err.Error(), err.Error()
		return
	}
	n.inFile, n.kind, n.text = true, v.Kind, strings.TrimSpace(v.Text)
	n.placeholder = placeholderIn(n.text)
	for i, item := range v.Items {
		t.addChild(n, &value{path: document.ItemPath(n.path, i), line: item.At.Line}, item, depth)
	}
	for _, m := range v.Members {
		t.addChild(n, &value{key: m.Key, path: document.FieldPath(n.path, m.Key), line: m.KeyAt.Line}, m.Value, depth)
	}
}

func (t *template) addChild(parent, child *value, from document.Value, depth int) {
	if t.exhausted() {
		return
	}
	t.fill(child, from, depth+1)
	if child.inFile {
		parent.children = append(parent.children, child)
	} else {
		parent.omitted = append(parent.omitted, child)
	}
}
