package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Never is a timeout that doesn't run out.
const Never time.Duration = -1

// Partition is a checked policy with its globs expanded and its defaults
// filled in. It carries its types' figures, so a stored one keeps its meaning
// when the catalogue changes.
type Partition struct {
	Name             string `json:"name"`
	Default          bool   `json:"default,omitempty"`
	Exclusive        bool   `json:"exclusive,omitempty"`
	DefaultMemPerCPU int    `json:"default_mem_per_cpu_mib"`
	// MaxHourlyUSD and MaxMonthlyUSD are 0 where there is no such budget.
	MaxHourlyUSD  float64 `json:"max_hourly_usd,omitempty"`
	MaxMonthlyUSD float64 `json:"max_monthly_usd,omitempty"`
	// Slurm has extra partition settings, with keys as Slurm spells them and
	// values that can stand in slurm.conf as they are.
	Slurm map[string]string `json:"slurm,omitempty"`
	// StartupSLO is zero where the policy has none. SLO fills in the default.
	StartupSLO SLO    `json:"startup_slo,omitzero"`
	Pools      []Pool `json:"pools"`
}

// Pool is a set of identical nodes within a partition.
type Pool struct {
	Name     string               `json:"name"`
	Type     catalog.InstanceType `json:"type"`
	MaxNodes int                  `json:"max_nodes"`
	SMT      bool                 `json:"smt"`
	// RealMemory is the type's memory less the headroom, in MiB.
	RealMemory   int                    `json:"real_memory_mib"`
	IdleTimeout  time.Duration          `json:"idle_timeout_ns"`
	BootTimeout  time.Duration          `json:"boot_timeout_ns"`
	Purchase     Purchase               `json:"purchase,omitempty"`
	Alternatives []catalog.InstanceType `json:"alternatives,omitempty"`
	StaticNodes  int                    `json:"static_nodes,omitempty"`
	WarmNodes    int                    `json:"warm_nodes,omitempty"`
	WarmMode     WarmMode               `json:"warm_mode,omitempty"`
	Schedules    []Schedule             `json:"schedules,omitempty"`
	// Features are those that the admin gave. NodeFeatures adds nodewake's.
	Features   []string  `json:"features,omitempty"`
	Launch     Launch    `json:"launch,omitzero"`
	SpareNodes int       `json:"spare_nodes,omitempty"`
	WakeAhead  WakeAhead `json:"wake_ahead,omitempty"`
	// MaxNodeAge is 0 where there is no limit.
	MaxNodeAge time.Duration `json:"max_node_age_ns,omitempty"`
	Drains     Drains        `json:"drains,omitzero"`
	Allocation Allocation    `json:"allocation,omitempty"`
	Reclaims   Reclaims      `json:"reclaims,omitzero"`
	// ReservationUse is no launch setting, so a change of it replaces no instance.
	ReservationUse ReservationUse `json:"reservation_use,omitempty"`
	// MaxSpotUSD and OwnHourlyUSD are for one instance and hour, and 0 where the policy leaves them out.
	MaxSpotUSD   float64 `json:"max_spot_usd,omitempty"`
	OwnHourlyUSD float64 `json:"hourly_usd,omitempty"`
	// SpotUSD and PinnedRank come from a cluster's survey of its region, and never from the policy's text.
	SpotUSD    catalog.SpotPrices `json:"spot_usd,omitempty"`
	PinnedRank *Rank              `json:"rank,omitempty"`
}

// ThreadsPerCore is what the pool's instances run with.
func (p Pool) ThreadsPerCore() int {
	if !p.SMT {
		return 1
	}
	return p.Type.ThreadsPerCore
}

// CPUs is the number of CPUs that Slurm sees on each of the pool's nodes.
func (p Pool) CPUs() int { return p.Type.Cores * p.ThreadsPerCore() }

// Pool finds a pool by name.
func (p Partition) Pool(name string) (Pool, bool) {
	for i := range p.Pools {
		if p.Pools[i].Name == name {
			return p.Pools[i], true
		}
	}
	return Pool{}, false
}

// NodeName is the name of a pool's nth node, counted from 1.
func (p Partition) NodeName(pool Pool, n int) lifecycle.NodeName {
	return lifecycle.NodeName(p.NodeSet(pool) + "-" + strconv.Itoa(n))
}

// NodeSet names the pool's NodeSet, and starts each of its nodes' names. It is
// <partition>-<pool> as a host name allows: in lower case, with - for _ and dot.
func (p Partition) NodeSet(pool Pool) string {
	name := strings.ToLower(p.Name + "-" + pool.Name)
	return strings.ReplaceAll(strings.ReplaceAll(name, "_", "-"), ".", "-")
}

// Shape is a digest of what Slurm promises a job about the pool's instances. A
// node can't change it while it has a job or an instance.
func (p Pool) Shape() string {
	sum := sha256.Sum256(fmt.Append(nil, p.Type.Name, p.CPUs(), p.RealMemory, p.Type.GPUs, p.builtinFeatures()))
	return hex.EncodeToString(sum[:4])
}
