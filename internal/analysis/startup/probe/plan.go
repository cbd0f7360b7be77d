// Package probe measures start-up time by waking nodes with real jobs.
package probe

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// assumedBoot is the boot time of a pool that has no recent starts.
const assumedBoot = 3 * time.Minute

// Plan is what a probe would do, and the JSON output of --dry-run.
type Plan struct {
	Targets []Target `json:"pools"`
	Nodes   int      `json:"nodes"`
	// USD leaves out the pools whose price is unknown.
	USD   float64  `json:"likely_cost_usd"`
	Notes []string `json:"notes"`
}

// Target is one pool to probe.
type Target struct {
	Partition    string  `json:"partition"`
	Pool         string  `json:"pool"`
	InstanceType string  `json:"instance_type"`
	Count        int     `json:"count"`
	HourlyUSD    float64 `json:"hourly_usd"`
	// BilledSeconds is for each node: its boot and its idle timeout.
	BilledSeconds float64 `json:"billed_s"`
	USD           float64 `json:"likely_cost_usd"`

	names       []lifecycle.NodeName
	bootTimeout time.Duration
}

// Cluster is what a plan is made from.
type Cluster struct {
	Policies []policy.Partition
	Nodes    []slurm.Node
	// Recent starts tell how long a boot takes.
	Recent []lifecycle.Lifecycle
	Now    time.Time
}

// NewPlan plans count starts in each pool that the filter admits.
func NewPlan(c Cluster, choice startup.Filter, count int) (Plan, error) {
	if err := checkChoice(c.Policies, choice); err != nil {
		return Plan{}, err
	}
	p, asleep := Plan{Notes: []string{}}, sleeping(c.Nodes)
	recent := startup.NewReport(c.Recent, startup.Partition, startup.Pool).Summary.Groups
	for _, partition := range c.Policies {
		for _, pool := range partition.Pools {
			if choice.Admits(describe(partition, pool)) {
				p.add(partition, pool.At(c.Now), count, asleep, usualBoot(recent, partition.Name, pool.Name))
			}
		}
	}
	if p.Nodes == 0 && len(p.Notes) > 0 {
		return p, errors.New("no chosen pool has a sleeping node to wake; `nodewake status` says what their nodes are doing")
	}
	if p.Nodes == 0 {
		return p, errors.New("no pool fits the choice; `nodewake status --all` lists the partitions' nodes and types")
	}
	return p, nil
}

func describe(partition policy.Partition, pool policy.Pool) *lifecycle.Lifecycle {
	return &lifecycle.Lifecycle{Partition: partition.Name, Pool: pool.Name, InstanceType: pool.Type.Name}
}

// checkChoice refuses each filter value that matches no pool, so that a typo among several is noticed.
func checkChoice(policies []policy.Partition, choice startup.Filter) error {
	var errs []error
	for _, d := range startup.Dimensions() {
		for _, value := range choice[d] {
			one := startup.Filter{d: {value}}
			if !slices.ContainsFunc(policies, func(p policy.Partition) bool {
				return slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return one.Admits(describe(p, pool)) })
			}) {
				errs = append(errs, fmt.Errorf("--%s %q fits no pool; `nodewake status --all` lists the nodes and their types", d, value))
			}
		}
	}
	return errors.Join(errs...)
}

// sleeping is the set of nodes that a job would wake now.
func sleeping(nodes []slurm.Node) map[lifecycle.NodeName]bool {
	asleep := map[lifecycle.NodeName]bool{}
	for _, n := range nodes {
		asleep[n.Name] = n.Has(slurm.PoweredDown) && !n.Busy() &&
			!n.Has(slurm.Down, slurm.Drain, slurm.Fail, slurm.PowerDown, slurm.PoweringDown, slurm.PoweringUp, "RESERVED", "MAINTENANCE")
	}
	return asleep
}

func usualBoot(recent []startup.Group, partition, pool string) time.Duration {
	for _, g := range recent {
		if g.Key[startup.Partition] == partition && g.Key[startup.Pool] == pool && g.P50 != nil {
			return time.Duration(*g.P50 * float64(time.Second))
		}
	}
	return assumedBoot
}

func (p *Plan) add(partition policy.Partition, pool policy.Pool, count int, asleep map[lifecycle.NodeName]bool, boot time.Duration) {
	t := Target{Partition: partition.Name, Pool: pool.Name, InstanceType: pool.Type.Name, HourlyUSD: pool.CeilingUSD(pool.Type.Name), bootTimeout: pool.BootTimeout}
	// Start from the highest number, since Slurm, static nodes and spare nodes take the lowest.
	for n := pool.MaxNodes; n > pool.StaticNodes; n-- {
		if name := partition.NodeName(pool, n); asleep[name] {
			t.names = append(t.names, name)
		}
	}
	note := func(text string) { p.Notes = append(p.Notes, partition.NodeSet(pool)+": "+text) }
	t.Count = min(count, len(t.names))
	if t.Count < count {
		note(fmt.Sprintf("%d asked for, but it has %s.", count, text.Count(t.Count, "sleeping node")))
	}
	if t.Count == 0 {
		return
	}
	idle := pool.IdleTimeout
	if idle == policy.Never {
		idle = 0
		note(fmt.Sprintf("its idle_timeout is never, so its nodes stay up, at a further $%.2f an hour.", t.HourlyUSD*float64(t.Count)))
	}
	if t.HourlyUSD == 0 {
		note("its price is unknown, and isn't in the total.")
	}
	if pool.SpareNodes > 0 {
		note("a probed node may stay up as a spare, in place of another.")
	}
	if pool.WarmNodes > 0 {
		note("the probe uses up warm instances, whose replacements cost a boot each.")
	}
	billed := max(boot+idle, lifecycle.MinimumCharge)
	t.BilledSeconds, t.USD = billed.Seconds(), billed.Hours()*t.HourlyUSD*float64(t.Count)
	p.Targets, p.Nodes, p.USD = append(p.Targets, t), p.Nodes+t.Count, p.USD+t.USD
}

// Timeout is how long to wait: long enough for every start to reach its boot_timeout.
func (p Plan) Timeout() (longest time.Duration) {
	const margin, perLaunch = 5 * time.Minute, 10 * time.Second
	for _, t := range p.Targets {
		longest = max(longest, t.bootTimeout+time.Duration(t.Count)*perLaunch)
	}
	return longest + margin
}

// WriteText prints the pools and the likely cost.
func (p Plan) WriteText(w io.Writer) error {
	table := text.Table{Right: text.Columns(3, 4)}
	table.Add("PARTITION", "POOL", "TYPE", "NODES", "HOURLY", "BILLED FOR", "COST")
	for _, t := range p.Targets {
		billed := time.Duration(t.BilledSeconds) * time.Second
		table.Add(t.Partition, t.Pool, t.InstanceType, strconv.Itoa(t.Count), dollars(t.HourlyUSD), billed.String(), dollars(t.USD))
	}
	lines := append([]string{table.String()}, p.Notes...)
	lines = append(lines, fmt.Sprintf("Waking %s will likely cost %s: each one's boot and idle_timeout, 60 s at least, at the on-demand price.\n",
		text.Count(p.Nodes, "node"), dollars(p.USD)))
	_, err := io.WriteString(w, strings.Join(lines, "\n"))
	return err
}

func dollars(usd float64) string {
	switch {
	case usd == 0:
		return "$?"
	case usd < 0.1:
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
