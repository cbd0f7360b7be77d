package policy

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// parseYAML gives one value for each document in the text.
func (r *reader) parseYAML(text string) []value {
	tokens := lexer.Tokenize(text)
	if !r.admitTokens(tokens) {
		return nil
	}
	var roots []value
	for _, document := range splitDocuments(tokens) {
		// Duplicate keys get the same message as in JSON, from dropRepeats.
		file, err := parser.Parse(document, 0, parser.AllowDuplicateMapKey())
		if err != nil {
			r.yamlSyntaxError(err, text)
			return nil
		}
		for _, doc := range file.Docs {
			y := yamlTree{reader: r, anchors: map[string]value{}}
			if root := y.value(doc.Body, "", 0); root.kind != kindNull {
				roots = append(roots, root)
			}
		}
	}
	return roots
}

// splitDocuments cuts at each --- and ..., and leaves out directives. Given
// the whole file, the parser silently drops all that follows an empty document.
func splitDocuments(tokens token.Tokens) []token.Tokens {
	var documents []token.Tokens
	start := 0
	cut := func(end int) {
		document := slices.DeleteFunc(slices.Clone(tokens[start:end]), func(t *token.Token) bool { return t.Type == token.CommentType })
		isDirective := len(document) > 0 && document[0].Type == token.DirectiveType &&
			end < len(tokens) && document[len(document)-1].Position.Line == document[0].Position.Line
		if len(document) > 0 && !isDirective {
			documents = append(documents, document)
		}
		start = end + 1
	}
	for i, t := range tokens {
		if t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType {
			cut(i)
		}
	}
	cut(len(tokens))
	return documents
}

func (r *reader) yamlSyntaxError(err error, text string) {
	at, cause := fileStart(), err.Error()
	fix := "check the indentation, quotes and brackets here"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, cause = tokenPlace(syntax.GetToken(), ""), syntax.GetMessage()
	}
	if lines := strings.Split(text, "\n"); at.line <= len(lines) && strings.Contains(lines[at.line-1], "*") {
		fix = "put a glob that starts with * or [ in quotes, and " + fix
	}
	if strings.Contains(cause, "\t") || strings.Contains(cause, "tab character") {
		cause, fix = "a tab is used to indent", "use spaces"
	}
	r.stop(at, "invalid YAML: %s; %s", clip(cause), fix)
}

func tokenPlace(t *token.Token, path string) place {
	if t == nil || t.Position == nil {
		return place{line: 1, column: 1, path: path}
	}
	return place{line: max(t.Position.Line, 1), column: max(t.Position.Column, 1), path: path}
}

// yamlTree turns one YAML document into values.
type yamlTree struct {
	*reader
	anchors map[string]value
}

func (y yamlTree) value(node ast.Node, path string, depth int) value {
	if node == nil {
		return value{at: tokenPlace(nil, path), kind: kindNull, text: "null"}
	}
	v := value{at: tokenPlace(node.GetToken(), path)}
	if !y.admit(v.at, depth) {
		return v
	}
	switch node := node.(type) {
	case *ast.MappingNode:
		v.kind, v.members = kindObject, y.members(node, path, depth)
		if !node.IsFlowStyle && len(node.Values) > 0 {
			v.at = tokenPlace(node.Values[0].Key.GetToken(), path)
		}
	case *ast.SequenceNode:
		v.kind = kindList
		for i, item := range node.Values {
			v.items = append(v.items, y.value(item, itemPath(path, i), depth+1))
		}
	case *ast.AnchorNode:
		v = y.value(node.Value, path, depth+1)
		y.anchors[node.Name.GetToken().Value] = v
	case *ast.AliasNode:
		return y.alias(node, v.at, depth)
	case *ast.MappingKeyNode:
		return y.value(node.Value, path, depth+1)
	case *ast.TagNode:
		return y.tagged(node, v.at, depth)
	default:
		v.kind, v.text = yamlScalar(node)
		y.textBytes += len(v.text)
	}
	return v
}

func yamlScalar(node ast.Node) (kind, string) {
	text := node.GetToken().Value
	switch node := node.(type) {
	case *ast.NullNode:
		return kindNull, "null"
	case *ast.BoolNode:
		return kindBool, strconv.FormatBool(node.Value)
	case *ast.LiteralNode:
		return kindString, node.Value.Value
	case *ast.IntegerNode, *ast.FloatNode:
		// YAML's versions disagree on numbers that JSON lacks, such as 010.
		// As text, they get no meaning that the user didn't intend.
		if json.Valid([]byte(text)) {
			return kindNumber, text
		}
	}
	return kindString, text
}

func (y yamlTree) tagged(node *ast.TagNode, at place, depth int) value {
	v := y.value(node.Value, at.path, depth+1)
	switch tag := node.Start.Value; tag {
	case "!!str":
		if v.kind == kindNumber || v.kind == kindBool {
			v.kind = kindString
		}
	case "!!int", "!!float", "!!bool", "!!seq", "!!map":
	default:
		y.fail(at, "the YAML tag %q means nothing here; write the value itself", clip(tag))
		return value{at: at}
	}
	return v
}

func (y yamlTree) alias(node *ast.AliasNode, at place, depth int) value {
	name := node.Value.GetToken().Value
	target, ok := y.anchors[name]
	if !ok {
		y.fail(at, "YAML reads a leading * as an alias, and there is no such anchor; for a glob, write %q in quotes", "*"+clip(name))
		return value{at: at}
	}
	v := y.copy(target, at.path, depth)
	v.at = at
	return v
}

// copy repeats a value under another path. Every copy counts against the
// limits, which is what stops aliases of aliases from filling the memory.
func (y yamlTree) copy(from value, path string, depth int) value {
	v := value{at: from.at, kind: from.kind, text: from.text}
	v.at.path = path
	y.textBytes += len(v.text)
	if !y.admit(v.at, depth) {
		return value{at: v.at}
	}
	for i, item := range from.items {
		v.items = append(v.items, y.copy(item, itemPath(path, i), depth+1))
	}
	for _, m := range from.members {
		y.textBytes += len(m.key)
		m.keyAt.path = fieldPath(path, m.key)
		m.value = y.copy(m.value, m.keyAt.path, depth+1)
		v.members = append(v.members, m)
	}
	return v
}

// members reads an object's fields. Its own beat those that a << merges in.
func (y yamlTree) members(node *ast.MappingNode, path string, depth int) []member {
	var own, merged []member
	for _, pair := range node.Values {
		if pair.Key.IsMergeKey() {
			merged = append(merged, y.mergedMembers(y.value(pair.Value, path, depth+1))...)
			continue
		}
		key := y.value(pair.Key, path, depth+1)
		key.at.path = fieldPath(path, key.text)
		own = append(own, member{key.text, key.at, y.value(pair.Value, key.at.path, depth+1)})
	}
	own = y.dropRepeats(own)
	given := make(map[string]bool, len(own))
	for _, m := range own {
		given[m.key] = true
	}
	for _, m := range merged {
		if !given[m.key] {
			given[m.key] = true
			own = append(own, m)
		}
	}
	return own
}

func (y yamlTree) mergedMembers(from value) []member {
	sources := []value{from}
	if from.kind == kindList {
		sources = from.items
	}
	var members []member
	for _, source := range sources {
		if source.kind != kindObject {
			y.expected(source, "an object to merge", "<<: *name")
		}
		members = append(members, source.members...)
	}
	return members
}
