package document

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/nodewake/nodewake/internal/text"
)

// ParseYAML gives one value for each YAML document that isn't empty, or none if
// the source has a syntax error or is over a limit.
func ParseYAML(source string, options Options) ([]Value, []Problem) {
	b := &builder{options: options}
	tokens := slices.DeleteFunc(lexer.Tokenize(source), func(t *token.Token) bool { return t.Type == token.CommentType })
	if !b.tokensWithinLimits(tokens) {
		return b.result()
	}
	if options.RefuseSlips {
		b.refuseSlips(tokens, source)
	}
	var roots []Value
	for _, document := range splitDocuments(fillEmptyTags(tokens)) {
		// Duplicate keys get the same message as in JSON, from dropDuplicates.
		file, err := parser.Parse(document, 0, parser.AllowDuplicateMapKey())
		if err != nil {
			b.yamlSyntaxError(err, source)
			break
		}
		for _, doc := range file.Docs {
			y := yamlTree{builder: b, anchors: map[string]*Value{}}
			if root := y.value(doc.Body, "", 0); root.Kind != Null {
				roots = append(roots, root)
			}
		}
	}
	return b.result(roots...)
}

// splitDocuments cuts at each --- and ..., and leaves out directives. Given
// the whole file, the parser silently drops all that follows an empty document.
func splitDocuments(tokens token.Tokens) (documents []token.Tokens) {
	var current token.Tokens
	for _, t := range tokens {
		if t.Type != token.DocumentHeaderType && t.Type != token.DocumentEndType {
			current = append(current, t)
			continue
		}
		if !isDirective(current) {
			documents = append(documents, current)
		}
		current = nil
	}
	return append(documents, current)
}

// isDirective reports whether the tokens are one line such as %YAML 1.2.
func isDirective(tokens token.Tokens) bool {
	return len(tokens) > 0 && tokens[0].Type == token.DirectiveType && tokens[0].Position.Line == tokens[len(tokens)-1].Position.Line
}

func (b *builder) yamlSyntaxError(err error, source string) {
	at, cause := Start(), err.Error()
	fix := "check the indentation, quotes and brackets here"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, cause = tokenPlace(syntax.GetToken(), ""), syntax.GetMessage()
	}
	if lines := strings.Split(source, "\n"); at.Line <= len(lines) && strings.Contains(lines[at.Line-1], "*") {
		fix = "put a glob that starts with * or [ in quotes, and " + fix
	}
	if strings.Contains(cause, "\t") || strings.Contains(cause, "tab character") {
		cause, fix = "a tab is used to indent", "indent with spaces"
	}
	b.stop(at, "invalid YAML: %s; %s", text.Printable(text.Excerpt(cause)), fix)
}

func tokenPlace(t *token.Token, path string) Place {
	if t == nil || t.Position == nil {
		return Place{Line: 1, Column: 1, Path: path}
	}
	return Place{Line: max(t.Position.Line, 1), Column: max(t.Position.Column, 1), Path: path}
}

// yamlTree turns one YAML document into values.
type yamlTree struct {
	*builder
	// anchors has nil for an anchor whose value is still being read.
	anchors map[string]*Value
}

func (y yamlTree) value(node ast.Node, path string, depth int) Value {
	if node == nil {
		return Value{At: tokenPlace(nil, path), Kind: Null}
	}
	v := Value{At: tokenPlace(node.GetToken(), path)}
	if !y.withinLimits(v.At, depth) {
		return v
	}
	switch node := node.(type) {
	case *ast.MappingNode:
		if !node.IsFlowStyle && len(node.Values) > 0 {
			first := node.Values[0]
			v.At = tokenPlace(first.Key.GetToken(), path)
			if lacksSpace(first) && isUnquoted(first.Start.Next) { // This is an item of a list, as in {a: [arn:aws]}.
				return Value{At: v.At, Kind: String, Text: first.Key.GetToken().Value + ":" + first.Value.GetToken().Value}
			}
		}
		v.Kind, v.Members = Object, y.members(node, path, depth)
	case *ast.SequenceNode:
		v.Kind = List
		for i, item := range node.Values {
			v.Items = append(v.Items, y.value(item, ItemPath(path, i), depth+1))
		}
	case *ast.AnchorNode:
		name := node.Name.GetToken().Value
		y.anchors[name] = nil
		anchored := y.value(node.Value, path, depth+1)
		y.anchors[name] = &anchored
		return anchored
	case *ast.AliasNode:
		return y.alias(node, v.At, depth)
	case *ast.MappingKeyNode:
		return y.value(node.Value, path, depth+1)
	case *ast.TagNode:
		return y.tagged(node, v.At, depth)
	default:
		v.Kind, v.Text = yamlScalar(node)
		v.Verbatim = node.GetToken().Type == token.LiteralType
		y.textBytes += len(v.Text)
	}
	return v
}

func yamlScalar(node ast.Node) (Kind, string) {
	written := node.GetToken().Value
	switch node := node.(type) {
	case *ast.NullNode:
		return Null, ""
	case *ast.BoolNode:
		return Bool, written
	case *ast.LiteralNode:
		return String, node.Value.Value
	case *ast.IntegerNode, *ast.FloatNode:
		// YAML's versions disagree on numbers that JSON lacks, such as 010.
		// As text, they get no meaning that the user didn't intend.
		if json.Valid([]byte(written)) {
			return Number, written
		}
	}
	return String, written
}

func (y yamlTree) tagged(node *ast.TagNode, at Place, depth int) Value {
	v := y.value(node.Value, at.Path, depth+1)
	switch tag := node.Start.Value; tag {
	case "!!str":
		if v.Kind == Number || v.Kind == Bool {
			v.Kind = String
		}
	case "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map":
	default:
		if y.options.UnknownTag == nil {
			v.Tag = tag
			break
		}
		y.fail(at, "%s", y.options.UnknownTag(text.Excerpt(tag)))
		return Value{At: at}
	}
	return v
}

func (y yamlTree) alias(node *ast.AliasNode, at Place, depth int) Value {
	name := node.Value.GetToken().Value
	target, ok := y.anchors[name]
	if !ok {
		y.fail(at, "YAML reads a leading * as an alias, and there is no such anchor; for a glob, write %q in quotes", "*"+text.Excerpt(name))
		return Value{At: at}
	}
	if target == nil {
		y.tooDeep(at) // The value contains itself.
		return Value{At: at}
	}
	v := y.copy(*target, at.Path, depth)
	v.At = at
	return v
}

// copy repeats a value under another path. Every copy counts against the
// limits, which is what stops aliases of aliases from filling the memory.
func (y yamlTree) copy(from Value, path string, depth int) Value {
	v := Value{At: from.At, Kind: from.Kind, Text: from.Text, Tag: from.Tag}
	v.At.Path = path
	y.textBytes += len(v.Text)
	if !y.withinLimits(v.At, depth) {
		return Value{At: v.At}
	}
	for i, item := range from.Items {
		v.Items = append(v.Items, y.copy(item, ItemPath(path, i), depth+1))
	}
	for _, m := range from.Members {
		y.textBytes += len(m.Key)
		m.KeyAt.Path = FieldPath(path, m.Key)
		m.Value = y.copy(m.Value, m.KeyAt.Path, depth+1)
		v.Members = append(v.Members, m)
	}
	return v
}

// members reads an object's fields. Its own fields override those that << merges in.
func (y yamlTree) members(node *ast.MappingNode, path string, depth int) []Member {
	var own, merged []Member
	for _, pair := range node.Values {
		if pair.Key.IsMergeKey() {
			merged = append(merged, y.mergedMembers(y.value(pair.Value, path, depth+1))...)
			continue
		}
		key := y.value(pair.Key, path, depth+1)
		if key.Kind == List || key.Kind == Object {
			y.stop(key.At, "a key here is not a plain name; write it as one")
		}
		if y.options.RefuseSlips && lacksSpace(pair) {
			y.stop(key.At, "no space follows the colon after %s, so YAML reads no key here; add the space", key)
		}
		if key.Kind == Null {
			key.Text = pair.Key.GetToken().Value
		}
		key.At.Path = FieldPath(path, key.Text)
		own = append(own, Member{key.Text, key.At, y.value(pair.Value, key.At.Path, depth+1)})
	}
	given := map[string]bool{}
	return slices.DeleteFunc(append(y.dropDuplicates(own), merged...), func(m Member) bool {
		overridden := given[m.Key]
		given[m.Key] = true
		return overridden
	})
}

func (y yamlTree) mergedMembers(from Value) []Member {
	sources := []Value{from}
	if from.Kind == List {
		sources = from.Items
	}
	var members []Member
	for _, source := range sources {
		if source.Kind != Object && source.Kind != Broken {
			y.fail(source.At, "expected an object to merge, found %s; write it as in <<: *name", source)
		}
		members = append(members, source.Members...)
	}
	return members
}
