package fakeec2

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// number resolves a version as a request names it.
func (t template) number(version string) (int, *apiError) {
	switch n, err := strconv.Atoi(version); {
	case version == "":
		return 0, missing("Version")
	case version == "$Default":
		return 1, nil
	case version == "$Latest":
		return len(t.versions), nil
	case err == nil && n >= 1 && n <= len(t.versions):
		return n, nil
	}
	return 0, badRequest("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version "+version)
}

type version struct {
	ID     string `xml:"launchTemplateId"`
	Name   string `xml:"launchTemplateName"`
	Number int    `xml:"versionNumber"`
	Data   rawXML `xml:"launchTemplateData"`
}

type rawXML struct {
	Text string `xml:",innerxml"`
}

type newVersionReply struct {
	Version version `xml:"launchTemplateVersion"`
}

func (e *EC2) createLaunchTemplateVersion(q query) (reply, *apiError) {
	name := q.Get("LaunchTemplateName")
	t, ok := e.templates[name]
	if !ok {
		return nil, templateNotFound(name)
	}
	next, failure := readSettings(q)
	if failure != nil {
		return nil, failure
	}
	t.versions = append(t.versions, next)
	e.templates[name] = t
	return newVersionReply{version{ID: t.id, Name: name, Number: len(t.versions)}}, nil
}

func (e *EC2) describeLaunchTemplateVersions(q query) (reply, *apiError) {
	id, name, wanted := q.Get("LaunchTemplateId"), q.Get("LaunchTemplateName"), q.Get("LaunchTemplateVersion.1")
	t, ok := e.lookUpTemplate(id + name)
	switch {
	case (id == "") == (name == ""):
		return nil, badCombination("Specify either a launch template ID or a name.")
	case !ok && e.gone[id]:
		return nil, templateIDNotFound(id)
	case !ok && e.gone[name]:
		return nil, templateNotFound(name)
	case !ok:
		n, _ := strconv.Atoi(wanted)
		return listOf("launchTemplateVersionSet", []version{{ID: cmp.Or(id, "lt-00000000000000000"), Name: name, Number: max(n, 1)}}, ""), nil
	}
	n, failure := t.number(wanted)
	if failure != nil {
		return nil, failure
	}
	data := t.versions[n-1]
	if q.Get("ResolveAlias") == "true" {
		data = data.resolved()
	}
	return listOf("launchTemplateVersionSet", []version{{t.id, t.name, n, rawXML{asXML(data.query, "")}}}, ""), nil
}

// resolved takes every SSM parameter to name an image.
func (s settings) resolved() settings {
	if strings.HasPrefix(s.image(), "resolve:ssm:") {
		s.Values = maps.Clone(s.Values)
		s.Values.Set(s.Prefix+"ImageId", "ami-local-parameter")
	}
	return s
}

// asXML turns the parameters below a prefix into the elements that EC2 gives
// them back as. The SDK reads element names in any case.
func asXML(q query, list string) string {
	fields := map[string]bool{}
	for key := range q.Values {
		if rest, ok := strings.CutPrefix(key, q.Prefix); ok {
			field, _, _ := strings.Cut(rest, ".")
			fields[field] = true
		}
	}
	var out strings.Builder
	for _, field := range slices.SortedFunc(maps.Keys(fields), byLengthThenText) {
		element, inner := field, ""
		switch {
		case list == "groupSet":
			element = "groupId"
		case list != "":
			element = "item"
		case q.In(field).Has("1"):
			element = listElement(q, field)
			inner = element
		}
		fmt.Fprintf(&out, "<%s>", element)
		_ = xml.EscapeText(&out, []byte(q.Get(field))) // A Builder never fails.
		fmt.Fprintf(&out, "%s</%s>", asXML(q.In(field), inner), element)
	}
	return out.String()
}

func listElement(q query, field string) string {
	switch {
	case field == "SecurityGroupId" && strings.Contains(q.Prefix, "NetworkInterface."):
		return "groupSet"
	case field == "LicenseSpecification":
		return "licenseSet"
	}
	return field + "Set"
}

// byLengthThenText puts the members of a list in the order of their numbers.
func byLengthThenText(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
