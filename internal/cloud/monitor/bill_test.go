package monitor_test

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/policy"
)

// costTable reads the table under a heading of docs/cost.md: each part's sum and USD.
func costTable(t *testing.T, heading string) (sums map[string]string, usd map[string]float64) {
	page, err := os.ReadFile("../../../docs/cost.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n### "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	sums, usd = map[string]string{}, map[string]float64{}
	for line := range strings.Lines(section) {
		cells := strings.Split(line, "|")
		if len(cells) != 5 {
			continue
		}
		if amount, err := strconv.ParseFloat(strings.Trim(cells[3], " *"), 64); err == nil {
			part := strings.Trim(cells[1], " *")
			sums[part], usd[part] = strings.TrimSpace(cells[2]), amount
		}
	}
	return sums, usd
}

func TestTheCostModelHasAnIdleClustersAlarmsAndMetrics(t *testing.T) {
	const perMetricRead, perCall, sweepsAMonth = 0.10, 0.01 / 1000, 43_200
	w := newWorld(t)
	w.push("q", policy.SLO{})
	w.pass(2 * time.Minute)
	w.takeCalls()
	w.pass(100 * time.Minute)
	calls := len(w.takeCalls()) * sweepsAMonth / 100
	w.wantSamples(map[string]float64{})

	found, err := w.alarms.List(t.Context(), cluster.AlarmPrefix())
	must(t, err)
	read := map[string]int{}
	for _, a := range found {
		partition, _ := cluster.PartitionOfAlarm(a.Name)
		for _, query := range a.Queries {
			if query.Expression == "" {
				read[partition]++
			}
		}
	}
	wantSum := fmt.Sprintf("%d × 0.10 for the cluster; 2 × %.2f for the partitions; %d,%03d calls", read[""], float64(read["p"])*perMetricRead, calls/1000, calls%1000)
	wantUSD := float64(read[""]+read["p"]+read["q"])*perMetricRead + float64(calls)*perCall
	sums, usd := costTable(t, "An idle cluster")
	if sums["Alarms"] != wantSum || math.Abs(usd["Alarms"]-wantUSD) > 0.005 {
		t.Errorf("the alarms cost %s = %v, want %s = %.2f", sums["Alarms"], usd["Alarms"], wantSum, wantUSD)
	}
	if usd["Total"] >= 10 {
		t.Errorf("an idle stack costs %v USD a month, want under 10", usd["Total"])
	}
}

func TestTheCostModelAddsUp(t *testing.T) {
	_, idle := costTable(t, "An idle cluster")
	_, busy := costTable(t, "At 1,000 wakes a day")
	for _, table := range []map[string]float64{idle, busy} {
		sum := -table["Total"]
		for _, usd := range table {
			sum += usd
		}
		if len(table) < 2 || math.Abs(sum-table["Total"]) > 0.005 {
			t.Errorf("the parts of %v add up to %.2f", table, sum)
		}
	}
	if busy["Idle"] != idle["Total"] {
		t.Errorf("the busy stack starts from %v, want %v", busy["Idle"], idle["Total"])
	}
}
