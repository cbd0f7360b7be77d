package admission_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
)

// storedEarlier has a policy in force as format 1 first resolved it, with 5% of headroom.
func storedEarlier(t *testing.T, fields string) *judge {
	j := newJudge(t)
	j.put("p", `"memory_headroom":"5%",`+fields)
	j.Pushed[0].Text = strings.Replace(j.Pushed[0].Text, `"memory_headroom":"5%",`, "", 1)
	j.Stored[0].Digest, j.Stored[0].MemoryRules = j.Pushed[0].Digest(), 0
	j.Agent.Config.FitRules = events.FitKnowsWholeNodes
	return j
}

func (j *judge) upgrade() []admission.Verdict {
	verdicts := admission.Upgrade(j.Submissions, time.Time{})
	j.Stored = j.After(verdicts)
	return verdicts
}

func (j *judge) wantMemory(perCPU int, realMemory ...int) {
	j.t.Helper()
	p := j.record("p").Policy
	var got []int
	for _, pool := range p.Pools {
		got = append(got, pool.RealMemory)
	}
	if !slices.Equal(got, realMemory) || p.DefaultMemPerCPU != perCPU {
		j.t.Errorf("the pools have %v MiB and the default is %d, want %v and %d", got, p.DefaultMemPerCPU, realMemory, perCPU)
	}
}

func TestAnUpgradeLowersOnlyTheMemoryThatTheAdminLeftToUs(t *testing.T) {
	j := storedEarlier(t, `"pools":["r7a.medium","m6i.8xlarge",{"instance_type":"c7a.xlarge","memory_headroom":"5.0%"}]`)
	j.Pushed[0].Origin.Resized = "r7a-medium"
	verdicts := j.upgrade()
	if len(verdicts) != 1 {
		t.Fatalf("got %+v, want one verdict", verdicts)
	}
	if r := verdicts[0].Revision; r.Number != 2 || r.Source != record.ByUpgrade || r.Text != j.Pushed[0].Text || r.Resized != "r7a-medium" {
		t.Errorf("the revision is %+v", r)
	}
	j.wantMemory(1945, 7352, 124518, 7782)
	j.wantFormer("r7a-medium r7a.medium 10")
	if again := j.upgrade(); len(again) > 0 || j.NeedsRegion() {
		t.Errorf("the next sweep gave %+v", again)
	}
}

func TestAnUpgradeWaitsForTheHeadNodes(t *testing.T) {
	j := storedEarlier(t, `"pools":["r7a.medium"]`)
	j.Agent.Config.FitRules = 0
	if verdicts := j.upgrade(); len(verdicts) > 0 || !j.NeedsAgent() {
		t.Errorf("got %+v, want the policy to wait", verdicts)
	}
}

func TestAnUpgradeThatChangesNothingIsNoRevision(t *testing.T) {
	j := storedEarlier(t, `"pools":["m6i.8xlarge"]`)
	if j.upgrade(); j.record("p").Revision != 1 || j.NeedsRegion() {
		t.Errorf("got %+v", j.record("p"))
	}
}

func TestAnUpgradeThatCannotReadTheTextKeepsAChosenDefault(t *testing.T) {
	j := storedEarlier(t, `"default_mem_per_cpu":"7G","pools":["c7a.xlarge","r7a.large"]`)
	onlyType, _ := catalog.Builtin().Lookup("r7a.large")
	j.Region.Types = []catalog.InstanceType{onlyType}
	j.upgrade()
	j.wantMemory(7168, 7352, 15216)
}

func TestAnUpgradeKeepsTheTypesThatAGlobMatched(t *testing.T) {
	small, _ := catalog.Builtin().Lookup("r7a.medium")
	large, _ := catalog.Builtin().Lookup("r7a.large")
	novel := large
	novel.Name = "r7a.mighty"
	for story, region := range map[string][]catalog.InstanceType{
		"the region has gained a type": {small, large, novel},
		"the region has lost one":      {large},
	} {
		t.Run(story, func(t *testing.T) {
			j := storedEarlier(t, `"pools":["r7a.m[ei][dg]*","r7a.large"]`)
			j.Region.Types = region
			j.upgrade()
			j.wantMemory(7352, 7352, 15216)
		})
	}
}
