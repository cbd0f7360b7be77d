package fakeec2

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/sim/ec2query"
)

const maxFilterValues = 200

// Shorter names, for what every handler uses.
type (
	query = ec2query.Query
	tag   = ec2query.Tag
)

// number reads a count, which is zero when absent.
func number(q query, name string) (int, *apiError) {
	text := q.Get(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, invalidValue(q.Prefix+name, text)
	}
	return n, nil
}

func tagValue(tags []tag, key string) (string, bool) {
	for _, t := range tags {
		if t.Key == key {
			return t.Value, true
		}
	}
	return "", false
}

type filter struct {
	name   string
	values []string
}

// readFilters refuses a filter that the action doesn't support, which would
// otherwise match everything.
func readFilters(q query, supported func(name string) bool) ([]filter, *apiError) {
	var filters []filter
	values := 0
	for _, member := range q.Each("Filter", "Name") {
		f := filter{member.Get("Name"), member.List("Value")}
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
		if !strings.ContainsAny(pattern, "*?") {
			return pattern == value
		}
		matched, _ := path.Match(pattern, value) // A malformed pattern matches only itself.
		return matched || pattern == value
	})
}
