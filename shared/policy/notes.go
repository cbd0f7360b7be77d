package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Notes lists what is valid, but may not do what its author expects.
func (p Partition) Notes() []string {
	notes := slices.Concat(p.budgetNotes(), p.monthlyNotes(), p.priceNotes(), p.warmNotes(), p.reservationNotes(), p.MemoryNotes(), p.accountingNotes())
	for i, note := range notes {
		notes[i] = fmt.Sprintf("partition %s: %s", p.Name, note)
	}
	return notes
}

func (p Partition) budgetNotes() (notes []string) {
	if p.MaxHourlyUSD == 0 {
		return nil
	}
	// Prices have five decimals, and their binary sums are a little off.
	over := func(usd float64) bool { return usd > p.MaxHourlyUSD+1e-7 }
	var (
		tooExpensive []string
		standing     float64
	)
	for _, pool := range p.Pools {
		usd := pool.Highest(Pool.BudgetUSD)
		standing += float64(pool.MostStandingNodes()) * usd
		if over(usd) {
			tooExpensive = append(tooExpensive, pool.Name)
		}
	}
	if len(tooExpensive) > 0 {
		notes = append(notes, fmt.Sprintf("%s can never wake, since one node may cost more than max_hourly_usd", strings.Join(tooExpensive, ", ")))
	}
	if over(standing) {
		notes = append(notes, fmt.Sprintf("its %s may cost $%.2f an hour, which is over max_hourly_usd, so some may stay off", p.standingNoun(), standing))
	}
	return notes
}

// standingNoun names the nodes that the partition keeps up without jobs.
func (p Partition) standingNoun() string {
	static := slices.ContainsFunc(p.Pools, func(pool Pool) bool { return pool.MostStaticNodes() > 0 })
	spare := slices.ContainsFunc(p.Pools, func(pool Pool) bool { return pool.MostSpareNodes() > 0 })
	switch {
	case static && spare:
		return "static and spare nodes"
	case spare:
		return "spare nodes"
	}
	return "static nodes"
}

// monthlyNotes follow the schedules through a month of 31 days, hour by hour.
func (p Partition) monthlyNotes() []string {
	if p.MaxMonthlyUSD == 0 {
		return nil
	}
	usd := 0.0
	for _, pool := range p.Pools {
		if pool.MostStandingNodes() == 0 {
			continue
		}
		nodeUSD := pool.CurrentRank().SureUSD
		for at := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC); at.Month() == time.January; at = at.Add(time.Hour) {
			usd += float64(pool.At(at).StandingNodes()) * nodeUSD
		}
	}
	if usd <= p.MaxMonthlyUSD {
		return nil
	}
	return []string{fmt.Sprintf("its %s alone may cost $%.2f a month, which is over max_monthly_usd, so it may close before the month's end", p.standingNoun(), usd)}
}

func (p Partition) warmNotes() (notes []string) {
	for _, pool := range p.Pools {
		if warm := pool.MostWarmNodes(); warm > pool.MaxNodes {
			notes = append(notes, fmt.Sprintf("%s pays for the disks of %d warm instances, but its max_nodes is %d", pool.Name, warm, pool.MaxNodes))
		}
	}
	return notes
}

// accountingNotes list the names that must exist in Slurm's accounting, which can't be checked
// offline.
func (p Partition) accountingNotes() (notes []string) {
	for _, key := range []string{"QOS", "AllowQos", "DenyQos"} {
		if qos := p.Slurm[key]; qos != "" && !strings.EqualFold(qos, "ALL") {
			notes = append(notes, fmt.Sprintf("%s %s must exist in Slurm's accounting, or the agent will refuse the policy", key, qos))
		}
	}
	for weight := range strings.SplitSeq(p.Slurm["TRESBillingWeights"], ",") {
		if tres, _, _ := strings.Cut(weight, "="); strings.Contains(tres, "/") {
			notes = append(notes, fmt.Sprintf("%s must be in AccountingStorageTRES, or the agent will refuse the policy", tres))
		}
	}
	return notes
}
