package simulate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

// job has one CPU, and waits until a time or for another job if either is given. Its time limit is 10 minutes.
func job(id, submit, length int, constraint, eligible, after string) string {
	return fmt.Sprintf("%d,%d,1,1,,,%s,%d,%s,%s,%[3]s,10 ", submit, length, constraint, id, eligible, after)
}

func TestStandingByWorkedOutByHand(t *testing.T) {
	// A boot takes 100 s, and a node is woken 2 s earlier than that. A release takes 6 s.
	const save, margin = 6, 2
	const window = `"schedules": [{"days": "thu", "from": "01:00", "to": "02:00", `
	twoPools := func(wakeAhead string) string {
		return `{"partition": "p", "idle_timeout": "60s", "wake_ahead": "` + wakeAhead + `", "pools": ["c7a.medium", "c7a.large"]}`
	}
	begins := job(1, 0, 100, "", "", "") + job(2, 0, 100, "", "5000", "")
	pipeline := func(first, submit, length int) string {
		return job(first, submit, length, "c7a.medium", "", "") + job(first+1, submit, 100, "c7a.large", "", fmt.Sprint("afterok:", first))
	}
	for _, c := range []struct {
		name, policy, jobs string
		usd                float64
		// standby is the USD of spare nodes, of waking ahead and of wrong guesses.
		standby  [3]float64
		meanWait float64
	}{
		// The job takes the spare node. Another is woken, and stays for the rest of the replay, which the first one's timeout ends.
		{"a spare node", one(`"idle_timeout": "300s", "spare_nodes": 1`), "0,1000", 2 * (1300 + save), [3]float64{1300 + save, 0, 0}, 0},
		{"more jobs than spare nodes", one(`"idle_timeout": "300s", "spare_nodes": 1, "max_nodes": 2`), "0,100 0,100", 2 * (500 + save), [3]float64{100 + save, 0, 0}, 50},
		{"an idle static node is a spare", one(`"static_nodes": 1, "spare_nodes": 1, "max_nodes": 1`), "0,100 900,100", 1000, [3]float64{}, 0},
		{"a budget with no room for it", `{"partition": "p", "max_hourly_usd": 3600, "spare_nodes": 1, "pools": ["c7a.medium"]}`, "0,1000", 1000, [3]float64{}, 0},
		{"a window's spare node is up as it opens", one(`"idle_timeout": "300s", "max_nodes": 1, ` + window + `"spare_nodes": 1}]`),
			"0,100 3600,100", 500 + save + 200 + margin, [3]float64{margin, 0, 0}, 50},
		{"and so is its static node", one(`"idle_timeout": "300s", ` + window + `"static_nodes": 1}]`),
			"0,100 3600,100", 500 + save + 200 + margin, [3]float64{0, margin, 0}, 50},
		{"and its warm instance", one(`"idle_timeout": "300s", ` + window + `"warm_nodes": 1}]`), "0,100 3600,100", 500 + 100 + 450 + 100 + 2*save, [3]float64{}, 75},
		{"but no sooner than boot_timeout before", one(`"idle_timeout": "300s", ` + window + `"warm_nodes": 1}]`), "0,100 2000,100", 2 * (500 + save), [3]float64{}, 100},
		{"a begin time", one(`"idle_timeout": "300s"`), begins, 2*(500+save) + margin, [3]float64{0, margin, 0}, 50},
		{"with wake_ahead off", one(`"idle_timeout": "300s", "wake_ahead": "off"`), begins, 2 * (500 + save), [3]float64{}, 100},
		{"an idle node is kept for it", one(`"idle_timeout": "300s"`), job(1, 0, 100, "", "", "") + job(2, 0, 100, "", "550", ""), 950 + save, [3]float64{0, 50, 0}, 50},
		{"a dependant arrives as the other job ends", one(`"idle_timeout": "300s"`), job(1, 0, 100, "", "", "") + job(2, 0, 100, "", "9000", "1"), 600 + save, [3]float64{}, 50},
		{"scheduled guesses nothing", twoPools("scheduled"), pipeline(1, 0, 600), 760 + save + 2*(260+save), [3]float64{}, 100},
		{"a guess by the time limit", twoPools("predicted"), pipeline(1, 0, 600), 760 + save + 2*(260+save+margin), [3]float64{0, 2 * margin, 0}, 50},
		{"a guess by an earlier run", twoPools("predicted"), pipeline(1, 0, 300) + pipeline(3, 5000, 300),
			2*(460+save) + 2*(2*(260+save)+margin), [3]float64{0, 2 * margin, 0}, 75},
		{"a wrong guess costs a boot and one idle timeout", twoPools("predicted"), pipeline(1, 0, 200) + pipeline(3, 5000, 600),
			360 + 760 + 2*save + 2*(2*(260+save)+160+save), [3]float64{0, 2 * (160 + save), 2 * (160 + save)}, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := input(t, c.policy, c.jobs, 100*time.Second)
			for _, in := range []simulate.Input{in, in.WithoutShortcuts()} {
				r := must(simulate.Run(t.Context(), in))(t)
				standby := [3]float64{r.Standby.Spare.CostUSD, r.Standby.Ahead.CostUSD, r.Standby.WrongGuesses.CostUSD}
				if instancesUSD(r) != c.usd || standby != c.standby || r.Wait.Mean != c.meanWait || r.Skipped > 0 {
					t.Errorf("got %v USD, a standby of %v and a wait of %v; want %v, %v and %v", instancesUSD(r), standby, r.Wait.Mean, c.usd, c.standby, c.meanWait)
				}
			}
		})
	}
}

func TestANewSpareLeavesTheBudgetToTheJobThatTookTheLast(t *testing.T) {
	const policy = `{"partition": "p", "max_hourly_usd": 14400, "pools": ["c7a.medium", {"instance_type": "c7a.large", "spare_nodes": 1}]}`
	r := must(simulate.Run(t.Context(), input(t, policy, "0,100,2,2", 100*time.Second)))(t)
	if r.Jobs != 1 || r.Wait.Max != 100 {
		t.Errorf("%d jobs waited %v s, want one that waits for a boot", r.Jobs, r.Wait.Max)
	}
}

func TestAJobThatDependsOnASkippedOneStillRuns(t *testing.T) {
	r := must(simulate.Run(t.Context(), input(t, one(`"max_nodes": 1`), "0,100,9,1,,,,1 "+job(2, 0, 100, "", "500", "1"), time.Minute)))(t)
	if r.Jobs != 1 || r.Skipped != 1 || r.From.Unix() != 500 {
		t.Errorf("ran %d jobs from %v, and skipped %+v", r.Jobs, r.From, r.SkippedByReason)
	}
}

func TestAReplayEndsThoughItsSpareNodeIsAlwaysDueToBeReplaced(t *testing.T) {
	r := must(simulate.Run(t.Context(), input(t, one(`"spare_nodes": 1, "max_node_age": "1h"`), "0,100 9000,100", time.Minute)))(t)
	var text strings.Builder
	if r.WriteText(&text) != nil || r.Wakes < 3 || r.To.Unix() > 10_000 || !strings.Contains(text.String(), "USD for spare nodes.") {
		t.Errorf("got:\n%s", &text)
	}
}
