package standby_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/head/standby"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const predicted = `"wake_ahead": "predicted", "idle_timeout": "60s",`

// ranFor has a job of some name complete before the story begins.
func (r *rig) ranFor(name string, seconds int, changes ...change) {
	key := fmt.Sprint(900 + len(r.jobs))
	r.submit(key, append(changes, named(name), func(j *slurm.ForecastJob) {
		j.Pending, j.Upcoming, j.State, j.StartedAt, j.EndedAt = false, false, slurm.JobCompleted, r.at(-seconds), r.at(0)
	})...)
}

func TestWhenADependantsNodeIsWoken(t *testing.T) {
	for name, c := range map[string]struct {
		earlier, dependency string
		wokenAt             int
	}{
		"by an earlier run":          {"align7", "afterok:1", 198},
		"by a run of a similar name": {"align12", "afterany:1", 198},
		"by the time limit":          {"other", "afterok:1", 898},
		"for the last of all":        {"align7", "afterok:1,afterok:2", 203},
		"for the first of any":       {"align7", "afterok:1?afterok:2", 198},
		"some minutes after a start": {"other", "after:1+5", 198},
		"for a singleton":            {"align7", "singleton", 198},
		"not for a failure":          {"align7", "afternotok:1", 0},
		"not after a job that went":  {"align7", "afterok:1,afterok:77", 0},
		"not in a circle":            {"align7", "afterok:3", 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, predicted, "")
			r.ranFor(c.earlier, 300, limit(1000))
			r.submit("1", named("align7"), limit(1000), r.runsOn("p-a-1"))
			r.submit("2", limit(305), r.runsOn("p-a-1"))
			r.submit("3", named("align7"), in("b"), after(c.dependency))
			if c.wokenAt == 0 {
				r.want(2000)
				return
			}
			r.want(c.wokenAt+1, fmt.Sprint(c.wokenAt, " wake p-b-1 dependency 3"))
		})
	}
}

func TestNamesakesAreToldApartByTheirSize(t *testing.T) {
	large := func(j *slurm.ForecastJob) { j.Needs.MemoryPerNode = 2000 }
	r := newRig(t, predicted, "")
	r.ranFor("wrap", 150)
	r.ranFor("wrap", 150)
	r.ranFor("wrap", 300, large)
	r.submit("1", named("wrap"), large, r.runsOn("p-a-1"))
	r.submit("2", in("b"), after("afterok:1"))
	r.want(199, "198 wake p-b-1 dependency 2")
}

func TestNoGuessByDefaultOrForANodeThatIsLeftFree(t *testing.T) {
	for fields, pool := range map[string]string{"": "b", predicted: "a"} {
		r := newRig(t, fields, "")
		r.submit("1", cpus(2), limit(300), r.runsOn("p-a-1"))
		r.submit("2", cpus(2), in(pool), after("afterok:1"))
		r.want(400)
	}
}

func TestAWrongGuessCostsOneIdleTimeoutOnce(t *testing.T) {
	r := newRig(t, predicted, "")
	r.ranFor("align", 300, limit(1000))
	r.submit("1", named("align"), limit(1000), r.runsOn("p-a-1"))
	r.submit("2", in("b"), after("afterok:1"))
	r.runUntil(350)
	if got := r.nodes["p-b-1"].Standby; !got.From.Equal(r.at(298)) || !got.Until.Equal(r.at(358)) {
		t.Errorf("the node stands by as %+v", got)
	}
	r.want(500, "198 wake p-b-1 dependency 2", "358 release p-b-1")

	stored, err := json.Marshal(r.Memory)
	r.Memory = standby.Memory{}
	if err != nil || json.Unmarshal(stored, &r.Memory) != nil || strings.Contains(string(stored), "align") {
		t.Fatalf("the memory is stored as %s: %v", stored, err)
	}
	r.want(2000)
	r.cancel("2")
	if r.turn(); len(r.Grants) > 0 {
		t.Errorf("a job that has gone keeps the grant %v", r.Grants)
	}
}

func TestAnIdleNodeIsKeptForAGuessOnce(t *testing.T) {
	r := newRig(t, `"wake_ahead": "predicted", "idle_timeout": "200s",`, "")
	r.submit("0", r.runsOn("p-b-2"))
	r.submit("1", limit(280), r.runsOn("p-a-1"))
	r.submit("2", in("b"), after("afterok:1"))
	r.runUntil(1)
	r.cancel("0")
	r.want(400)
	if use := r.nodes["p-b-2"].StandbyUse.With(r.nodes["p-b-2"].Standby, r.now); use != (lifecycle.StandbyUse{AheadSeconds: 199}) {
		t.Errorf("its use is %+v, want the time since its idle timeout", use)
	}
	r.want(2000, "401 release p-b-2")
}

func TestStagesShorterThanABootAreWokenForInTurn(t *testing.T) {
	r := newRig(t, predicted, "")
	r.ranFor("second", 30, in("b"))
	r.submit("1", limit(300), r.runsOn("p-a-1"))
	r.submit("2", named("second"), in("b"), after("afterok:1"))
	r.submit("3", in("huge"), after("afterok:2"))
	r.submit("4", in("b"), cpus(2), after("afterok:2"))
	r.want(300, "198 wake p-b-1 dependency 2", "228 wake p-huge-1 dependency 3")
	r.change("1", r.completes)
	r.change("2", r.runsOn("p-b-1"))
	r.want(330)
	if use := r.nodes["p-b-1"].StandbyUse; use != (lifecycle.StandbyUse{WokenFor: lifecycle.Dependency, AheadSeconds: 2}) {
		t.Errorf("the second stage's node has the use %+v", use)
	}
}

func TestEachLicenceThatComesFreeWakesOneJobsNode(t *testing.T) {
	r := newRig(t, predicted, "")
	r.licences = map[string]int{"sim": 0}
	r.submit("1", licensed, limit(300), r.runsOn("p-a-1"))
	r.submit("2", licensed, limit(340), r.runsOn("p-a-1"))
	for _, key := range []string{"3", "4", "5", "6"} {
		r.submit(key, licensed, in("b"), cpus(2))
	}
	r.want(300, "198 wake p-b-1 licence 3", "238 wake p-b-2 licence 4")
}

func TestOnlySoManyKindsOfJobAreRemembered(t *testing.T) {
	r := newRig(t, predicted, "")
	for i := range 2100 {
		r.ranFor(strings.Repeat("x", i), 5)
	}
	if r.turn(); len(r.Runs) != 3000 {
		t.Errorf("%d kinds are remembered", len(r.Runs))
	}
}
