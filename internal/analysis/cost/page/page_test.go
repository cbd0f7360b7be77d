package page_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/cost/page"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const markup = `</title></svg><img src=x onerror="window.ran=1"><script>window.ran=1</script>`

type store struct {
	lifecycles []lifecycle.Lifecycle
	runs       []jobrun.Run
	until      time.Time
}

func (store) AllNodes(context.Context) ([]record.Node, error) { return nil, nil }

func (s store) LifecyclesOfDays(context.Context, time.Time, time.Time, time.Time) ([]lifecycle.Lifecycle, error) {
	return s.lifecycles, nil
}

func (s store) Runs(context.Context, time.Time, time.Time, time.Time) iter.Seq2[jobrun.Run, error] {
	return func(yield func(jobrun.Run, error) bool) {
		for _, run := range s.runs {
			if !yield(run, nil) {
				return
			}
		}
	}
}

// cluster has a wake with one job every 40 minutes from a Monday on. On Saturdays, dana's one CPU takes a large node.
func cluster(wakes int) (s store) {
	random := rand.New(rand.NewPCG(1, 2))
	s.until = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	for i := range wakes {
		at, pool, has, usd := s.until, "c7a-2xlarge", jobrun.Resources{CPUs: 8, MemoryMiB: 15_400}, 0.41
		run := jobrun.Run{
			Job: lifecycle.JobID(fmt.Sprint(1000 + i)), User: []string{"alice", "bob", "chen"}[random.IntN(3)], Account: []string{"dv", "layout"}[random.IntN(2)],
			Name: "regression", Start: at.Add(90 * time.Second), End: at.Add(time.Duration(10+random.IntN(200)) * time.Minute),
		}
		held := jobrun.Resources{CPUs: 4 + 2*random.IntN(3), MemoryMiB: 4096}
		if at.Weekday() == time.Saturday && i%2 == 0 {
			pool, has, usd = "r7a-16xlarge", jobrun.Resources{CPUs: 64, MemoryMiB: 498_000}, 4.87
			run.User, run.Name, held = "dana", "extract-top", jobrun.Resources{CPUs: 1, MemoryMiB: 131_072}
		}
		node := lifecycle.NodeName(fmt.Sprintf("sim-%s-%d", pool, 1+i%12))
		run.Nodes = []jobrun.Allocation{{Node: node, Held: held, Has: has}}
		s.runs, s.until = append(s.runs, run), at.Add(40*time.Minute)
		s.lifecycles = append(s.lifecycles, lifecycle.Lifecycle{
			Node: node, Wake: lifecycle.WakeID(run.Job), Partition: "sim", Pool: pool, InstanceID: "i-1", HourlyUSD: usd,
			Timestamps: lifecycle.Timestamps{ResumedAt: at, RegisteredAt: run.Start, IdleAt: run.End, TerminatedAt: run.End.Add(10 * time.Minute)},
		})
	}
	return s
}

// reclaimed has EC2 warn every tenth instance as its job ends.
func reclaimed(s store) store {
	for i := 0; i < len(s.lifecycles); i += 10 {
		s.lifecycles[i].InterruptedAt = s.runs[i].End
	}
	return s
}

// standingBy adds a spare node, and a wrong guess.
func standingBy(s store) store {
	for i, purpose := range []lifecycle.Purpose{lifecycle.Spare, lifecycle.Dependency} {
		l := s.lifecycles[0]
		l.Node, l.Wake, l.IdleAt = lifecycle.NodeName(fmt.Sprint("sim-c7a-2xlarge-", 20+i)), lifecycle.WakeID(purpose), l.RegisteredAt
		l.StandbyUse, l.HourlyUSD, l.TerminatedAt = lifecycle.StandbyUse{WokenFor: purpose, Unused: true}, float64(3-i), l.ResumedAt.Add(time.Hour)
		s.lifecycles = append(s.lifecycles, l)
	}
	return s
}

func hostile() store {
	s := cluster(30)
	for i := range s.runs {
		r := &s.runs[i]
		r.User, r.Account, r.Name = markup, markup, markup+"\u202e\x1b"+strings.Repeat("w", 1000)
	}
	return s
}

func render(t *testing.T, s store, title string, spread bool) string {
	t.Helper()
	report, err := cost.Read(t.Context(), s, cost.Prices{Catalog: catalog.Builtin()}, startup.Period{}, startup.Clock{Now: s.until, Zone: time.UTC})
	if err != nil {
		t.Fatal(err)
	}
	var html strings.Builder
	if err := page.Write(&html, page.Page{Title: title, Report: report, Spread: spread}); err != nil {
		t.Fatal(err)
	}
	return html.String()
}

func TestThePageLeadsToSaturdaysJobs(t *testing.T) {
	html := render(t, cluster(7*36), "eda", true)
	for section, want := range map[string]string{
		"days": "2026-03-07 Sat", "nodes": "sim-r7a-16xlarge-", "jobs": "extract-top", "users": "dana", "pools": "r7a-16xlarge", "shapes": "1 CPU, 128 GiB",
	} {
		_, rest, _ := strings.Cut(html, `id="`+section+`"`)
		_, rest, _ = strings.Cut(rest, "<tbody>")
		if first, _, _ := strings.Cut(rest, "</tr>"); !strings.Contains(first, want) {
			t.Errorf("the first of the %s is %s, want %s", section, first, want)
		}
	}
}

func TestThePagesFloorLeavesOutLostRuns(t *testing.T) {
	html := render(t, reclaimed(cluster(1)), "eda", false)
	if !strings.Contains(html, "<dt>Floor</dt><dd>0.00</dd>") || !strings.Contains(html, "Lost to reclaims") || !strings.Contains(html, ">Lost</th>") {
		t.Errorf("the only run isn't lost in %s", html)
	}
}

func TestThePageHasWhatStandingByCost(t *testing.T) {
	html := render(t, standingBy(cluster(3)), "eda", false)
	if !strings.Contains(html, "<td>3.00</td><td>2.00</td><td>2.00</td>") || !strings.Contains(html, "Of which standby") {
		t.Errorf("the spare node or the wrong guess is missing from %s", html)
	}
}

func TestNamesStayText(t *testing.T) {
	html := render(t, hostile(), markup, false)
	if strings.Contains(html, "<img") || strings.Contains(html, "<script") || strings.ContainsAny(html, "\u202e\x1b") || !strings.Contains(html, "&lt;img") {
		t.Errorf("a name isn't there as text in %s", html)
	}
}

func TestAYearsPageIsSmall(t *testing.T) {
	if size := len(render(t, cluster(365*36), "eda", true)); size > 100<<10 {
		t.Errorf("it has %d bytes", size)
	}
}
