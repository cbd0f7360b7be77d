package tune_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/tune"
)

// closeCosts is a sweep in which nearly every job finds a node up, so every p90 is 0 and the costs are within 3%.
func closeCosts(t *testing.T) tune.Report {
	t.Helper()
	in := sweepOf(t, large, "1m",
		waves{every: hour + 30, count: 100, jobs: 1, length: hour, cpus: 64},
		waves{first: 90, every: hour + 30, count: 100, jobs: 1, length: hour, cpus: 64},
		waves{first: 50*hour + 900, every: 1500, count: 4, jobs: 1, length: 300, cpus: 64})
	in.Ranges.SpareNodes, in.Ranges.WarmNodes = []int{0}, []int{0, 1}
	return sweep(t, in)
}

func TestAnotherMeasureIsShownWhereTheGoalsDoesNotVary(t *testing.T) {
	r := closeCosts(t)
	if len(r.Frontier) != 1 || r.Frontier[0].Wait.P90 != 0 || r.Chosen.Wait.P90 != 0 {
		t.Fatalf("the frontier by p90 is %v", r.Frontier)
	}
	var out, page strings.Builder
	check(t, r.WriteText(&out))
	check(t, r.WriteHTML(&page, "title"))
	bars := map[string]bool{}
	for _, bar := range regexp.MustCompile(`#+`).FindAllString(out.String(), -1) {
		bars[bar] = true
	}
	if !strings.Contains(out.String(), "P99 WAIT") || len(bars) < 2 || !strings.Contains(r.Verdict(), "a p90 wait") {
		t.Errorf("the text shows no trade:\n%s", &out)
	}
	if !strings.Contains(page.String(), "The p99 wait against the cost") || strings.Contains(page.String(), "Target") {
		t.Error("the chart isn't of the p99 wait, or has the line of the p90 target")
	}
}
