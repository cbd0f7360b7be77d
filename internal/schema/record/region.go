package record

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Region is what AWS last said about the cluster's region, and what the stack
// has there. It has no types until the first survey has succeeded.
type Region struct {
	Meta
	Name       string    `json:"name,omitempty"`
	SurveyedAt time.Time `json:"surveyed_at,omitzero"`
	// Types are those that the region offers, by family and then size.
	Types []catalog.InstanceType `json:"types,omitempty"`
	// Offered has the zones of each type, sorted.
	Offered map[string][]string `json:"offered,omitempty"`
	// Prices says where the types' prices come from, and PricedAt when AWS last gave them.
	Prices   string    `json:"prices,omitempty"`
	PricedAt time.Time `json:"priced_at,omitzero"`
	// Spot has the last known price in each zone that offers a type, and SpotPricedAt when EC2 last gave any.
	Spot         catalog.SpotPrices `json:"spot,omitempty"`
	SpotPricedAt time.Time          `json:"spot_priced_at,omitzero"`

	// Subnets are the stack's, and Zones has the zone of each that AWS showed.
	Subnets []string          `json:"subnets,omitempty"`
	Zones   map[string]string `json:"zones,omitempty"`
	// Images are the stack's, and Architectures those that it has one for.
	Images        map[catalog.Arch]string `json:"images,omitempty"`
	Architectures []catalog.Arch          `json:"architectures,omitempty"`

	// DueAt is when to survey again. Tries counts the surveys begun since the last whole one.
	DueAt time.Time `json:"due_at,omitzero"`
	Tries int       `json:"tries,omitempty"`
}

// Catalog is the region's types, or builtin before the first survey.
func (r Region) Catalog(builtin *catalog.Catalog) *catalog.Catalog {
	if len(r.Types) == 0 {
		return builtin
	}
	return catalog.New(r.Types)
}

// Explain rewords an error from reading a policy with Catalog, where that calls
// a type unknown which only this region lacks.
func (r Region) Explain(builtin *catalog.Catalog, err error) error {
	problems, ok := errors.AsType[policy.Problems](err)
	if !ok || len(r.Types) == 0 {
		return err
	}
	problems = slices.Clone(problems)
	for n, p := range problems {
		if t, exists := builtin.Lookup(p.UnknownType); exists {
			problems[n].Message = r.lacks(t.Name)
		}
	}
	return problems
}

func (r Region) lacks(instanceType string) string {
	return fmt.Sprintf("%s isn't offered in %s; choose another type", instanceType, r.Name)
}

// Check names the types of a policy that can't launch here, one to a line.
func (r Region) Check(p policy.Partition) error {
	var problems []error
	for _, pool := range p.Pools {
		for _, t := range pool.Types() {
			for _, problem := range []string{r.checkZones(pool, t), r.checkImage(pool, t)} {
				if problem != "" {
					problems = append(problems, fmt.Errorf("partition %s, pool %s: %s", p.Name, pool.Name, problem))
				}
			}
		}
	}
	return errors.Join(problems...)
}

func (r Region) checkZones(pool policy.Pool, t catalog.InstanceType) string {
	offered := r.Offered[t.Name]
	if len(r.Offered) > 0 && len(offered) == 0 {
		return r.lacks(t.Name)
	}
	zones := r.ZonesOf(pool)
	if len(zones) == 0 || len(offered) == 0 || slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(offered, zone) }) {
		return ""
	}
	slices.Sort(zones)
	return fmt.Sprintf(`%s isn't offered in %s, where the pool's subnets are; add a subnet in %s to "subnets", or remove or "exclude" the type`,
		t.Name, strings.Join(slices.Compact(zones), " or "), strings.Join(offered, " or "))
}

func (r Region) checkImage(pool policy.Pool, t catalog.InstanceType) string {
	own := pool.Launch.Image != "" || pool.Launch.LaunchTemplate != policy.LaunchTemplate{}
	if own || len(r.Architectures) == 0 || slices.Contains(r.Architectures, t.Arch) {
		return ""
	}
	return fmt.Sprintf(`%s is %s, and the stack has no image for that; give the pool an "image", or the stack one`, t.Name, t.Arch)
}
