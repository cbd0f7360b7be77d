package metrics_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/metrics"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

var update = flag.Bool("update", false, "rewrite the expected metrics")

// fullCluster has something for every metric.
func fullCluster() *model.Store {
	store, now := model.NewStore(), time.Now()
	store.PartitionTable["p"] = record.Partition{Name: "p", Digest: "d", Policy: policy.Partition{
		Name: "p", MaxHourlyUSD: 2, MaxMonthlyUSD: 500, Pools: []policy.Pool{{Name: "n", MaxNodes: 5}},
	}}
	store.LedgerTable["p"] = record.Ledger{
		Partition: "p", Shares: map[lifecycle.NodeName]record.Share{"p-n-1": {HourlyUSD: 0.5}},
		Month: record.Month{Start: record.MonthOf(now), Reading: record.Reading{At: now, USD: 84}},
	}
	busy := record.Node{
		Name: "p-n-1", State: lifecycle.Busy, Reason: "running jobs", Slurm: events.NodeState{Partition: "p", Pool: "n"},
		Tally: record.Tally{Partition: "p", Reclaims: 3, ToOnDemand: 2, ToAlternative: 1},
	}
	busy.Wake.Lifecycle = lifecycle.Lifecycle{Wake: "w", Partition: "p", InstanceID: "i-1", HourlyUSD: 0.2}
	store.NodeTable[busy.Name] = busy
	store.NodeTable["removed-n-1"] = record.Node{Name: "removed-n-1", State: lifecycle.Releasing, Ended: []record.Wake{{}}}
	store.WatchRecord.Waste.Instances = []record.Waste{{Instance: "i-orphan", HourlyUSD: 0.1}}
	store.AgentRecord = record.Agent{Meta: record.Meta{Version: 1}, SeenAt: now, Waiting: events.Waiting{
		At: now, Jobs: map[string]map[events.WaitCause]int{"p": {events.WaitBudget: 7}},
	}}
	return store
}

func printed(t *testing.T, store *model.Store) string {
	t.Helper()
	var out bytes.Buffer
	if err := metrics.Print(t.Context(), &out, "eda", store); err != nil {
		t.Fatal(err)
	}
	page := out.String()
	if problems, err := promlint.New(&out).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint finds %v, error %v, in:\n%s", problems, err, page)
	}
	return page
}

func TestEveryMetric(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const golden = "testdata/metrics.txt"
		got := printed(t, fullCluster())
		if *update {
			must(t, os.WriteFile(golden, []byte(got), 0o644))
		}
		want, err := os.ReadFile(golden)
		must(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	})
}

func TestTheDocsHaveEveryMetric(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/alarms.md")
	must(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (\S+)`).FindAllStringSubmatch(printed(t, fullCluster()), -1) {
		if !bytes.Contains(docs, []byte("`"+match[1]+"`")) {
			t.Errorf("docs/alarms.md lacks %s", match[1])
		}
	}
}

func TestWhatIsUnknownIsLeftOut(t *testing.T) {
	store := fullCluster()
	store.AgentRecord.SeenAt = time.Now().Add(-time.Hour)
	if page := printed(t, store); strings.Contains(page, "waiting_jobs") || !strings.Contains(page, `nodewake_agent_in_touch{cluster="eda"} 0`) {
		t.Errorf("with a silent agent, got:\n%s", page)
	}

	denied := errors.New("denied")
	store.Around = func(string, func() error) error { return denied }
	var out strings.Builder
	err := metrics.Print(t.Context(), &out, "eda", store)
	if got := samples(out.String()); !errors.Is(err, denied) || got != failedRead {
		t.Errorf("after a failed read, got error %v and:\n%s", err, got)
	}
}

const failedRead = "nodewake_read_success{cluster=\"eda\"} 0\n"

func samples(page string) string { return regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(page, "") }

// A policy can't have such names, but anyone who can write the tables can store them.
func TestOutsideTextStaysInItsLabelOrOutOfTheMetrics(t *testing.T) {
	store := fullCluster()
	names := []string{"a\"} 1\nforged{x=\"", "b\xff", "b\xfe", "c\x1b[2J\u009b\\"}
	for _, name := range names {
		store.PartitionTable[name] = record.Partition{Name: name, Digest: "d"}
	}
	busy := store.NodeTable["p-n-1"]
	busy.Reason, busy.BootLog, busy.State, busy.Wake.Label, busy.Wake.Job = "unbounded", "unbounded", "unbounded", "unbounded", "unbounded"
	store.NodeTable[busy.Name] = busy
	store.AgentRecord.Waiting.Jobs = map[string]map[events.WaitCause]int{"unbounded": {events.WaitSlurm: 1}, "p": {"unbounded": 1}}

	page := printed(t, store)
	if !utf8.ValidString(page) || strings.ContainsAny(page, "\x1b\u009b") || strings.Contains(page, "\nforged") || strings.Contains(page, "unbounded") {
		t.Errorf("got:\n%s", page)
	}
	if got := strings.Count(page, "\nnodewake_spot_reclaims_total{"); got != len(names)+1 {
		t.Errorf("got %d partitions, want %d:\n%s", got, len(names)+1, page)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
