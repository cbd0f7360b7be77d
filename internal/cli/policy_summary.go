package cli

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// policySize is the totals of some pools.
type policySize struct {
	Pools int `json:"pools"`
	Nodes int `json:"nodes"`
	// WorstHourlyUSD has every node up on its most expensive type, as far as budgets allow.
	WorstHourlyUSD float64 `json:"worst_hourly_usd"`
	// The static nodes are on their own types, outside any schedule. The peak
	// has each pool at its largest count.
	StaticNodes         int     `json:"static_nodes"`
	StaticHourlyUSD     float64 `json:"static_hourly_usd"`
	PeakStaticNodes     int     `json:"peak_static_nodes"`
	PeakStaticHourlyUSD float64 `json:"peak_static_hourly_usd"`
	// The spare nodes are counted in the same way, and cost that much while the static nodes are busy.
	SpareNodes         int     `json:"spare_nodes,omitempty"`
	SpareHourlyUSD     float64 `json:"spare_hourly_usd,omitempty"`
	PeakSpareNodes     int     `json:"peak_spare_nodes,omitempty"`
	PeakSpareHourlyUSD float64 `json:"peak_spare_hourly_usd,omitempty"`
}

func (s *policySize) add(more policySize) {
	// Rounding keeps binary fractions out of the JSON.
	sum := func(a, b float64) float64 { return math.Round((a+b)*1e6) / 1e6 }
	s.Pools += more.Pools
	s.Nodes += more.Nodes
	s.WorstHourlyUSD = sum(s.WorstHourlyUSD, more.WorstHourlyUSD)
	s.StaticNodes += more.StaticNodes
	s.StaticHourlyUSD = sum(s.StaticHourlyUSD, more.StaticHourlyUSD)
	s.PeakStaticNodes += more.PeakStaticNodes
	s.PeakStaticHourlyUSD = sum(s.PeakStaticHourlyUSD, more.PeakStaticHourlyUSD)
	s.SpareNodes += more.SpareNodes
	s.SpareHourlyUSD = sum(s.SpareHourlyUSD, more.SpareHourlyUSD)
	s.PeakSpareNodes += more.PeakSpareNodes
	s.PeakSpareHourlyUSD = sum(s.PeakSpareHourlyUSD, more.PeakSpareHourlyUSD)
}

type partitionSize struct {
	Name string `json:"name"`
	policySize
	MaxHourlyUSD float64 `json:"max_hourly_usd,omitempty"`
}

func sizePartition(p policy.Partition) partitionSize {
	size := partitionSize{Name: p.Name, MaxHourlyUSD: p.MaxHourlyUSD}
	for _, pool := range p.Pools {
		peak, usd := pool.MostStaticNodes(), pool.CurrentRank().SureUSD
		size.add(policySize{
			Pools: 1, Nodes: pool.MaxNodes, WorstHourlyUSD: float64(pool.MaxNodes) * pool.WorstHourlyUSD(),
			StaticNodes: pool.StaticNodes, StaticHourlyUSD: float64(pool.StaticNodes) * usd,
			PeakStaticNodes: peak, PeakStaticHourlyUSD: float64(peak) * usd,
			SpareNodes: pool.SpareNodes, SpareHourlyUSD: float64(pool.SpareNodes) * usd,
			PeakSpareNodes: pool.MostSpareNodes(), PeakSpareHourlyUSD: float64(pool.MostSpareNodes()) * usd,
		})
	}
	if p.MaxHourlyUSD > 0 {
		size.WorstHourlyUSD = min(size.WorstHourlyUSD, p.MaxHourlyUSD)
	}
	return size
}

type policySummary struct {
	Valid bool `json:"valid"`
	policySize
	Prices        string          `json:"prices"`
	UnpricedTypes []string        `json:"unpriced_types"`
	Partitions    []partitionSize `json:"partitions"`
	Notes         []string        `json:"notes"`
}

func summarizePolicies(docs []policy.Document) policySummary {
	const listPrices = "us-east-1 on-demand list prices"
	s := policySummary{Valid: true, Prices: listPrices, UnpricedTypes: []string{}, Notes: []string{}}
	for _, doc := range docs {
		size := sizePartition(doc.Partition)
		s.add(size.policySize)
		s.Partitions = append(s.Partitions, size)
		s.Notes = append(s.Notes, doc.Partition.Notes()...)
		for _, pool := range doc.Partition.Pools {
			if pool.OwnHourlyUSD > 0 || pool.MaxSpotUSD > 0 {
				s.Prices = listPrices + " and the policies' own"
			}
			for _, t := range pool.Types() {
				if pool.CeilingUSD(t.Name) == 0 && !pool.Prepaid() {
					s.UnpricedTypes = append(s.UnpricedTypes, t.Name)
				}
			}
		}
	}
	slices.Sort(s.UnpricedTypes)
	s.UnpricedTypes = slices.Compact(s.UnpricedTypes)
	return s
}

func (s policySummary) text() string {
	var table text.Table
	table.Add("PARTITION", "POOLS", "NODES", "WORST USD/HOUR")
	for _, p := range s.Partitions {
		capped := ""
		if p.MaxHourlyUSD > 0 && p.WorstHourlyUSD == p.MaxHourlyUSD {
			capped = " (its budget)"
		}
		table.Add(p.Name, strconv.Itoa(p.Pools), strconv.Itoa(p.Nodes), fmt.Sprintf("%.2f%s", p.WorstHourlyUSD, capped))
	}
	out := &strings.Builder{}
	fmt.Fprintf(out, "%s\nValid: %s in all, costing at worst $%.2f an hour at %s.\n", &table, text.Count(s.Nodes, "node"), s.WorstHourlyUSD, s.Prices)
	if len(s.UnpricedTypes) > 0 {
		fmt.Fprintf(out, "That cost leaves out types with no known price: %s.\n", strings.Join(s.UnpricedTypes, ", "))
	}
	if s.PeakStaticNodes > 0 {
		fmt.Fprintf(out, "Static nodes: %d, costing $%.2f an hour with or without jobs.", s.StaticNodes, s.StaticHourlyUSD)
		if s.PeakStaticNodes > s.StaticNodes {
			fmt.Fprintf(out, " Schedules raise that to at most %d, at $%.2f.", s.PeakStaticNodes, s.PeakStaticHourlyUSD)
		}
		fmt.Fprintln(out)
	}
	if s.PeakSpareNodes > 0 {
		fmt.Fprintf(out, "Spare nodes: %d, costing up to $%.2f an hour beyond the nodes in use.", s.SpareNodes, s.SpareHourlyUSD)
		if s.PeakSpareNodes > s.SpareNodes {
			fmt.Fprintf(out, " Schedules raise that to at most %d, at $%.2f.", s.PeakSpareNodes, s.PeakSpareHourlyUSD)
		}
		fmt.Fprintln(out)
	}
	for _, note := range s.Notes {
		fmt.Fprintf(out, "Note: %s.\n", note)
	}
	return out.String()
}
