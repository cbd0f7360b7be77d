package importer

import (
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

var (
	// placeholderPattern matches what envsubst and Jinja fill in.
	placeholderPattern = regexp.MustCompile(`\$\{[A-Za-z_][ -|]{0,60}?\}|\{\{ *[A-Za-z_][ -|]{0,60}?\}\}|\{%[ -|]{1,60}?%\}`)
	commentPattern     = regexp.MustCompile(`(^|\s)(#|//).*`)
	// placeholderID matches what samples write in place of an id.
	placeholderID = regexp.MustCompile(`(?i)^[a-z]+-0?x{4,}$`)
)

// placeholder is a variable in a template that was never filled in.
type placeholder struct {
	text string
	line int
}

func placeholdersInText(text string) (placeholders []placeholder) {
	for i, line := range strings.Split(text, "\n") {
		for _, found := range placeholderPattern.FindAllString(commentPattern.ReplaceAllString(line, ""), -1) {
			placeholders = append(placeholders, placeholder{found, i + 1})
		}
	}
	return placeholders
}

func placeholdersInTree(n *value) (placeholders []placeholder) {
	// These are passed to programs, which may have variables of their own.
	if n.key == "Args" || n.key == "ExtraChefAttributes" {
		return nil
	}
	for _, found := range placeholderPattern.FindAllString(n.key+"\n"+n.text, -1) {
		placeholders = append(placeholders, placeholder{found, n.line})
	}
	for _, c := range n.children {
		placeholders = append(placeholders, placeholdersInTree(c)...)
	}
	return placeholders
}

// refuseTemplate records a problem if there are placeholders, and reports whether there are.
func (im *importer) refuseTemplate(placeholders []placeholder) bool {
	if len(placeholders) == 0 {
		return false
	}
	var names distinct
	for _, b := range placeholders {
		names.add(b.text)
	}
	im.fail(&value{line: placeholders[0].line}, "this is an unfilled template, with the placeholders %s; fill them in, or import the config that the cluster was created from",
		text.List(names.items, 12))
	return true
}
