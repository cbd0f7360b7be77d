package startup_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type tables struct {
	nodes    []record.Node
	archived []lifecycle.Lifecycle
}

func (s tables) AllNodes(context.Context) ([]record.Node, error) { return s.nodes, nil }
func (s tables) LifecyclesOfDays(_ context.Context, _, _, _ time.Time) ([]lifecycle.Lifecycle, error) {
	return s.archived, nil
}

func at(ms int) time.Time { return time.Date(2026, time.March, 2, 9, 0, 0, ms*1e6, time.UTC) }

func TestReadListsEachWakeOnceOldestFirst(t *testing.T) {
	wake := func(id lifecycle.WakeID, ms int, outcome lifecycle.Outcome) lifecycle.Lifecycle {
		return lifecycle.Lifecycle{Wake: id, Outcome: outcome, Timestamps: lifecycle.Timestamps{ResumedAt: at(ms)}}
	}
	ended, archived, current := wake("a", 1, lifecycle.Failed), wake("b", 2, lifecycle.Started), wake("c", 3, lifecycle.Unfinished)
	got, err := startup.ReadPeriod(t.Context(), tables{
		archived: []lifecycle.Lifecycle{archived},
		nodes: []record.Node{
			{Wake: record.Wake{Lifecycle: current}, Ended: []record.Wake{{Lifecycle: wake("b", 2, lifecycle.Unfinished)}, {Lifecycle: ended}}},
			{Wake: record.Wake{Lifecycle: lifecycle.Lifecycle{Wake: "never began"}}},
			{Name: "asleep"},
		},
	}, startup.Period{}, at(9))
	if diff := cmp.Diff([]lifecycle.Lifecycle{ended, archived, current}, got); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func lifecycles() []lifecycle.Lifecycle {
	return []lifecycle.Lifecycle{
		{
			Node: "sim-p-1", Job: "7_3", Outcome: lifecycle.Started, InstanceID: "i-1", Market: lifecycle.Spot, Reason: "in use",
			Timestamps: lifecycle.Timestamps{AllocatedAt: at(0), JobStartedAt: at(41_500)},
		},
		{
			Node: "sim-p-2", Outcome: lifecycle.Failed, Reason: "no capacity",
			Attempts: []lifecycle.Attempt{{RequestedAt: at(1000), Error: "InsufficientInstanceCapacity"}},
		},
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct {
		of   []lifecycle.Lifecycle
		want string
	}{
		{nil, `{"starts":[],"summary":{"count":0,`},
		{lifecycles(), `"job":"7_3","outcome":"started"`},
		{lifecycles(), `"allocated_at":"2026-03-02T09:00:00Z","job_started_at":"2026-03-02T09:00:41.5Z","startup_s":41.5,"phases_s":{"slurm":null,`},
		{lifecycles(), `"job_launch":null,"unattributed":41.5}}`},
		{lifecycles(), `"reason":"no capacity","startup_s":null,`},
		{lifecycles(), `"unattributed":null}}],"summary":{"count":2,"started":1,"failed":1,"unfinished":0`},
	} {
		if got, err := json.Marshal(startup.NewReport(c.of)); err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%s lacks %s; error %v", got, c.want, err)
		}
	}
}

func TestReadPeriodCutsWithinADay(t *testing.T) {
	var all []lifecycle.Lifecycle
	for ms := range 4 {
		all = append(all, lifecycle.Lifecycle{Timestamps: lifecycle.Timestamps{ResumedAt: at(ms)}})
	}
	got, err := startup.ReadPeriod(t.Context(), tables{archived: slices.Clone(all)}, startup.Period{Since: at(1), Until: at(3)}, at(9))
	if diff := cmp.Diff(all[1:3], got); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func TestClockReadsTimes(t *testing.T) {
	clock := startup.Clock{Now: at(0), Zone: time.FixedZone("east", 2*3600)}
	for text, want := range map[string]string{
		"now": "2026-03-02T09:00:00Z", "90m": "2026-03-02T07:30:00Z", "1.5d": "2026-02-28T21:00:00Z",
		"1d1h": "2026-03-01T08:00:00Z", "2w": "2026-02-16T09:00:00Z", "2026-01-05": "2026-01-04T22:00:00Z",
		"2026-01-05 10:30": "2026-01-05T08:30:00Z", "2026-01-05T10:30:00-01:00": "2026-01-05T11:30:00Z",
		"-1h": "is no time", "7": "is no time", "2026-02-30": "is no time", "1dx": "is no time", "99999999d": "is no time",
	} {
		p, err := clock.Period(text, "")
		if got := fmt.Sprint(p.Since.UTC().Format(time.RFC3339), err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
	if _, err := clock.Period("1h", "2h"); err == nil {
		t.Error("a period that ends before it begins was taken")
	}
}

func TestFilter(t *testing.T) {
	l := lifecycle.Lifecycle{Label: "v[2", Attempts: []lifecycle.Attempt{{InstanceType: "r7a.large", Market: lifecycle.Spot}}}
	for want, filters := range map[bool][]startup.Filter{
		true:  {{}, {"type": {"c7a.*", "r7a.*"}, "market": {"spot"}}, {"label": {"v[2"}}, {"image": {""}}, {"warm": {"cold"}}},
		false: {{"type": {"r7a"}}, {"type": {"r7a.*"}, "market": {"on-demand"}}, {"label": {""}}, {"warm": {"warm"}}},
	} {
		for _, f := range filters {
			if f.Admits(&l) != want {
				t.Errorf("%v admits the start: %t", f, !want)
			}
		}
	}
}
