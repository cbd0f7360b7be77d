package fakeroute53

import (
	"cmp"
	"slices"
	"strings"
)

type zone struct {
	apex string
	sets map[key]recordSet
}

// key names a record set.
type key struct{ name, kind string }

type recordSet struct {
	Name   string
	Type   string
	TTL    int
	Values []value `xml:"ResourceRecords>ResourceRecord"`
}

type value struct{ Value string }

func newZone(name string) *zone {
	z := &zone{apex: canonical(name), sets: map[key]recordSet{}}
	for _, set := range []recordSet{
		{z.apex, "NS", 172800, []value{{"ns-0.awsdns-00.com."}}},
		{z.apex, "SOA", 900, []value{{"ns-0.awsdns-00.com. awsdns-hostmaster.amazon.com. 1 7200 900 1209600 86400"}}},
	} {
		z.sets[set.key()] = set
	}
	return z
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) + "." }

func (s recordSet) key() key { return key{s.Name, s.Type} }

// compare gives Route 53's order: by name with its labels reversed, then by type.
func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(reversed(k.name), reversed(other.name)), cmp.Compare(k.kind, other.kind))
}

func reversed(name string) string {
	labels := strings.Split(strings.TrimSuffix(name, "."), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}
