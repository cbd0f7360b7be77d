package importer

import (
	"regexp"
	"strconv"
	"strings"
)

// The functions here read one kind of value, and record a problem for any other.
// None marks a value as carried: that happens once its setting is applied.

func (im *importer) expected(n *value, what string) {
	im.fail(n, "expected %s, found %s; correct it", what, n)
}

func (im *importer) items(n *value) []*value {
	if n.given() && !n.isList() {
		im.expected(n, "a list")
		return nil
	}
	for _, item := range n.children {
		item.consulted = true
	}
	return n.children
}

func (im *importer) members(n *value) []*value {
	if n.given() && !n.isMapping() {
		im.expected(n, "a mapping")
		return nil
	}
	for _, member := range n.children {
		member.consulted = true
	}
	return n.children
}

// entries are the items of a list of mappings that may not be empty.
func (im *importer) entries(n *value) (entries []*value) {
	if len(n.children) == 0 {
		im.expected(n, "a list of one entry or more")
		return nil
	}
	for _, item := range im.items(n) {
		if item.isMapping() {
			entries = append(entries, item)
		} else if item.given() {
			im.expected(item, "a mapping")
		}
	}
	return entries
}

func (im *importer) text(n *value) string {
	if n.given() && !n.isScalar() {
		im.expected(n, "one value")
	}
	return n.text
}

// boolean takes the words of YAML 1.1 and of Slurm.
func (im *importer) boolean(n *value, byDefault bool) bool {
	switch strings.ToLower(n.text) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	if n.given() {
		im.expected(n, "true or false")
	}
	return byDefault
}

// wholeNumberPattern leaves out 010, which YAML 1.1 reads as 8.
var wholeNumberPattern = regexp.MustCompile(`^([-+]?(?:0|[1-9]\d{0,8}))(?:\.0*)?$`)

func (im *importer) wholeNumber(n *value, least, byDefault int) int {
	if match := wholeNumberPattern.FindStringSubmatch(n.text); match != nil {
		if number, err := strconv.Atoi(match[1]); err == nil && number >= least {
			return number
		}
	}
	if n.given() {
		im.expected(n, "a whole number of "+strconv.Itoa(least)+" or more")
	}
	return byDefault
}

// choice matches in any case, and gives the choice as it is spelled here.
func (im *importer) choice(n *value, byDefault string, choices ...string) string {
	for _, c := range choices {
		if strings.EqualFold(n.text, c) {
			return c
		}
	}
	if n.given() || byDefault == "" {
		im.expected(n, "one of "+strings.Join(choices, ", "))
	}
	return byDefault
}
