package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Partition is the status of a partition as a whole.
type Partition struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused"`
	Figures
	// Releases says that the pause also lets go of the nodes that are up.
	Releases bool `json:"releases,omitempty"`
	// Outdated counts the nodes that are.
	Outdated int  `json:"outdated_nodes,omitempty"`
	Deleted  bool `json:"deleted,omitempty"`
	// HourlyUSD is what counts against MaxHourlyUSD. Neither is set without a budget.
	HourlyUSD    float64 `json:"hourly_usd,omitempty"`
	MaxHourlyUSD float64 `json:"max_hourly_usd,omitempty"`
	// MonthUSD is what counts against MaxMonthlyUSD, and MonthTrendUSD is where that is heading. None is set without that budget.
	MonthUSD      float64 `json:"month_usd,omitempty"`
	MonthTrendUSD float64 `json:"month_trend_usd,omitempty"`
	MaxMonthlyUSD float64 `json:"max_monthly_usd,omitempty"`
	// UsedUpUntil is the month's end, once MaxMonthlyUSD allows no more nodes.
	UsedUpUntil time.Time   `json:"used_up_until,omitzero"`
	CoolDowns   []CoolDown  `json:"cool_downs,omitempty"`
	SpotRisks   []SpotRisk  `json:"spot_risks,omitempty"`
	Warm        []WarmPool  `json:"warm,omitempty"`
	Spare       []SparePool `json:"spare,omitempty"`
	// StandbyNodes counts the nodes that have a Standby.
	StandbyNodes StandbyNodes `json:"standby_nodes,omitzero"`
	// Blocks has, by pool, the Capacity Block that the pool launches into.
	Blocks map[string]events.Block `json:"blocks,omitempty"`
}

// CoolDown is an instance type, market and zone that launches avoid for a while. An empty field means all.
type CoolDown struct {
	InstanceType string           `json:"instance_type,omitempty"`
	Market       lifecycle.Market `json:"market,omitempty"`
	Zone         string           `json:"zone,omitempty"`
	// Scope is the reservation and placement group that it is confined to, if any.
	Scope string    `json:"scope,omitempty"`
	Cause string    `json:"cause"`
	Until time.Time `json:"until"`
}

// WarmPool counts a pool's warm instances.
type WarmPool struct {
	Pool    string `json:"pool"`
	Wanted  int    `json:"wanted"`
	Ready   int    `json:"ready"`
	Warming int    `json:"warming"`
	Problem string `json:"problem,omitempty"`
}

func readLedgers(ctx context.Context, store Store, partitions []record.Partition) (map[string]record.Ledger, error) {
	var names []string
	for _, p := range partitions {
		names = append(names, p.Name)
	}
	list, err := store.Ledgers(ctx, names)
	ledgers := map[string]record.Ledger{}
	for _, l := range list {
		ledgers[l.Partition] = l
	}
	return ledgers, err
}

func summarize(partitions []record.Partition, ledgers map[string]record.Ledger, now time.Time) []Partition {
	list := []Partition{}
	for _, p := range partitions {
		if p.Digest == "" {
			continue
		}
		l := ledgers[p.Name]
		s := Partition{Name: p.Name, Paused: l.Paused, Deleted: p.Deleted, MaxHourlyUSD: p.Policy.MaxHourlyUSD, Blocks: l.Gate.Blocks}
		if s.MaxHourlyUSD > 0 {
			s.HourlyUSD = roundUSD(l.HourlyUSD())
		}
		if budget := p.Policy.MaxMonthlyUSD; budget > 0 {
			s.addMonth(l.Month.Current(now), budget)
		}
		for _, c := range l.CoolDowns {
			if now.Before(c.Until) {
				s.CoolDowns = append(s.CoolDowns, CoolDown{c.InstanceType, c.Market, c.Zone, c.Scope, c.Cause, c.Until})
			}
		}
		s.SpotRisks = spotRisks(l, now)
		for _, pool := range p.Policy.Pools {
			if warm := countWarm(pool.At(now), l.Warm[pool.Name]); warm != (WarmPool{Pool: pool.Name}) {
				s.Warm = append(s.Warm, warm)
			}
		}
		list = append(list, s)
	}
	return list
}

func (p *Partition) addMonth(month record.Month, budget float64) {
	p.MonthUSD, p.MonthTrendUSD, p.MaxMonthlyUSD = roundUSD(month.Reading.USD), roundUSD(month.TrendUSD()), budget
	if month.UsedUp(budget) {
		p.UsedUpUntil = month.End()
	}
}

func (p Partition) monthNote() string {
	note := fmt.Sprintf("has spent %.2f of its %.2f USD this month", p.MonthUSD, p.MaxMonthlyUSD)
	if !p.UsedUpUntil.IsZero() {
		return note + ", and starts no job until " + text.Moment(p.UsedUpUntil) + " unless max_monthly_usd is raised"
	}
	return note + fmt.Sprintf(", and is heading for %.2f", p.MonthTrendUSD)
}

func roundUSD(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

func countWarm(pool policy.Pool, warm record.WarmPool) WarmPool {
	counted := WarmPool{Pool: pool.Name, Wanted: pool.WarmNodes, Warming: warm.Count, Problem: warm.Problem}
	for _, instance := range warm.Instances {
		if instance.Ready {
			counted.Ready++
		} else {
			counted.Warming++
		}
	}
	return counted
}

// Notes describes anything unusual, one line each.
func (p Partition) Notes() (notes []string) {
	if p.Releases {
		notes = append(notes, "is paused, and lets go of its nodes; `nodewake unpause` ends that")
	} else if p.Paused {
		notes = append(notes, "is paused; `nodewake unpause` lets it wake nodes again")
	}
	if p.Outdated > 0 {
		notes = append(notes, "has "+text.Count(p.Outdated, "outdated node")+" still to be replaced")
	}
	if p.Deleted {
		notes = append(notes, "is deleted, and goes once its jobs have finished")
	}
	if p.MaxHourlyUSD > 0 {
		notes = append(notes, fmt.Sprintf("uses %.2f of its %.2f USD an hour", p.HourlyUSD, p.MaxHourlyUSD))
	}
	if p.MaxMonthlyUSD > 0 {
		notes = append(notes, p.monthNote())
	}
	for _, c := range p.CoolDowns {
		avoided := strings.TrimSpace(c.InstanceType + " " + string(c.Market))
		if c.Scope != "" {
			avoided += " of " + c.Scope
		}
		notes = append(notes, fmt.Sprintf("avoids %s in %s until %s: %s",
			cmp.Or(avoided, "a subnet"), cmp.Or(c.Zone, "all zones"), c.Until.Format(time.RFC3339), c.Cause))
	}
	for _, pool := range slices.Sorted(maps.Keys(p.Blocks)) {
		if b := p.Blocks[pool]; b.ClosedFor != "" {
			notes = append(notes, fmt.Sprintf("keeps pool %s closed: %s", pool, b.ClosedFor))
		} else {
			notes = append(notes, fmt.Sprintf("runs pool %s in Capacity Block %s, for jobs that end by %s", pool, b.ID, text.Moment(b.JobsEndBy)))
		}
	}
	for _, risk := range p.SpotRisks {
		notes = append(notes, risk.note())
	}
	for _, spare := range p.Spare {
		notes = append(notes, spare.note())
	}
	for _, w := range p.Warm {
		note := fmt.Sprintf("has %d of %d warm nodes ready in pool %s", w.Ready, w.Wanted, w.Pool)
		if w.Problem != "" {
			note += ": " + w.Problem
		}
		notes = append(notes, note)
	}
	return notes
}
