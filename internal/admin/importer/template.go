package importer

import (
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

var (
	// blankPattern matches what envsubst and Jinja fill in.
	blankPattern   = regexp.MustCompile(`\$\{[A-Za-z_][ -|]{0,60}?\}|\{\{ *[A-Za-z_][ -|]{0,60}?\}\}|\{%[ -|]{1,60}?%\}`)
	commentPattern = regexp.MustCompile(`(^|\s)(#|//).*`)
	// placeholderID matches what samples write in place of an id.
	placeholderID = regexp.MustCompile(`(?i)^[a-z]+-0?x{4,}$`)
)

// blank is a place in a template that was never filled in.
type blank struct {
	text string
	line int
}

func blanksInText(text string) (blanks []blank) {
	for i, line := range strings.Split(text, "\n") {
		for _, found := range blankPattern.FindAllString(commentPattern.ReplaceAllString(line, ""), -1) {
			blanks = append(blanks, blank{found, i + 1})
		}
	}
	return blanks
}

func blanksInTree(n *node) (blanks []blank) {
	// These are passed to programs, which may have variables of their own.
	if n.key == "Args" || n.key == "ExtraChefAttributes" {
		return nil
	}
	for _, found := range blankPattern.FindAllString(n.key+"\n"+n.text, -1) {
		blanks = append(blanks, blank{found, n.line})
	}
	for _, c := range n.children {
		blanks = append(blanks, blanksInTree(c)...)
	}
	return blanks
}

// refuseTemplate records a problem if there are placeholders, and reports whether there are.
func (im *importer) refuseTemplate(blanks []blank) bool {
	if len(blanks) == 0 {
		return false
	}
	var names distinct
	for _, b := range blanks {
		names.add(b.text)
	}
	im.fail(&node{line: blanks[0].line}, "this is an unfilled template, with the placeholders %s; fill them in, or import the config that the cluster was created from",
		text.List(names.items, 12))
	return true
}
