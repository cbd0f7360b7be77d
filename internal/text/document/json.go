package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/scanner"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/nodewake/nodewake/internal/text"
)

// ParseJSON reads JSON with comments and trailing commas. It gives one value,
// or none if the source is blank, has a syntax error or is over a limit.
func ParseJSON(source string, options Options) ([]Value, []Problem) {
	b := &builder{options: options}
	if strings.TrimSpace(source) == "" {
		return nil, nil
	}
	if at, found := tooDeepJSON(source); found {
		b.tooDeep(at)
		return b.result()
	}
	// The parser wants a line end after a final // comment.
	root, err := hujson.Parse([]byte(source + "\n"))
	if err != nil {
		b.jsonSyntaxError(source, err)
		return b.result()
	}
	return b.result(b.fromJSON(root, newCursor(source), "", 0))
}

// tooDeepJSON finds the bracket that passes maxDepth. The parser recurses
// without a limit, so this has to be known before it runs.
func tooDeepJSON(source string) (at Place, found bool) {
	// Go's strings and comments end where JSON's do. Syntax errors are left to the parser.
	s := new(scanner.Scanner).Init(strings.NewReader(source))
	s.Mode, s.Error = scanner.ScanStrings|scanner.ScanComments, func(*scanner.Scanner, string) {}
	for depth := 0; depth <= maxDepth; {
		switch s.Scan() {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case scanner.EOF:
			return Place{}, false
		}
	}
	return Place{Line: s.Line, Column: s.Column}, true
}

func (b *builder) fromJSON(node hujson.Value, cur *cursor, path string, depth int) Value {
	v := Value{At: cur.moveTo(node.StartOffset, path)}
	if !b.withinLimits(v.At, depth) {
		return v
	}
	switch node := node.Value.(type) {
	case *hujson.Object:
		v.Kind, v.Members = Object, make([]Member, 0, len(node.Members))
		for _, m := range node.Members {
			name, _ := m.Name.Value.(hujson.Literal)
			key := unquote(name)
			keyAt := cur.moveTo(m.Name.StartOffset, FieldPath(path, key))
			v.Members = append(v.Members, Member{key, keyAt, b.fromJSON(m.Value, cur, keyAt.Path, depth+1)})
		}
		v.Members = b.dropDuplicates(v.Members)
	case *hujson.Array:
		v.Kind, v.Items = List, make([]Value, 0, len(node.Elements))
		for i, item := range node.Elements {
			v.Items = append(v.Items, b.fromJSON(item, cur, ItemPath(path, i), depth+1))
		}
	case hujson.Literal:
		v.Kind, v.Text = jsonScalar(node)
	}
	return v
}

func jsonScalar(literal hujson.Literal) (Kind, string) {
	switch literal.Kind() {
	case '"':
		return String, unquote(literal)
	case 't', 'f':
		return Bool, string(literal)
	case 'n':
		return Null, ""
	default:
		return Number, string(literal)
	}
}

// unquote skips the library's second parse for a string with no escape, as most are.
func unquote(literal hujson.Literal) string {
	if len(literal) >= 2 && !bytes.ContainsRune(literal, '\\') {
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

// jsonSyntaxError reports the parser's error. The parser gives the place only
// in the error's text, and counts columns in bytes.
func (b *builder) jsonSyntaxError(source string, err error) {
	var line, column, offset int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		b.stop(Start(), "invalid JSON: %v; check the file's syntax", err)
		return
	}
	for l := range strings.Lines(source) {
		line--
		if line == 0 {
			break
		}
		offset += len(l)
	}
	offset = min(offset+column-1, len(source))

	cause, _, _ := strings.Cut(errors.Unwrap(err).Error(), "\n")
	fix := b.jsonFix(cause, source[offset:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cause, fix = "the file ends too soon", "close every bracket, quote and comment"
		offset = min(offset, len(strings.TrimRight(source, " \t\n")))
	}
	b.stop(newCursor(source).moveTo(offset, ""), "invalid JSON: %s; %s", text.Printable(text.Excerpt(cause)), fix)
}

// jsonFix guesses the fix from the parser's complaint and the text at its place.
func (b *builder) jsonFix(cause, rest string) string {
	next, _ := utf8.DecodeRuneInString(rest)
	switch {
	case strings.ContainsRune("'“”‘’„", next):
		return `use straight double quotes (")`
	case next == '#':
		return "start a comment with //"
	case strings.Contains(cause, "after top-level value"):
		return b.options.AfterJSON
	case strings.Contains(cause, "after object name"):
		return "put a colon after the field's name"
	case strings.Contains(cause, "(expecting"):
		return "add the comma or the closing bracket that is missing before this"
	case next == '"' && strings.Contains(cause, "\t"):
		return "remove the tab from the string"
	case next == '"':
		return "close the string on its own line, and write a backslash as two"
	case strings.Contains(cause, "invalid literal"), strings.Contains(cause, "object name"):
		return "put names and text in double quotes, and write true and false in lower case"
	default:
		return "put a value here, or remove what is stray"
	}
}

// cursor turns byte offsets into lines and columns. It only moves forwards,
// which keeps a file of one long line from taking quadratic time.
type cursor struct {
	source               string
	offset, line, column int
}

func newCursor(source string) *cursor { return &cursor{source: source, line: 1, column: 1} }

func (c *cursor) moveTo(offset int, path string) Place {
	for _, char := range c.source[c.offset:offset] {
		c.column++
		if char == '\n' {
			c.line, c.column = c.line+1, 1
		}
	}
	c.offset = offset
	return Place{c.line, c.column, path}
}
