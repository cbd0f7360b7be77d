package fakeroute53

import (
	"encoding/xml"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

const maxPageSize = 300

type listReply struct {
	XMLName        xml.Name    `xml:"ListResourceRecordSetsResponse"`
	Sets           []recordSet `xml:"ResourceRecordSets>ResourceRecordSet"`
	IsTruncated    bool
	NextRecordName string `xml:",omitempty"`
	NextRecordType string `xml:",omitempty"`
	MaxItems       int
}

func (s *Route53) list(r *http.Request) (listReply, *apiError) {
	z, failure := s.zoneOf(r)
	if failure != nil {
		return listReply{}, failure
	}
	query, page := r.URL.Query(), listReply{MaxItems: maxPageSize}
	if query.Has("maxitems") {
		size, err := strconv.Atoi(query.Get("maxitems"))
		if err != nil || size < 1 {
			return listReply{}, badRequest("InvalidInput", "maxitems must be a positive number.")
		}
		page.MaxItems = min(size, maxPageSize)
	}
	keys := slices.SortedFunc(maps.Keys(z.sets), key.compare)
	start, _ := slices.BinarySearchFunc(keys, key{canonical(query.Get("name")), query.Get("type")}, key.compare)
	for _, k := range keys[start:] {
		if len(page.Sets) == page.MaxItems {
			page.IsTruncated, page.NextRecordName, page.NextRecordType = true, k.name, k.kind
			break
		}
		page.Sets = append(page.Sets, z.sets[k])
	}
	return page, nil
}
