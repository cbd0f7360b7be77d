package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// parseJSON reads JSON with comments and trailing commas. It gives one value,
// or none if the text is blank or broken.
func (r *reader) parseJSON(text string) []value {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if offset, found := tooDeepJSON(text); found {
		r.tooDeep(newCursor(text).moveTo(offset, ""))
		return nil
	}
	// The parser wants a line end after a final // comment.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		r.jsonSyntaxError(text, err)
		return nil
	}
	return []value{r.fromJSON(root, newCursor(text), "", 0)}
}

// tooDeepJSON finds the bracket that passes maxDepth. The parser recurses
// without a limit, so this has to be known before it runs.
func tooDeepJSON(text string) (offset int, found bool) {
	depth := 0
	skipTo := func(from int, end string) int {
		if n := strings.Index(text[from:], end); n >= 0 {
			return from + n + len(end) - 1
		}
		return len(text)
	}
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(text[i:], "//"):
			i = skipTo(i+2, "\n")
		case strings.HasPrefix(text[i:], "/*"):
			i = skipTo(i+2, "*/")
		case char == '[' || char == '{':
			if depth++; depth > maxDepth {
				return i, true
			}
		case char == ']' || char == '}':
			depth--
		}
	}
	return 0, false
}

func (r *reader) fromJSON(node hujson.Value, cur *cursor, path string, depth int) value {
	v := value{at: cur.moveTo(node.StartOffset, path)}
	if !r.admit(v.at, depth) {
		return v
	}
	switch node := node.Value.(type) {
	case *hujson.Object:
		v.kind, v.members = kindObject, make([]member, 0, len(node.Members))
		for _, m := range node.Members {
			name, _ := m.Name.Value.(hujson.Literal)
			key := unquote(name)
			keyAt := cur.moveTo(m.Name.StartOffset, fieldPath(path, key))
			v.members = append(v.members, member{key, keyAt, r.fromJSON(m.Value, cur, keyAt.path, depth+1)})
		}
		v.members = r.dropRepeats(v.members)
	case *hujson.Array:
		v.kind, v.items = kindList, make([]value, 0, len(node.Elements))
		for i, item := range node.Elements {
			v.items = append(v.items, r.fromJSON(item, cur, itemPath(path, i), depth+1))
		}
	case hujson.Literal:
		v.kind, v.text = jsonScalar(node)
	}
	return v
}

func jsonScalar(literal hujson.Literal) (kind, string) {
	switch literal.Kind() {
	case '"':
		return kindString, unquote(literal)
	case 't', 'f':
		return kindBool, string(literal)
	case 'n':
		return kindNull, string(literal)
	default:
		return kindNumber, string(literal)
	}
}

// unquote spares the strings that have no escape, nearly all, a second parse.
func unquote(literal hujson.Literal) string {
	if len(literal) >= 2 && !bytes.ContainsRune(literal, '\\') {
		return string(literal[1 : len(literal)-1])
	}
	return literal.String()
}

// jsonSyntaxError restates the parser's error, which has its place only in its
// text, and there with the column in bytes.
func (r *reader) jsonSyntaxError(text string, err error) {
	var line, column, offset int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		r.stop(fileStart(), "invalid JSON: %v; check the file's syntax", err)
		return
	}
	for l := range strings.Lines(text) {
		if line--; line == 0 {
			break
		}
		offset += len(l)
	}
	offset = min(offset+column-1, len(text))

	cause, _, _ := strings.Cut(errors.Unwrap(err).Error(), "\n")
	fix := jsonFix(cause, text[offset:])
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cause, fix = "the file ends too soon", "close every bracket, quote and comment"
		offset = min(offset, len(strings.TrimRight(text, " \t\n")))
	}
	r.stop(newCursor(text).moveTo(offset, ""), "invalid JSON: %s; %s", clip(cause), fix)
}

// jsonFix guesses the fix from the parser's complaint and the text at its place.
func jsonFix(cause, rest string) string {
	next, _ := utf8.DecodeRuneInString(rest)
	switch {
	case strings.ContainsRune("'“”‘’„", next):
		return `use straight double quotes (")`
	case next == '#':
		return "start a comment with //"
	case strings.Contains(cause, "after top-level value"):
		return "put several policies in one list, [{...}, {...}], or remove what follows the first"
	case strings.Contains(cause, "after object name"):
		return "put a colon after the field's name"
	case strings.Contains(cause, "(expecting"):
		return "add the comma or the closing bracket that is missing before this"
	case next == '"':
		return "close the string on its own line, and write a backslash as two"
	case strings.Contains(cause, "invalid literal"), strings.Contains(cause, "object name"):
		return "put names and text in double quotes, and write true and false in lower case"
	default:
		return "put a value here, or remove what is stray"
	}
}
