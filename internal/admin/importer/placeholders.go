package importer

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// A placeholder is text that another tool was to replace. It matters only in a key that the
// import reads. There, an id or a tag is left out with a note, and any other key is an error.

const placeholderStyles = `\$?\{\{[^{}\n]+\}\}` + // Jinja, Helm, GitHub Actions, and CloudFormation's dynamic references
	`|\$\{[!A-Za-z_][^{}\n]*\}` + // Shells, Terraform and Fn::Sub
	`|\$\([A-Za-z_][^()\n]*\)` + // Shells and make
	`|\$[A-Za-z_]\w*` + // Shells
	`|<%[^<>\n]+%>` + // ERB
	`|<<?[A-Za-z_][^<>@\n]*>>?` + // Manuals
	`|@[A-Z_]+@|%[A-Z_]+%|__[A-Z_]+__` // sed

const (
	jinjaStatement = `\{%[^\n]+?%\}`
	jsonString     = `"(?:[^"\\\n]|\\.)*"?`
)

var (
	placeholderPattern = regexp.MustCompile(placeholderStyles + "|" + jinjaStatement)
	// A Jinja statement is never masked, because it may add or remove the lines around it. A
	// name such as AWS::NoValue is, because between braces the parser cuts it at its colon.
	maskable            = regexp.MustCompile(placeholderStyles + `|\b::\b`)
	stringOrPlaceholder = regexp.MustCompile(jsonString + "|" + placeholderStyles)
	wholeLine           = regexp.MustCompile(`^\s*(` + placeholderStyles + `)\s*(?:#.*)?$|^[^#]*?(` + jinjaStatement + `)`)
	// placeholderID matches what samples write in place of an id.
	placeholderID = regexp.MustCompile(`(?i)^[a-z]+-0?x{4,}$`)
)

// placeholderIn gives the first placeholder in a key or a value, if it has one.
func placeholderIn(written string) string {
	if written == "$Latest" || written == "$Default" { // These are versions of a launch template.
		return ""
	}
	return placeholderPattern.FindString(written)
}

// YAML gives a meaning to a placeholder's punctuation. While the parser runs, each mark is
// therefore one of Unicode's noncharacters, which are set aside for such use.
const (
	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	firstMask   = '\ufdd0'
)

func maskPlaceholders(yaml string) string {
	return maskable.ReplaceAllStringFunc(yaml, func(placeholder string) string {
		return strings.Map(func(char rune) rune {
			if i := strings.IndexRune(punctuation, char); i >= 0 {
				return firstMask + rune(i)
			}
			return char
		}, placeholder)
	})
}

func unmask(masked string) string {
	return strings.Map(func(char rune) rune {
		if i := int(char - firstMask); i >= 0 && i < len(punctuation) {
			return rune(punctuation[i])
		}
		return char
	}, masked)
}

// quotePlaceholders makes a string of each placeholder that JSON has outside one.
func quotePlaceholders(json string) string {
	return stringOrPlaceholder.ReplaceAllStringFunc(json, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return string(document.Value{Kind: document.String, Text: found}.AppendJSON(nil))
	})
}

// linePlaceholders reports the placeholders that stand for whole lines, which could hold any keys.
func linePlaceholders(source string) (problems []document.Problem) {
	for i, line := range strings.Split(source, "\n") {
		if found := wholeLine.FindStringSubmatch(line); found != nil {
			problems = append(problems, document.Problem{At: document.Place{Line: i + 1, Column: 1}, Message: standsForKeys(found[1] + found[2])})
		}
	}
	return problems
}

func standsForKeys(placeholder string) string {
	return fmt.Sprintf("this is an unfilled template, and %s may stand for any keys; fill it in, or remove it", text.Printable(text.Excerpt(placeholder)))
}

func (n *value) whyUnfilled() string {
	return text.Printable(text.Excerpt(n.placeholder)) + " is a placeholder, and the file gives it no value"
}

// firstUnfilled is the first placeholder at or below the value, or nil.
func (n *value) firstUnfilled() *value {
	if n.placeholder != "" {
		return n
	}
	for _, c := range n.children {
		if unfilled := c.firstUnfilled(); unfilled != nil {
			return unfilled
		}
	}
	return nil
}

// leftOut is the setting for an id or a tag that has a placeholder. It always becomes a note.
// whole is the placeholder itself, or the list or the tag that is of no use without it.
func leftOut(whole *value) setting[Pool] {
	unfilled := whole.firstUnfilled()
	whole.excused = true
	return setting[Pool]{from: whole, apply: func(*Pool) error {
		return errors.New(unfilled.whyUnfilled() + "; put the real value in the policy")
	}}
}

// reportUnfilled fails for each placeholder that the policies depend on.
func (im *importer) reportUnfilled(n *value) {
	isUnused := n.whyUnused != "" && !n.carried && !n.noted
	if n.excused || (isUnused && n.placeholder != "") {
		return
	}
	if n.placeholder != "" {
		im.fail(n, "%s", n.whyUnfilled())
	}
	for _, c := range n.children {
		if placeholderIn(c.key) != "" || isMacro(c.key) {
			im.fail(&value{line: c.line, path: n.path}, "%s", standsForKeys(c.key))
		} else if c.consulted {
			im.reportUnfilled(c)
		}
	}
}

// noteDefaults names the parameters whose defaults shaped the policies, since the stack may
// have been given other values.
func (im *importer) noteDefaults(n *value) {
	if len(n.defaults) > 0 && !n.noted {
		im.note(n, fmt.Sprintf("this goes by the default of %s; check that the stack wasn't given another value", text.List(n.defaults, 8)))
	}
	for _, c := range slices.Concat(n.children, n.omitted) {
		if c.consulted || n.isList() {
			im.noteDefaults(c)
		}
	}
}
