package fakeec2

import (
	"regexp"
	"slices"
	"strconv"
)

type subnet struct {
	ID   string `xml:"subnetId"`
	Zone string `xml:"availabilityZone"`
}

func network() []subnet {
	return []subnet{
		{"subnet-0000000000000000a", "us-east-1a"},
		{"subnet-0000000000000000b", "us-east-1b"},
		{"subnet-0000000000000000c", "us-east-1c"},
	}
}

// SecondSubnet is in the same zone as the first of Subnets.
const SecondSubnet = "subnet-0000000000000002a"

func allSubnets() []subnet { return append(network(), subnet{SecondSubnet, "us-east-1a"}) }

// Subnets lists the stand-in's subnets: one in each of us-east-1a, b and c.
func Subnets() []string {
	var ids []string
	for _, s := range network() {
		ids = append(ids, s.ID)
	}
	return ids
}

// findSubnet takes any well-formed id to exist, so that a policy written for
// AWS runs here. Its last digit gives the zone: 1 or a the first, and so on.
func findSubnet(id string) (subnet, bool) {
	for _, s := range allSubnets() {
		if s.ID == id {
			return s, true
		}
	}
	if !regexp.MustCompile(`^subnet-[0-9a-f]{8,17}$`).MatchString(id) {
		return subnet{}, false
	}
	digit, _ := strconv.ParseInt(id[len(id)-1:], 16, 0)
	return subnet{id, Zones()[(digit+2)%3]}, true
}

func subnetNotFound(id string) *apiError {
	return badRequest("InvalidSubnetID.NotFound", "The subnet ID '"+id+"' does not exist")
}

type subnetsReply struct {
	Subnets []listedSubnet `xml:"subnetSet>item"`
}

type listedSubnet struct {
	subnet
	Free int `xml:"availableIpAddressCount"`
}

func (e *EC2) describeSubnets(q query) (reply, *apiError) {
	filters, failure := q.filters(func(name string) bool { return name == "subnet-id" })
	if failure != nil {
		return nil, failure
	}
	if ids := q.list("SubnetId"); len(ids) > 0 {
		for _, id := range ids {
			if _, ok := findSubnet(id); !ok {
				return nil, subnetNotFound(id)
			}
		}
		filters = append(filters, filter{"subnet-id", ids})
	}
	subnets := allSubnets()
	for _, f := range filters {
		for _, id := range f.values {
			if s, ok := findSubnet(id); ok && !slices.Contains(subnets, s) {
				subnets = append(subnets, s)
			}
		}
	}
	for _, f := range filters {
		subnets = slices.DeleteFunc(subnets, func(s subnet) bool { return !f.accepts(s.ID) })
	}
	var answer subnetsReply
	for _, s := range subnets {
		listed := listedSubnet{s, freeAddresses}
		if e.faults.fails(CodeSubnetFull, Pool{Zone: s.Zone}) {
			listed.Free = 0
		}
		answer.Subnets = append(answer.Subnets, listed)
	}
	return answer, nil
}

// Zones lists the zones of the stand-in's subnets.
func Zones() []string {
	var zones []string
	for _, s := range network() {
		zones = append(zones, s.Zone)
	}
	return zones
}
