package admission_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// twoSpotPools has c cheaper than m by their list prices.
const twoSpotPools = `"purchase":"spot","pools":[{"name":"c","instance_type":"c7a.large"},{"name":"m","instance_type":"m7a.large"}]`

func day(n float64) time.Time {
	return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n * 24 * float64(time.Hour)))
}

// survey finds spot prices in the stack's zone a, and far higher ones in a zone that it doesn't use.
func (j *judge) survey(c, m float64) {
	j.Region.Types, _ = j.Builtin.Match("[cm]7a.large")
	j.Region.Subnets, j.Region.Zones = []string{"subnet-a"}, map[string]string{"subnet-a": "a"}
	j.Region.Spot = catalog.SpotPrices{"c7a.large": {"a": c, "b": 9}, "m7a.large": {"a": m}}
}

func (j *judge) reprice(at time.Time) []admission.Verdict {
	verdicts := admission.Reprice(j.Submissions, at)
	j.Stored = j.After(verdicts)
	return verdicts
}

func (j *judge) includeFile() string {
	policies, _ := record.InForce(j.Stored)
	return string(slurmconf.Render(policies))
}

func (j *judge) wantWeights(want ...string) {
	j.t.Helper()
	var got []string
	for _, found := range regexp.MustCompile(`NodeName=p-(\w+)-.*Weight=(\d+)`).FindAllStringSubmatch(j.includeFile(), -1) {
		got = append(got, found[1]+"="+found[2])
	}
	if !slices.Equal(got, want) {
		j.t.Errorf("the weights are %q, want %q", got, want)
	}
}

func TestAPushRanksPoolsByTheSpotPricesOfTheirZones(t *testing.T) {
	j := newJudge(t)
	j.survey(0.05, 0.049)
	j.put("p", twoSpotPools)
	j.wantWeights("c=2", "m=1")
	if diff := cmp.Diff(catalog.SpotPrices{"c7a.large": {"a": 0.05}}, j.record("p").Policy.Pools[0].SpotUSD); diff != "" {
		t.Errorf("spot prices (-want +got):\n%s", diff)
	}
	if verdicts := j.reprice(day(0)); len(verdicts) > 0 {
		t.Errorf("the same survey gave %+v", verdicts)
	}
}

func TestASurveyChangesPricesAndNothingForSlurm(t *testing.T) {
	j := newJudge(t)
	j.put("p", twoSpotPools)
	file := j.includeFile()
	_, version := record.InForce(j.Stored)
	j.survey(0.06, 0.05) // c is now the more expensive, by a fifth.
	j.Region.Types[0].HourlyUSD = 0.2
	j.reprice(day(0))
	if _, now := record.InForce(j.Stored); now != version || j.includeFile() != file {
		t.Errorf("the config changed:\n%s", j.includeFile())
	}
	c := j.record("p").Policy.Pools[0]
	if spot, list := c.HourlyUSD("c7a.large", lifecycle.Spot, "a"), c.HourlyUSD("c7a.large", lifecycle.OnDemand, "a"); spot != 0.06 || list != 0.2 {
		t.Errorf("c costs %g as spot and %g on demand, want 0.06 and 0.2", spot, list)
	}
}

func TestARecordWithNoPinsKeepsItsWeights(t *testing.T) {
	j := newJudge(t)
	j.put("p", twoSpotPools)
	for i := range j.Stored[0].Policy.Pools {
		j.Stored[0].Policy.Pools[i].PinnedRank = nil
	}
	j.survey(0.06, 0.05)
	j.reprice(day(0))
	j.wantWeights("c=1", "m=2")
}

func TestAnyPushTakesNewWeights(t *testing.T) {
	j := newJudge(t)
	j.put("p", twoSpotPools)
	j.survey(0.06, 0.05)
	j.wantWeights("c=1", "m=2")
	j.put("p", `"idle_timeout":"1m",`+twoSpotPools)
	j.wantWeights("c=2", "m=1")
}

func TestHourlyUSDRanksAPool(t *testing.T) {
	j := newJudge(t)
	const pools = `"pools":[{"name":"c","instance_type":"c7a.large"},{"name":"m","instance_type":"m7a.large"`
	j.put("p", pools+`}]`)
	j.wantWeights("c=1", "m=2")
	j.put("p", pools+`,"hourly_usd":0.1}]`)
	j.wantWeights("c=2", "m=1")
}

func TestWeightsThatAreFarOffChangeOnceAWeek(t *testing.T) {
	j := newJudge(t)
	j.put("p", twoSpotPools)
	j.Pushed[0].Origin.Resized = "c"
	j.survey(0.07, 0.05)
	verdicts := j.reprice(day(0))
	want := record.Origin{Source: record.ByPrices, Note: "new weights, since c costs $0.07 an hour and m $0.05", Resized: "c"}
	if len(verdicts) != 1 || verdicts[0].Revision.Origin != want || verdicts[0].Revision.Text != j.Pushed[0].Text {
		t.Fatalf("got %+v, want one revision with the same text", verdicts)
	}
	j.wantWeights("c=2", "m=1")
	j.wantFormer()

	j.survey(0.02, 0.05)
	j.reprice(day(6.9))
	j.wantWeights("c=2", "m=1")
	j.reprice(day(7))
	j.wantWeights("c=1", "m=2")
}

func TestWildPricesChangeTheFileOnlyByAWeeklyRevision(t *testing.T) {
	j, random := newJudge(t), rand.New(rand.NewPCG(1, 2))
	j.put("p", twoSpotPools)
	changes := 0
	for n := range 4 * 28 {
		file, revision := j.includeFile(), j.record("p").Revision
		j.survey(0.01+random.Float64()/10, 0.01+random.Float64()/10)
		j.reprice(day(float64(n) / 4))
		changed := j.includeFile() != file
		if revised := j.record("p").Revision > revision; changed != revised {
			t.Fatalf("survey %d: the file changed: %t, and a revision was made: %t", n, changed, revised)
		}
		if changed {
			changes++
		}
	}
	if changes == 0 || changes > 4 {
		t.Errorf("the file changed %d times in four weeks", changes)
	}
}

func TestARejectedItemHoldsUpNewWeightsButNotNewPrices(t *testing.T) {
	j := newJudge(t)
	j.put("p", twoSpotPools)
	j.wantRejected(j.put("p", strings.Replace(twoSpotPools, "spot", "sport", 1)), "sport")
	j.survey(0.07, 0.05)
	j.reprice(day(0))
	j.wantWeights("c=1", "m=2")
	if usd := j.record("p").Policy.Pools[0].HourlyUSD("c7a.large", lifecycle.Spot, "a"); usd != 0.07 {
		t.Errorf("c costs %g, want 0.07", usd)
	}
}
