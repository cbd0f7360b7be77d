package simulate

import (
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// Result is the outcome of a replay.
type Result struct {
	Figures
	// Skipped and Jobs add up to the jobs of the file.
	Skipped         int              `json:"skipped"`
	SkippedByReason jobhistory.Skips `json:"skipped_by_reason"`
	// Rerouted counts the jobs that went to the default or only partition.
	Rerouted    int         `json:"rerouted"`
	From        time.Time   `json:"from,omitzero"`
	To          time.Time   `json:"to,omitzero"`
	Partitions  []Partition `json:"partitions"`
	Waste       cost.Waste  `json:"waste"`
	Assumptions []string    `json:"assumptions"`
	Ignores     []string    `json:"ignores"`

	// waits has every job's, sorted.
	waits []time.Duration
}

// WaitedOver counts the jobs that waited longer than a limit.
func (r Result) WaitedOver(limit time.Duration) int {
	return len(r.waits) - sort.Search(len(r.waits), func(i int) bool { return r.waits[i] > limit })
}

// Figures are those of a pool, a partition or the whole.
type Figures struct {
	Jobs int `json:"jobs"`
	cost.Usage
	Wait Waits `json:"wait_s"`
	// Spot is nil without a spot market.
	Spot *SpotFigures `json:"spot,omitempty"`
}

// Waits are the seconds from jobs' arrivals to their starts, or to their ends. A percentile is the nearest rank.
type Waits struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

// Partition has the pools that were used.
type Partition struct {
	Name string `json:"partition"`
	Figures
	Pools []Pool `json:"pools"`
}

// Pool counts a job that spans pools where its first node is.
type Pool struct {
	Name string `json:"pool"`
	Figures
	// PeakBusyNodes is the most nodes that had a job at once.
	PeakBusyNodes int `json:"peak_busy_nodes"`
}

// reading is the pools' usage, as if every instance ended at one moment.
type reading struct {
	at    time.Time
	usage map[*pool]*cost.Usage
}

func (c *cluster) read() reading {
	r := reading{c.clock.Now(), map[*pool]*cost.Usage{}}
	for _, p := range c.pools {
		r.usage[p] = new(p.usage)
		c.chargeStopped(r.usage[p], p)
	}
	for _, id := range slices.Sorted(maps.Keys(c.machines)) {
		c.charge(r.usage[c.machines[id].pool], c.machines[id])
	}
	return r
}

// tally collects what Figures are computed from.
type tally struct {
	usage cost.Usage
	waits []time.Duration
	spot  spotTally
}

func (t *tally) add(other tally) {
	t.usage.Add(other.usage)
	t.waits = append(t.waits, other.waits...)
	t.spot.add(other.spot)
}

func (c *cluster) figures(t tally) Figures {
	f := Figures{Jobs: len(t.waits), Usage: t.usage.Rounded(), Wait: waitsOf(t.waits)}
	if c.zones != nil {
		f.Spot = t.spot.figures()
	}
	return f
}

// waitsOf sorts its argument.
func waitsOf(waits []time.Duration) Waits {
	if len(waits) == 0 {
		return Waits{}
	}
	slices.Sort(waits)
	var sum float64
	for _, wait := range waits {
		sum += wait.Seconds()
	}
	at := func(p int) float64 { return percentile(waits, p).Seconds() }
	return Waits{P50: at(50), P90: at(90), P99: at(99), Max: at(100), Mean: cost.Round(sum / float64(len(waits)))}
}

func percentile(sorted []time.Duration, p int) time.Duration { return sorted[(len(sorted)*p+99)/100-1] }

func (c *cluster) result(placed placement, end reading) Result {
	r := Result{SkippedByReason: append(jobhistory.Skips{}, placed.skipped...), Rerouted: placed.rerouted, Ignores: c.ignores()}
	if placed.jobs > 0 {
		r.From, r.To = c.start, end.at
	}
	if unstarted := placed.jobs - c.started; unstarted > 0 {
		r.SkippedByReason.Add(c.whyUnstarted(), unstarted, func() string { return "still waiting at " + text.Moment(end.at) })
	}
	var all tally
	var unpriced []string
	var pools []cost.Row
	for _, p := range c.partitions {
		var own tally
		row := Partition{Name: p.record.Name, Pools: []Pool{}}
		for _, pool := range p.pools {
			if usage := end.usage[pool]; usage != nil && (usage.NodeHours > 0 || len(pool.waits) > 0) {
				t := tally{*usage, pool.waits, pool.spot}
				row.Pools = append(row.Pools, Pool{pool.Name, c.figures(t), pool.peak})
				own.add(t)
				pools = append(pools, cost.Row{Group: cost.Group{Partition: row.Name, Pool: pool.Name}, Usage: *usage})
				if c.hourlyUSD(pool, pool.Type.Name, pool.Markets()[0]) == 0 {
					unpriced = append(unpriced, pool.Type.Name)
				}
			}
		}
		row.Figures = c.figures(own)
		r.Partitions = append(r.Partitions, row)
		all.add(own)
	}
	r.Figures, r.Skipped, r.Assumptions = c.figures(all), r.SkippedByReason.Total(), c.assumptions(placed, end)
	r.Waste, r.waits = cost.WorstWaste(pools, c.shapes), all.waits
	if len(unpriced) > 0 {
		r.Assumptions = slices.Insert(r.Assumptions, 0, cost.Unpriced(unpriced))
	}
	return r
}

// whyUnstarted blames the budget if there is one, unless jobs are still trying to get spot instances.
func (c *cluster) whyUnstarted() jobhistory.Reason {
	hasBudget := slices.ContainsFunc(c.Policies, func(p policy.Partition) bool { return p.MaxHourlyUSD > 0 })
	trying := slices.ContainsFunc(c.slurm.AllNodes(), func(n *model.Node) bool { return len(n.Jobs) > 0 })
	if c.zones != nil && (trying || !hasBudget) {
		return NoSpot
	}
	return OverBudget
}

func (c *cluster) assumptions(placed placement, end reading) []string {
	list := slices.Concat(c.History.Notes, c.blockAssumptions())
	if placed.rerouted > 0 {
		i := max(0, slices.IndexFunc(c.Policies, func(p policy.Partition) bool { return p.Default }))
		list = append(list, fmt.Sprintf("Jobs that name no partition of the policies (%d) go to %s.", placed.rerouted, c.Policies[i].Name))
	}
	if placed.unrestricted > 0 {
		list = append(list, fmt.Sprintf("Jobs whose constraint no pool of their partition meets (%d) run without it.", placed.unrestricted))
	}
	if c.IgnoreMemory {
		list = append(list, "Memory keeps no job off a node, as under CR_CPU.")
	}
	if slices.ContainsFunc(c.Policies, func(p policy.Partition) bool { return p.Exclusive }) {
		list = append(list, "In an exclusive partition a job is allocated whole nodes, so the floor includes what it didn't ask for.")
	}
	if c.backlogged {
		list = append(list, fmt.Sprintf("At times over %d kinds of job were pending in a partition. The scheduler then looked no further down the queue.", queueDepth))
	}
	list = append(list, c.Boots.assumption())
	some := func(is func(policy.Pool) bool) bool {
		return slices.ContainsFunc(c.Policies, func(p policy.Partition) bool { return slices.ContainsFunc(p.Pools, is) })
	}
	if longest := c.Boots.longest(); some(func(p policy.Pool) bool { return p.BootTimeout <= longest }) {
		list = append(list, "Some start-ups outlast boot_timeout. They finish here, but would fail on a cluster.")
	}
	if some(func(p policy.Pool) bool { return p.MostWarmNodes() > 0 }) {
		list = append(list, c.Boots.WarmAssumption(), DiskAssumption())
	}
	if some(func(p policy.Pool) bool { return p.OwnHourlyUSD > 0 }) {
		list = append(list, "A pool with hourly_usd pays that for its own type on demand.")
	}
	list = append(list, c.Prices.Assumption(),
		"Billing runs from the first arrival, when static, spare and warm nodes are ready, until the last elastic node is released.",
		"Timers are exact, and messages take no time.",
		"Jobs run as long as they did, on the CPUs, memory and GPUs that they asked for. They start in order of arrival, but one that must wait delays no other.")
	if c.zones != nil {
		return append(list, c.spotAssumptions(end)...)
	}
	return append(list, "EC2 always has a pool's first type and market.")
}

func (c *cluster) ignores() []string {
	ofSpot := "spot interruptions"
	if c.zones != nil {
		ofSpot = "checkpoints"
	}
	return []string{
		"licences", "fair share and priorities", "QOS and partition limits", "reservations", "dependencies that the history doesn't show",
		ofSpot, "failed boots", "the cost of running instances' disks, network and the head node",
	}
}
