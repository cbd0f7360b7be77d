package importer

import (
	"maps"
	"reflect"
	"slices"

	"github.com/nodewake/nodewake/shared/policy"
)

// Partition is a policy as it is written in a file.
type Partition struct {
	Name             string            `json:"partition"`
	Default          bool              `json:"default,omitempty"`
	Exclusive        bool              `json:"exclusive,omitempty"`
	DefaultMemPerCPU string            `json:"default_mem_per_cpu,omitempty"`
	Slurm            map[string]string `json:"slurm,omitempty"`
	Settings
	Pools []Pool `json:"pools"`

	// source is the partition's name in the config.
	source *value
}

// Pool is an entry of a policy's "pools".
type Pool struct {
	Name         string   `json:"name,omitempty"`
	InstanceType string   `json:"instance_type"`
	Alternatives []string `json:"alternatives,omitempty"`
	StaticNodes  int      `json:"static_nodes,omitempty"`
	MaxNodes     int      `json:"max_nodes"`
	Settings
}

// Settings may stand on a partition or on a pool.
type Settings struct {
	Purchase       policy.Purchase       `json:"purchase,omitempty"`
	ReservationUse policy.ReservationUse `json:"reservation_use,omitempty"`
	Allocation     policy.Allocation     `json:"allocation,omitempty"`
	MaxSpotUSD     float64               `json:"max_spot_usd,omitempty"`
	IdleTimeout    string                `json:"idle_timeout,omitempty"`
	BootTimeout    string                `json:"boot_timeout,omitempty"`
	SMT            *bool                 `json:"smt,omitempty"`
	MemoryHeadroom string                `json:"memory_headroom,omitempty"`
	Features       []string              `json:"features,omitempty"`
	policy.Launch
}

// Clone copies all that a setting may change in place.
func (p Pool) Clone() Pool {
	p.Alternatives, p.Features = slices.Clone(p.Alternatives), slices.Clone(p.Features)
	p.Subnets, p.SecurityGroups, p.Tags = slices.Clone(p.Subnets), slices.Clone(p.SecurityGroups), maps.Clone(p.Tags)
	return p
}

// Clone copies all that a setting may change in place. The pools are shared.
func (p Partition) Clone() Partition {
	p.Slurm = maps.Clone(p.Slurm)
	return p
}

// moveSharedSettingsUp moves each setting that all pools share to the partition.
func (p *Partition) moveSharedSettingsUp() {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		in := func(s *Settings) reflect.Value { return reflect.ValueOf(s).Elem().FieldByIndex(field.Index) }
		first := in(&p.Pools[0].Settings)
		differs := func(pool Pool) bool { return !reflect.DeepEqual(in(&pool.Settings).Interface(), first.Interface()) }
		if field.Anonymous || first.IsZero() || slices.ContainsFunc(p.Pools, differs) {
			continue
		}
		in(&p.Settings).Set(first)
		for i := range p.Pools {
			in(&p.Pools[i].Settings).SetZero()
		}
	}
}
