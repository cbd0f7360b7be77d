package fakeec2

import (
	"maps"
	"slices"
	"strings"
)

const maxTemplatePageSize = 200

type templatesReply struct {
	Templates []listedTemplate `xml:"launchTemplates>item"`
	NextToken string           `xml:"nextToken,omitempty"`
}

type listedTemplate struct {
	ID   string `xml:"launchTemplateId"`
	Name string `xml:"launchTemplateName"`
	Tags []tag  `xml:"tagSet>item"`
}

func (e *EC2) describeLaunchTemplates(q query) (reply, *apiError) {
	filters, failure := q.filters(func(name string) bool { return strings.HasPrefix(name, "tag:") })
	if failure != nil {
		return nil, failure
	}
	size, failure := q.number("MaxResults")
	if failure != nil || size > maxTemplatePageSize {
		return nil, invalidValue("MaxResults", q.get("MaxResults"))
	}
	var page templatesReply
	for _, name := range slices.Sorted(maps.Keys(e.templates)) {
		t := e.templates[name]
		if name < q.get("NextToken") || !passes(filters, t.attribute) {
			continue
		}
		if size > 0 && len(page.Templates) == size {
			page.NextToken = name
			break
		}
		page.Templates = append(page.Templates, listedTemplate{t.id, t.name, t.tags})
	}
	return page, nil
}

func (t template) attribute(filterName string) (string, bool) {
	return tagValue(t.tags, strings.TrimPrefix(filterName, "tag:"))
}
