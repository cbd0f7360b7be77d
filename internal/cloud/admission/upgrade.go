package admission

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

// memoryRules rises with each change of the default memory headroom.
const memoryRules = 1

func outdated(p record.Partition) bool { return p.Live() && p.MemoryRules < memoryRules }

// Upgrade gives this version's memory figures to the policies that an earlier
// one put in force. That is a revision like any other, so nodes change in the
// two steps. It isn't part of Accept, with which a command predicts the
// verdicts of a stack that may be older.
//
// It waits for the head node's upgrade, because an older agent would take nodes
// from under pending whole-node jobs. A revision needs its text, so a partition
// whose item is rejected also waits until that is mended.
func Upgrade(s Submissions, now time.Time) []Verdict {
	if s.Agent.Config.FitRules < events.FitKnowsWholeNodes {
		return nil
	}
	a := acceptance{Submissions: s, now: now, records: partitionsByName(s.Stored)}
	for _, item := range s.Pushed {
		p := a.records[item.Partition]
		if runsWith(p, item) && outdated(p) {
			a.upgrade(p, item)
		}
	}
	return a.verdicts()
}

func (a *acceptance) upgrade(p record.Partition, item record.PushedPolicy) {
	// The text says where the admin chose the headroom. If the region has since
	// lost one of its types it can't be read, and every pool gets the default.
	fresh, _ := a.resolve(item, policy.ReadAccepted)
	next := p.Policy.WithMemoryOf(fresh)
	changed := next.DefaultMemPerCPU != p.Policy.DefaultMemPerCPU
	for i, pool := range next.Pools {
		changed = changed || pool.RealMemory != p.Policy.Pools[i].RealMemory
	}
	p.Policy, p.Former, p.MemoryRules = next, formerPools(p, next), memoryRules
	switch {
	case p.CheckSize() != nil: // Its write would block every change behind it.
	case changed:
		a.revise(p, item.Text, record.Origin{Source: record.ByUpgrade, Note: "to a larger memory headroom", Resized: item.Origin.Resized})
	default:
		a.records[p.Name] = p
	}
}
