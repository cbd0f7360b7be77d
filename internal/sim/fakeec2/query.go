package fakeec2

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

const maxFilterValues = 200

// query reads EC2's flattened parameters, such as Filter.1.Value.2, below a prefix.
type query struct {
	values url.Values
	prefix string
}

func (q query) get(name string) string { return q.values.Get(q.prefix + name) }

func (q query) in(name string) query { return query{q.values, q.prefix + name + "."} }

// has says whether there is such a parameter, or any below it.
func (q query) has(name string) bool {
	for key := range q.values {
		if rest, ok := strings.CutPrefix(key, q.prefix+name); ok && (rest == "" || rest[0] == '.') {
			return true
		}
	}
	return false
}

// number reads a count, which is zero when absent.
func (q query) number(name string) (int, *apiError) {
	text := q.get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, invalidValue(q.prefix+name, text)
	}
	return n, nil
}

// list reads name.1, name.2 and so on.
func (q query) list(name string) []string {
	var list []string
	for n := 1; ; n++ {
		key := q.prefix + name + "." + strconv.Itoa(n)
		if !q.values.Has(key) {
			return list
		}
		list = append(list, q.values.Get(key))
	}
}

// each reads a list of structures, which ends at the first to lack the field.
func (q query) each(name, field string) []query {
	var list []query
	for n := 1; ; n++ {
		member := q.in(name + "." + strconv.Itoa(n))
		if !q.values.Has(member.prefix + field) {
			return list
		}
		list = append(list, member)
	}
}

type tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

func tagValue(tags []tag, key string) (string, bool) {
	for _, t := range tags {
		if t.Key == key {
			return t.Value, true
		}
	}
	return "", false
}

// tags reads the tags that are meant for one kind of resource.
func (q query) tags(resourceType string) []tag {
	var tags []tag
	for _, spec := range q.each("TagSpecification", "ResourceType") {
		if spec.get("ResourceType") == resourceType {
			for _, t := range spec.each("Tag", "Key") {
				tags = append(tags, tag{t.get("Key"), t.get("Value")})
			}
		}
	}
	return tags
}

type filter struct {
	name   string
	values []string
}

// filters refuses a filter that the action doesn't support, which would
// otherwise match everything.
func (q query) filters(supported func(name string) bool) ([]filter, *apiError) {
	var filters []filter
	values := 0
	for _, member := range q.each("Filter", "Name") {
		f := filter{member.get("Name"), member.list("Value")}
		if !supported(f.name) {
			return nil, badRequest("InvalidParameterValue", "The filter '"+f.name+"' is invalid")
		}
		values += len(f.values)
		filters = append(filters, f)
	}
	if values > maxFilterValues {
		return nil, badRequest("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
	}
	return filters, nil
}

// passes says whether a resource has an accepted value for every filter.
func passes(filters []filter, attribute func(filterName string) (string, bool)) bool {
	for _, f := range filters {
		if value, ok := attribute(f.name); !ok || !f.accepts(value) {
			return false
		}
	}
	return true
}

// accepts honours the wildcards * and ?, as EC2 does.
func (f filter) accepts(value string) bool {
	return slices.ContainsFunc(f.values, func(pattern string) bool {
		if pattern == value {
			return true
		}
		if !strings.ContainsAny(pattern, "*?") {
			return false
		}
		matched, err := path.Match(pattern, value)
		return err == nil && matched
	})
}
