package fakeec2

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const maxMinimumCapacity = 1000

// order is a CreateFleet request that passed the checks on the whole call.
type order struct {
	settings   settings
	market     lifecycle.Market
	count      int
	minimum    int
	singleZone bool
	overrides  []override
	tags       []tag
}

// override is one type in one subnet. EC2 echoes it as it was sent, so the
// reply names no zone.
type override struct {
	Type   string `xml:"instanceType"`
	Subnet string `xml:"subnetId,omitempty"`
	Zone   string `xml:"availabilityZone,omitempty"`
}

func (e *EC2) readOrder(q query) (order, *apiError) {
	if kind := q.get("Type"); kind != "instant" {
		return order{}, invalidValue("Type", kind)
	}
	o := order{
		market: lifecycle.Market(q.get("TargetCapacitySpecification.DefaultTargetCapacityType")),
		tags:   q.tags("instance"),
	}
	failure := o.readCapacity(q)
	if failure != nil {
		return order{}, failure
	}
	config := q.in("LaunchTemplateConfigs.1")
	o.overrides, failure = readOverrides(config)
	if failure != nil {
		return order{}, failure
	}
	o.settings, failure = e.findSettings(config.in("LaunchTemplateSpecification"))
	for _, inherited := range o.settings.tags("instance") {
		if _, replaced := tagValue(o.tags, inherited.Key); !replaced {
			o.tags = append(o.tags, inherited)
		}
	}
	return o, failure
}

func (o *order) readCapacity(q query) *apiError {
	var options query
	switch o.market {
	case lifecycle.OnDemand:
		options = q.in("OnDemandOptions")
	case lifecycle.Spot:
		options = q.in("SpotOptions")
	default:
		return invalidValue("DefaultTargetCapacityType", string(o.market))
	}
	count, badCount := q.number("TargetCapacitySpecification.TotalTargetCapacity")
	minimum, badMinimum := options.number("MinTargetCapacity")
	if failure := cmp.Or(badCount, badMinimum); failure != nil {
		return failure
	}
	o.count, o.minimum = count, minimum
	o.singleZone = options.get("SingleAvailabilityZone") == "true"
	switch {
	case o.count == 0:
		return invalidValue("TotalTargetCapacity", "0")
	case o.minimum > min(o.count, maxMinimumCapacity):
		return invalidValue("MinTargetCapacity", strconv.Itoa(o.minimum))
	case o.minimum > 0 && !o.singleZone && options.get("SingleInstanceType") != "true":
		return badCombination("MinTargetCapacity needs SingleAvailabilityZone or SingleInstanceType.")
	}
	return nil
}

func readOverrides(config query) ([]override, *apiError) {
	var overrides []override
	for _, member := range config.each("Overrides", "InstanceType") {
		o := override{Type: member.get("InstanceType"), Subnet: member.get("SubnetId")}
		if slices.ContainsFunc(overrides, o.samePool) {
			return nil, badRequest("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.")
		}
		if o.Subnet != "" {
			overrides = append(overrides, o)
			continue
		}
		// With no subnet, EC2 chooses among the default subnets of the zones.
		for _, s := range network() {
			overrides = append(overrides, override{Type: o.Type, Zone: s.Zone})
		}
	}
	if len(overrides) == 0 {
		return nil, missing("InstanceType")
	}
	return overrides, nil
}

// samePool goes by zone, so two subnets of one zone are the same.
func (o override) samePool(other override) bool {
	a, known := o.subnet()
	b, _ := other.subnet()
	return o == other || (known && o.Type == other.Type && a.Zone == b.Zone)
}

// subnet finds where the override launches.
func (o override) subnet() (subnet, bool) {
	for _, s := range network() {
		if s.Zone == o.Zone {
			return s, true
		}
	}
	return findSubnet(o.Subnet)
}
