package importer

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nodewake/nodewake/shared/policy"
)

// Limits on a config, counted with its aliases expanded.
const (
	maxDepth  = 32
	maxValues = 100_000
	maxText   = 4 * policy.MaxFileSize
)

// parse gives the config's tree, or nil after reporting why there is none.
func (im *importer) parse(data []byte) *node {
	text, ok := im.decode(data)
	if !ok {
		return nil
	}
	text = withoutTitle(text)
	b := &builder{importer: im}
	var root *node
	if isJSON(im.file, text) {
		root = b.parseJSON(text)
	} else {
		root = b.parseYAML(text)
	}
	// A template is often no valid YAML, and its syntax errors would hide the cause.
	blanks := blanksInText(text)
	if len(im.problems) == 0 {
		blanks = blanksInTree(root)
	}
	im.refuseTemplate(blanks)
	if len(im.problems) > 0 {
		return nil
	}
	return root
}

func (im *importer) decode(data []byte) (string, bool) {
	if len(data) > policy.MaxFileSize {
		im.fail(&node{}, "the file is over %d MiB, which no cluster's config is; check that it is the right file", policy.MaxFileSize>>20)
		return "", false
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		im.fail(&node{}, "this is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8")
		return "", false
	}
	// Text pasted from a web page is often indented with no-break spaces.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "").Replace(text), true
}

// withoutTitle blanks a first line of prose, which no YAML or JSON object begins with.
func withoutTitle(text string) string {
	body := strings.TrimLeft(text, " \t\n")
	title, rest, more := strings.Cut(body, "\n")
	if !more || strings.ContainsAny(title, ":{[") || strings.IndexAny(title, "#/-%`") == 0 || !strings.Contains(rest, ":") {
		return text
	}
	return text[:len(text)-len(body)] + "\n" + rest
}

func isJSON(name, text string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext != ".yaml" && ext != ".yml" && strings.IndexAny(strings.TrimSpace(text), "{/") == 0
}

// builder makes the tree, for JSON and YAML alike, within the limits.
type builder struct {
	*importer
	values, bytes int
	stopped       bool
}

// admit counts a value against the limits, and reports whether to go on.
func (b *builder) admit(line, size, depth int) bool {
	b.values++
	b.bytes += size
	switch {
	case b.stopped:
	case depth > maxDepth:
		b.stop(line, "the file nests over %d levels deep; check its brackets and aliases", maxDepth)
	case b.values > maxValues || b.bytes > maxText:
		b.stop(line, "the file holds over %d values or %d MiB, counting what its aliases repeat; import fewer queues at a time", maxValues, maxText>>20)
	}
	return !b.stopped
}

func (b *builder) stop(line int, format string, args ...any) {
	b.fail(&node{line: line}, format, args...)
	b.stopped = true
}

func (n *node) addItem(line int) *node {
	item := &node{kind: null, path: fmt.Sprintf("%s[%d]", n.path, len(n.children)), line: line}
	n.children = append(n.children, item)
	return item
}

func (n *node) addKey(key string, line int) *node {
	member := &node{kind: null, key: key, path: keyPath(n.path, key), line: line}
	n.children = append(n.children, member)
	return member
}

// refuseRepeats stops at a key that is given twice, since either could be the one meant.
func (b *builder) refuseRepeats(n *node) {
	first := make(map[string]int, len(n.children))
	for _, c := range n.children {
		if line, seen := first[c.key]; seen {
			b.fail(c, "duplicate key, first given on line %d; keep one of the two", line)
		}
		first[c.key] = c.line
	}
}
