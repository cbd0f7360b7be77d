// Package cost prices instances' time, and estimates from a cluster's lifecycles what it spent.
package cost

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Report is what a cluster spent in a period.
type Report struct {
	// Since is absent if nothing was spent and the period has no start.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until"`
	Usage
	// Running counts the instances that are still adding to the bill.
	Running      int      `json:"running"`
	SpotDiscount Discount `json:"spot_discount"`
	// KeptPrices counts the instances that are priced as their lifecycles say, and OtherPrices those that are by the lists and flags.
	KeptPrices  int   `json:"kept_prices"`
	OtherPrices int   `json:"other_prices"`
	Partitions  []Row `json:"partitions"`
	Markets     []Row `json:"markets"`
	// Pools has a row for each pool and market.
	Pools []Row    `json:"pools"`
	Notes []string `json:"notes"`
}

// Row is the usage of a group.
type Row struct {
	Group
	Usage
}

// Group identifies a row. A field that the row sums over is empty.
type Group struct {
	Partition string           `json:"partition,omitempty"`
	Pool      string           `json:"pool,omitempty"`
	Market    lifecycle.Market `json:"market,omitempty"`
}

// nodeWatcher records which wakes still have an instance, since a lifecycle alone doesn't show that.
type nodeWatcher struct {
	startup.Store
	live map[lifecycle.WakeID]bool
}

func (w nodeWatcher) AllNodes(ctx context.Context) ([]record.Node, error) {
	nodes, err := w.Store.AllNodes(ctx)
	for _, n := range nodes {
		for _, wake := range n.Wakes() {
			w.live[wake.Wake] = wake.HasInstance()
		}
	}
	return nodes, err
}

// Read counts the part of each instance's life that lies in the period.
func Read(ctx context.Context, store startup.Store, prices Prices, period startup.Period, now time.Time) (Report, error) {
	watcher := nodeWatcher{store, map[lifecycle.WakeID]bool{}}
	// A wake from any time before the period may reach into it.
	all, err := startup.ReadPeriod(ctx, watcher, startup.Period{Until: period.Until}, now)
	if err != nil {
		return Report{}, err
	}
	period = period.Within(startup.Period{Until: now})
	b := bill{prices: prices, period: period, groups: map[Group]Usage{}}
	for i := range all {
		b.add(&all[i], watcher.live[all[i].Wake], now)
	}
	return b.report(), nil
}

// bill sums up the instances' usage by group.
type bill struct {
	prices                Prices
	period                startup.Period
	groups                map[Group]Usage
	first                 time.Time
	running, unknownEnds  int
	instances, keptPrices int
	unpriced              []string
}

func (b *bill) add(l *lifecycle.Lifecycle, live bool, now time.Time) {
	if l.InstanceID == "" {
		return
	}
	life := lifeOf(l, live, now)
	spent := life.within(b.period)
	if spent == (Spent{}) {
		return
	}
	group := Group{l.Partition, l.Pool, cmp.Or(l.Market, lifecycle.OnDemand)}
	usage := b.groups[group]
	price, onDemandUSD, kept := b.prices.priceOf(l)
	usage.Charge(spent, price, onDemandUSD)
	b.instances++
	if kept {
		b.keptPrices++
	}
	if b.period.Has(life.launched) {
		usage.Wakes++
	}
	b.groups[group] = usage
	b.first = earliest(cmp.Or(b.first, life.launched), life.launched)
	if price == 0 {
		b.unpriced = append(b.unpriced, cmp.Or(l.InstanceType, "a type that wasn't recorded"))
	}
	if live {
		b.running++
	} else if l.TerminatedAt.IsZero() && l.ReleasedAt.IsZero() {
		b.unknownEnds++
	}
}

func (b *bill) report() Report {
	r := Report{
		Since: cmp.Or(b.period.Since, b.first).UTC(), Until: b.period.Until.UTC(), Running: b.running, SpotDiscount: b.prices.SpotDiscount,
		KeptPrices: b.keptPrices, OtherPrices: b.instances - b.keptPrices,
		Pools:      b.rows(func(g Group) Group { return g }),
		Partitions: b.rows(func(g Group) Group { return Group{Partition: g.Partition} }),
		Markets:    b.rows(func(g Group) Group { return Group{Market: g.Market} }),
		Notes: []string{
			b.pricesUsed(),
			"Idle includes what the minimum charge adds. Where the period cuts a node's life, its gaps between jobs are spread evenly.",
			"Left out: disks, network, licences, discounts that no hourly_usd names, unused reservations, the head node, the stack itself, " +
				"the first boots of warm instances, and lifecycles that have expired.",
		},
	}
	for _, total := range b.rows(func(Group) Group { return Group{} }) {
		r.Usage = total.Usage
	}
	if len(b.unpriced) > 0 {
		r.Notes = append(r.Notes, Unpriced(b.unpriced))
	}
	if b.unknownEnds > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Instances whose end wasn't recorded (%d) count until the last that is known of them.", b.unknownEnds))
	}
	return r
}

// rows sums the groups that coarser maps to the same key.
func (b *bill) rows(coarser func(Group) Group) []Row {
	sums := map[Group]Usage{}
	for _, group := range slices.SortedFunc(maps.Keys(b.groups), byName) {
		sum := sums[coarser(group)]
		sum.Add(b.groups[group])
		sums[coarser(group)] = sum
	}
	rows := []Row{}
	for _, group := range slices.SortedFunc(maps.Keys(sums), byName) {
		rows = append(rows, Row{group, sums[group].Rounded()})
	}
	return rows
}

func byName(a, b Group) int {
	return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.Market, b.Market))
}
