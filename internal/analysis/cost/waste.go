package cost

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// mostWasteful is how many pools, and how many shapes, a report names.
const mostWasteful = 5

// Waste names the pools and the job shapes that waste most, the worst first.
type Waste struct {
	Pools  []PoolWaste  `json:"pools"`
	Shapes []ShapeWaste `json:"shapes"`
}

// PoolWaste is what a pool cost beyond its floor.
type PoolWaste struct {
	Partition string `json:"partition"`
	Pool      string `json:"pool"`
	// WastedUSD is the sum of the next five.
	WastedUSD    float64 `json:"wasted_usd"`
	UnusedUSD    float64 `json:"unused_usd"`
	IdleUSD      float64 `json:"idle_usd"`
	BootingUSD   float64 `json:"booting_usd"`
	LostUSD      float64 `json:"lost_usd,omitempty"`
	WarmDisksUSD float64 `json:"warm_disks_usd,omitempty"`
	// StandbyUSD is the part of IdleUSD and BootingUSD that went to spare nodes and waking ahead.
	StandbyUSD float64 `json:"standby_usd,omitempty"`
	FloorRatio float64 `json:"floor_ratio,omitempty"`
}

// Shape is what jobs held of each of their nodes in one pool.
type Shape struct {
	Partition string    `json:"partition"`
	Pool      string    `json:"pool"`
	Job       Resources `json:"job"`
	Node      Resources `json:"node"`
}

// ShapeWaste is what the jobs of one shape left unused.
type ShapeWaste struct {
	Shape
	// Runs counts a job once for each of its nodes, and again if it was requeued.
	Runs         int     `json:"runs"`
	AllocatedUSD float64 `json:"allocated_usd"`
	UnusedUSD    float64 `json:"unused_usd"`
}

// Shapes sums up the jobs' use by shape.
type Shapes map[Shape]ShapeWaste

// Add counts one run of a job on one node, which costs hourlyUSD.
func (s Shapes) Add(shape Shape, use Use, hourlyUSD float64) {
	sum := s[shape]
	sum.Shape = shape
	sum.Runs++
	sum.AllocatedUSD += use.Allocated * hourlyUSD / 3600
	sum.UnusedUSD += use.Unused * hourlyUSD / 3600
	s[shape] = sum
}

// WorstWaste ranks the pools, which come as one row each, and the shapes. It leaves out those that waste nothing.
func WorstWaste(pools []Row, shapes Shapes) Waste {
	w := Waste{Pools: []PoolWaste{}, Shapes: []ShapeWaste{}}
	for _, p := range pools {
		u := p.Rounded()
		wasted := Round(u.Unused.CostUSD + u.Idle.CostUSD + u.Booting.CostUSD + u.Lost.CostUSD + u.Warm.Disks.CostUSD)
		if wasted > 0 {
			w.Pools = append(w.Pools, PoolWaste{
				p.Partition, p.Pool, wasted, u.Unused.CostUSD, u.Idle.CostUSD, u.Booting.CostUSD, u.Lost.CostUSD, u.Warm.Disks.CostUSD, u.Standby.CostUSD(), u.FloorRatio,
			})
		}
	}
	for _, s := range shapes {
		s.AllocatedUSD, s.UnusedUSD = Round(s.AllocatedUSD), Round(s.UnusedUSD)
		if s.UnusedUSD > 0 {
			w.Shapes = append(w.Shapes, s)
		}
	}
	slices.SortStableFunc(w.Pools, func(a, b PoolWaste) int { return cmp.Compare(b.WastedUSD, a.WastedUSD) })
	slices.SortFunc(w.Shapes, func(a, b ShapeWaste) int {
		return cmp.Or(cmp.Compare(b.UnusedUSD, a.UnusedUSD), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Pool, b.Pool),
			a.Job.compare(b.Job), a.Node.compare(b.Node))
	})
	w.Pools, w.Shapes = w.Pools[:min(len(w.Pools), mostWasteful)], w.Shapes[:min(len(w.Shapes), mostWasteful)]
	return w
}

func (r Resources) compare(other Resources) int {
	return cmp.Or(cmp.Compare(r.CPUs, other.CPUs), cmp.Compare(r.MemoryMiB, other.MemoryMiB), cmp.Compare(r.GPUs, other.GPUs))
}

// HasLost says that a reclaim ended a run in one of the pools.
func (w Waste) HasLost() bool {
	return slices.ContainsFunc(w.Pools, func(p PoolWaste) bool { return p.LostUSD > 0 })
}

// HasStandby says that a node stood by in one of the pools.
func (w Waste) HasStandby() bool {
	return slices.ContainsFunc(w.Pools, func(p PoolWaste) bool { return p.StandbyUSD > 0 })
}

// Text is a table of the pools and one of the shapes, each with a title and followed by a blank line. An empty table is left out.
func (w Waste) Text() string {
	var out strings.Builder
	if len(w.Pools) > 0 {
		table := text.Table{Right: text.Columns(2, 8), Indent: "  "}
		add := func(cells ...string) {
			const standby, lost, disks = 6, 7, 8
			if !slices.ContainsFunc(w.Pools, func(p PoolWaste) bool { return p.WarmDisksUSD > 0 }) {
				cells = slices.Delete(cells, disks, disks+1)
			}
			if !w.HasLost() {
				cells = slices.Delete(cells, lost, lost+1)
			}
			if !w.HasStandby() {
				cells = slices.Delete(cells, standby, standby+1)
			}
			table.Add(cells...)
		}
		add("PARTITION", "POOL", "WASTED USD", "UNUSED", "IDLE", "BOOTING", "OF WHICH STANDBY", "LOST", "WARM DISKS", "BILL/FLOOR")
		for _, p := range w.Pools {
			add(p.Partition, p.Pool, USD(p.WastedUSD), USD(p.UnusedUSD), USD(p.IdleUSD), USD(p.BootingUSD), USD(p.StandbyUSD), USD(p.LostUSD), USD(p.WarmDisksUSD), Ratio(p.FloorRatio))
		}
		fmt.Fprintf(&out, "The pools that waste most:\n%s\n", &table)
	}
	if len(w.Shapes) > 0 {
		table := text.Table{Right: text.Columns(4, 3), Indent: "  "}
		table.Add("PARTITION", "POOL", "A JOB HAS", "ITS NODE HAS", "RUNS", "ALLOCATED USD", "UNUSED USD")
		for _, s := range w.Shapes {
			table.Add(s.Partition, s.Pool, s.Job.String(), s.Node.String(), strconv.Itoa(s.Runs), USD(s.AllocatedUSD), USD(s.UnusedUSD))
		}
		fmt.Fprintf(&out, "The job shapes that leave most unused:\n%s\n", &table)
	}
	return out.String()
}

// Ratio shows a FloorRatio, or "-" if there is none.
func Ratio(ratio float64) string {
	if ratio == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", ratio)
}
