package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Region is what AWS last said about the cluster's region, and what the stack
// has there. It is empty until the first survey.
type Region struct {
	Meta
	Name       string    `json:"name,omitempty"`
	SurveyedAt time.Time `json:"surveyed_at,omitzero"`
	// Types are those that the region offers.
	Types []catalog.InstanceType `json:"types,omitempty"`
	// Prices says where the types' prices come from.
	Prices string `json:"prices,omitempty"`
	// Architectures are those that the stack has an image for.
	Architectures []catalog.Arch `json:"architectures,omitempty"`
}

// Catalog is the region's types, or builtin before the first survey.
func (r Region) Catalog(builtin *catalog.Catalog) *catalog.Catalog {
	if len(r.Types) == 0 {
		return builtin
	}
	return catalog.New(r.Types)
}

// Check names the types of a policy that can't launch here.
func (r Region) Check(p policy.Partition) error {
	for _, pool := range p.Pools {
		own := pool.Launch.Image != "" || pool.Launch.LaunchTemplate != policy.LaunchTemplate{}
		if len(r.Architectures) > 0 && !own && !slices.Contains(r.Architectures, pool.Type.Arch) {
			return fmt.Errorf(`partition %s: %s is %s, and the stack has no image for that; give the pool an "image", or the stack one`, p.Name, pool.Type.Name, pool.Type.Arch)
		}
	}
	return nil
}
