package document

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/nodewake/nodewake/internal/text"
)

var (
	dashOnLaterLine = regexp.MustCompile(`\n\s*-(\s|$)`)
	tabWithinLine   = regexp.MustCompile(`\S *\t[ \t]*\S`)
	colonAndSpace   = regexp.MustCompile(`:\s`)
)

// refuseSlips stops at the first typing mistake that the parser would give a meaning to.
// Other YAML parsers refuse these, or read them in another way.
func (b *builder) refuseSlips(tokens token.Tokens, source string) {
	var open nesting
	lines := strings.Split(source, "\n")
	for i, t := range tokens {
		open.advance(t)
		inBrackets := len(open.brackets) > 0
		before, at := tokens[max(i-1, 0)], tokenPlace(t, "")
		isBlockText := before.Type == token.LiteralType || before.Type == token.FoldedType
		startsEntry := t.Type == token.SequenceEntryType || t.Type == token.MappingValueType
		switch {
		case startsEntry && !inBrackets && indentedWithTab(lines[min(at.Line, len(lines))-1]):
			b.stop(at, "invalid YAML: a tab is used to indent; indent with spaces")
		case isUnquoted(t) && !isBlockText:
			b.checkUnquoted(t, before, inBrackets)
		}
	}
}

func (b *builder) checkUnquoted(t, before *token.Token, inBrackets bool) {
	written, at := strings.TrimSpace(t.Origin), tokenPlace(t, "")
	if strings.Contains(written, "\n") {
		at = tokenPlace(before, "") // The lexer may give such text the place of its end.
	}
	strayBracket := inBrackets && strings.ContainsAny(written, "[]{}")
	switch shown := text.Excerpt(text.OneLine(written)); {
	case dashOnLaterLine.MatchString(written):
		b.stop(at, "%q runs over several lines, and would be one value; give each item of the list a dash and the same indentation, or put the text in quotes", shown)
	case tabWithinLine.MatchString(written):
		b.stop(at, "%q has a tab inside; remove the tab", shown)
	case colonAndSpace.MatchString(written):
		b.stop(at, "invalid YAML: %q has a key inside a value; add the comma or the line break that is missing, or put the text in quotes", shown)
	case strayBracket || strings.IndexAny(written, ",]}") == 0:
		b.stop(at, "invalid YAML: %q has a stray bracket or comma; remove it, or put the text in quotes", shown)
	}
}

func isUnquoted(t *token.Token) bool { return t.Indicator == token.NotIndicator }

func indentedWithTab(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "\t") }

// lacksSpace reports whether a value directly follows an unquoted key's colon. In YAML,
// Key:team is one word, but between braces the parser cuts it in two.
func lacksSpace(pair *ast.MappingValueNode) bool {
	colon := pair.Start
	if colon.Type != token.MappingValueType || colon.Next == nil || !isUnquoted(pair.Key.GetToken()) {
		return false
	}
	at, next := colon.Position, colon.Next.Position
	// Columns don't count tabs, so the text is checked too.
	return next.Line == at.Line && next.Column == at.Column+1 && strings.IndexAny(colon.Next.Origin, " \t\n,]}") != 0
}
