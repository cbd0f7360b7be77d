package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/policy"
)

// policySize is what some pools come to.
type policySize struct {
	Pools int `json:"pools"`
	Nodes int `json:"nodes"`
	// WorstHourlyUSD has every node up on its dearest type, as far as budgets allow.
	WorstHourlyUSD float64 `json:"worst_hourly_usd"`
	// The static nodes are on their own types, outside any schedule. The peak
	// has each pool at its largest count.
	StaticNodes         int     `json:"static_nodes"`
	StaticHourlyUSD     float64 `json:"static_hourly_usd"`
	PeakStaticNodes     int     `json:"peak_static_nodes"`
	PeakStaticHourlyUSD float64 `json:"peak_static_hourly_usd"`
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
}

type partitionSize struct {
	Name string `json:"name"`
	policySize
	MaxHourlyUSD float64 `json:"max_hourly_usd,omitempty"`
}

func sizePartition(p policy.Partition) partitionSize {
	size := partitionSize{Name: p.Name, MaxHourlyUSD: p.MaxHourlyUSD}
	for _, pool := range p.Pools {
		peak := pool.MostStaticNodes()
		size.add(policySize{
			Pools: 1, Nodes: pool.MaxNodes, WorstHourlyUSD: float64(pool.MaxNodes) * pool.WorstHourlyUSD(),
			StaticNodes: pool.StaticNodes, StaticHourlyUSD: float64(pool.StaticNodes) * pool.Type.HourlyUSD,
			PeakStaticNodes: peak, PeakStaticHourlyUSD: float64(peak) * pool.Type.HourlyUSD,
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
	s := policySummary{Valid: true, Prices: "us-east-1 on-demand list prices", UnpricedTypes: []string{}, Notes: []string{}}
	for _, doc := range docs {
		size := sizePartition(doc.Partition)
		s.add(size.policySize)
		s.Partitions = append(s.Partitions, size)
		s.Notes = append(s.Notes, doc.Partition.Notes()...)
		for _, pool := range doc.Partition.Pools {
			for _, t := range pool.Types() {
				if t.HourlyUSD == 0 {
					s.UnpricedTypes = append(s.UnpricedTypes, t.Name)
				}
			}
		}
	}
	slices.Sort(s.UnpricedTypes)
	s.UnpricedTypes = slices.Compact(s.UnpricedTypes)
	return s
}

func (s policySummary) print(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintln(table, "PARTITION\tPOOLS\tNODES\tWORST USD/HOUR")
	for _, p := range s.Partitions {
		capped := ""
		if p.MaxHourlyUSD > 0 && p.WorstHourlyUSD == p.MaxHourlyUSD {
			capped = " (its budget)"
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%.2f%s\n", p.Name, p.Pools, p.Nodes, p.WorstHourlyUSD, capped)
	}
	nodes := "nodes"
	if s.Nodes == 1 {
		nodes = "node"
	}
	fmt.Fprintf(table, "\nValid: %d %s in all, costing at worst $%.2f an hour at %s.\n", s.Nodes, nodes, s.WorstHourlyUSD, s.Prices)
	if len(s.UnpricedTypes) > 0 {
		fmt.Fprintf(table, "That cost leaves out types with no known price: %s.\n", strings.Join(s.UnpricedTypes, ", "))
	}
	if s.PeakStaticNodes > 0 {
		fmt.Fprintf(table, "Static nodes: %d, costing $%.2f an hour with or without jobs.", s.StaticNodes, s.StaticHourlyUSD)
		if s.PeakStaticNodes > s.StaticNodes {
			fmt.Fprintf(table, " Schedules raise that to at most %d, at $%.2f.", s.PeakStaticNodes, s.PeakStaticHourlyUSD)
		}
		fmt.Fprintln(table)
	}
	for _, note := range s.Notes {
		fmt.Fprintf(table, "Note: %s.\n", note)
	}
	return table.Flush()
}
