// Package ec2query reads the flattened parameters of EC2's query protocol, such as Filter.1.Value.2.
package ec2query

import (
	"net/url"
	"strconv"
	"strings"
)

// Query is the parameters of a request that are below a prefix.
type Query struct {
	Values url.Values
	Prefix string
}

// Get reads a parameter, which is empty when absent.
func (q Query) Get(name string) string { return q.Values.Get(q.Prefix + name) }

// In gives the parameters below a name.
func (q Query) In(name string) Query { return Query{q.Values, q.Prefix + name + "."} }

// Has says whether there is such a parameter, or any below it.
func (q Query) Has(name string) bool {
	for key := range q.Values {
		if strings.HasPrefix(key+".", q.Prefix+name+".") {
			return true
		}
	}
	return false
}

// List reads name.1, name.2 and so on.
func (q Query) List(name string) (list []string) {
	members := q.In(name)
	for n := 1; q.Values.Has(members.Prefix + strconv.Itoa(n)); n++ {
		list = append(list, members.Get(strconv.Itoa(n)))
	}
	return list
}

// Each reads a list of structures, which ends at the first to lack the field.
func (q Query) Each(name, field string) (list []Query) {
	for n := 1; ; n++ {
		member := q.In(name + "." + strconv.Itoa(n))
		if !q.Values.Has(member.Prefix + field) {
			return list
		}
		list = append(list, member)
	}
}

// Tag is a tag as EC2's replies write it.
type Tag struct {
	Key   string `xml:"key"`
	Value string `xml:"value"`
}

// Tags reads the tags that are meant for one kind of resource.
func (q Query) Tags(resourceType string) (tags []Tag) {
	for _, spec := range q.Each("TagSpecification", "ResourceType") {
		if spec.Get("ResourceType") == resourceType {
			for _, t := range spec.Each("Tag", "Key") {
				tags = append(tags, Tag{t.Get("Key"), t.Get("Value")})
			}
		}
	}
	return tags
}
