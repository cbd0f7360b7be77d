package admission

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/policy"
)

// A partition's prices follow each survey. Its pools' ranks are pinned, because the
// weights in slurm.conf go by them, and the agent learns of new ones only by a revision.

const (
	// misranked is how many times the price of another a pool that Slurm likes as well must cost, to be worth a revision.
	misranked = 1.25
	// rerankEvery is the least time between two such revisions for a partition.
	rerankEvery = 7 * 24 * time.Hour
)

// Reprice gives the policies in force the prices of s.Region. Like Upgrade, it isn't part of Accept.
func Reprice(s Submissions, now time.Time) []Verdict {
	a := acceptance{Submissions: s, now: now, records: partitionsByName(s.Stored)}
	var verdicts []Verdict
	for _, item := range s.Pushed {
		stored := a.records[item.Partition]
		if !stored.Live() {
			continue
		}
		p := stored
		// Pin first: a record that has no pins yet is ranked by the prices that are about to change.
		p.Policy = pinned(p.Policy, policy.Pool.Rank)
		p.Policy = s.Region.Priced(p.Policy)
		p = withinSize(p)
		fresh, wrong := pinned(p.Policy, policy.Pool.CurrentRank), misranking(p.Policy)
		// A revision needs its text, so a partition whose item is rejected waits until that is mended.
		mayRerank := runsWith(p, item) && !now.Before(p.RerankedAt.Add(rerankEvery))
		reranks := false
		if sameForSlurm(fresh, p.Policy) {
			p.Policy = fresh
		} else if wrong != "" && mayRerank {
			p.Policy, p.RerankedAt, reranks = fresh, now, true
		}
		switch {
		case p.CheckSize() != nil: // Its write would fail for ever.
		case reranks:
			a.revise(p, item.Text, record.Origin{Source: record.ByPrices, Note: wrong, Resized: item.Origin.Resized})
			// New weights cure no failure, so the cool-downs and breakers since the last real change must stand.
			revised := a.records[p.Name]
			revised.AcceptedAt = stored.AcceptedAt
			a.records[p.Name] = revised
		case !reflect.DeepEqual(p.Policy, stored.Policy):
			verdicts = append(verdicts, Verdict{Partition: p})
		}
	}
	return append(verdicts, a.verdicts()...)
}

func pinned(p policy.Partition, rank func(policy.Pool) policy.Rank) policy.Partition {
	p.Pools = slices.Clone(p.Pools)
	for i, pool := range p.Pools {
		p.Pools[i].PinnedRank = new(rank(pool))
	}
	return p
}

func sameForSlurm(a, b policy.Partition) bool {
	return bytes.Equal(slurmconf.Render([]policy.Partition{a}), slurmconf.Render([]policy.Partition{b}))
}

// misranking names two pools of which Slurm may prefer the one that is now much more expensive, if there are any.
func misranking(p policy.Partition) string {
	current := make([]float64, len(p.Pools))
	for i := range p.Pools {
		current[i] = p.Pools[i].CurrentRank().ExpectedUSD
	}
	for i := range p.Pools {
		for j := range p.Pools {
			if current[j] == 0 || current[i] <= current[j]*misranked {
				continue
			}
			// A pool that had no price comes last.
			was, otherWas := p.Pools[i].PinnedRank.ExpectedUSD, p.Pools[j].PinnedRank.ExpectedUSD
			if otherWas == 0 || (was > 0 && was <= otherWas) {
				return fmt.Sprintf("new weights, since %s costs $%.4g an hour and %s $%.4g", p.Pools[i].Name, current[i], p.Pools[j].Name, current[j])
			}
		}
	}
	return ""
}

// withinSize drops the spot prices of a record that no item could hold with them.
func withinSize(p record.Partition) record.Partition {
	if p.CheckSize() == nil {
		return p
	}
	p.Policy.Pools = slices.Clone(p.Policy.Pools)
	for i := range p.Policy.Pools {
		p.Policy.Pools[i].SpotUSD = nil
	}
	return p
}
