package importer

import (
	"errors"
	"io"
	"strings"

	// This is a port of libyaml, so it reads a file as the Python tools do.
	"go.yaml.in/yaml/v4"

	"github.com/nodewake/nodewake/internal/text"
)

func (b *builder) parseYAML(text string) *node {
	root := &node{kind: null}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			b.yamlSyntaxError(text, err)
			return root
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root.given():
			b.stop(document.Line, "a second YAML document starts here, and either could be the config; keep one to a file")
			return root
		default:
			b.fromYAML(root, document.Content[0], 0)
		}
	}
}

func (b *builder) yamlSyntaxError(source string, err error) {
	fix := "check the indentation, quotes and brackets there"
	switch {
	case strings.Contains(source, "[global]") || strings.Contains(source, "[cluster "):
		b.stop(0, "this is a ParallelCluster 2 config; convert it with pcluster3-config-converter first")
		return
	case strings.HasPrefix(strings.TrimSpace(source), "```"):
		fix = "remove the ``` lines around the config"
	case strings.Contains(source, "\n\t"):
		fix = "indent with spaces, not tabs"
	}
	b.stop(0, "invalid YAML: %s; %s", text.Printable(clip(strings.TrimPrefix(err.Error(), "yaml: "))), fix)
}

func (b *builder) fromYAML(n *node, from *yaml.Node, depth int) {
	if !b.admit(from.Line, len(from.Value), depth) {
		return
	}
	if tag := from.ShortTag(); tag != "" && !strings.HasPrefix(tag, "!!") {
		b.fail(n, "this is an unfilled template: %s is for another tool to resolve; import the config that it produces", printable(tag))
	}
	switch from.Kind {
	case yaml.AliasNode:
		b.fromYAML(n, from.Alias, depth+1)
	case yaml.SequenceNode:
		n.kind = list
		for _, item := range from.Content {
			b.fromYAML(n.addItem(item.Line), item, depth+1)
		}
	case yaml.MappingNode:
		b.fromMapping(n, from, depth)
	default:
		if from.ShortTag() != "!!null" {
			n.kind, n.text = scalar, strings.TrimSpace(from.Value)
		}
	}
}

func (b *builder) fromMapping(n *node, from *yaml.Node, depth int) {
	n.kind = object
	var merges []*yaml.Node
	for i := 0; i+1 < len(from.Content); i += 2 {
		switch key, value := from.Content[i], from.Content[i+1]; {
		case !b.admit(key.Line, len(key.Value), depth):
			return
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merges = append(merges, value.Content...)
		case key.ShortTag() == "!!merge":
			merges = append(merges, value)
		case key.Kind != yaml.ScalarNode:
			b.stop(key.Line, "a key here is not a plain name; write it as one")
		default:
			b.fromYAML(n.addKey(key.Value, key.Line), value, depth+1)
		}
	}
	b.refuseRepeats(n)
	b.merge(n, merges, depth)
}

// merge adds what << brings. The mapping's own keys win, and then the earlier source's.
func (b *builder) merge(n *node, sources []*yaml.Node, depth int) {
	has := map[string]bool{}
	for _, c := range n.children {
		has[c.key] = true
	}
	for _, from := range sources {
		source := &node{path: n.path, line: from.Line}
		if b.fromYAML(source, from, depth+1); source.kind != object && !b.stopped {
			b.stop(from.Line, "<< merges only mappings; give it the alias of one")
		}
		for _, c := range source.children {
			if !has[c.key] {
				has[c.key] = true
				n.children = append(n.children, c)
			}
		}
	}
}
