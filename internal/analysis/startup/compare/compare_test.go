package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/compare"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// world draws starts whose phases are log-normal, with a long tail. Each type is slower than the last.
type world struct {
	*rand.Rand
	launches int
}

func newWorld(seed uint64) *world { return &world{Rand: rand.New(rand.NewPCG(seed, 5))} }

// sample has mix[i] launches of type i. The nodes of a launch share most of their time.
type sample struct {
	mix   []int
	nodes int
	// setup and os are added to those phases, in seconds.
	setup, os float64
	// fails is the chance that a launch of the second type fails, and twice that for the third.
	fails float64
}

func (w *world) skewed(median float64) float64 { return median * math.Exp(0.8*w.NormFloat64()) }

func (w *world) side(s sample) (side compare.Side) {
	for kind, launches := range s.mix {
		for range launches {
			w.launches++
			launch, os := w.skewed(8), w.skewed(15)*float64(1+kind)
			failed := s.fails > 0 && w.Float64() < s.fails*float64(kind)
			for range max(1, s.nodes) {
				l := startOf(w.launches, w.skewed(0.3), w.skewed(0.2), launch, w.skewed(3), os+s.os, w.skewed(4)+s.setup, w.skewed(1), w.skewed(0.2))
				l.InstanceType, l.Job = fmt.Sprint("type", kind), lifecycle.JobID(fmt.Sprint(w.Int()))
				if failed {
					fail(&l)
				}
				side.Lifecycles = append(side.Lifecycles, l)
			}
		}
	}
	return side
}

func fail(l *lifecycle.Lifecycle) {
	l.Outcome, l.Timestamps = lifecycle.Failed, lifecycle.Timestamps{AllocatedAt: l.AllocatedAt}
}

// startOf takes each phase's seconds, in order.
func startOf(n int, phases ...float64) lifecycle.Lifecycle {
	l := lifecycle.Lifecycle{Job: lifecycle.JobID(fmt.Sprint(n)), Outcome: lifecycle.Started, Attempts: []lifecycle.Attempt{{ID: lifecycle.AttemptID(fmt.Sprint(n))}}}
	at := time.Date(2026, time.March, 2, n, 0, 0, 1e6, time.UTC)
	l.AllocatedAt = at
	for i, stamp := range []*time.Time{
		&l.ResumedAt, &l.LaunchRequestedAt, &l.RunningAt, &l.KernelStartedAt, &l.SetupStartedAt, &l.SlurmdStartedAt, &l.RegisteredAt, &l.JobStartedAt,
	} {
		at = at.Add(time.Duration(phases[i]*1000) * time.Millisecond)
		*stamp = at
	}
	return l
}

func byType(a, b compare.Side, confidence float64) compare.Result {
	return compare.Compare(a, b, compare.DefaultStrata(nil, nil, false), confidence)
}

func claimsAChange(r compare.Result) bool {
	return r.Verdict != compare.TooFew && r.Verdict != compare.NoChange
}

// mostBy is how often an event of chance p can happen in n tries, but for once in a thousand.
func mostBy(n int, p float64) int {
	k := 0
	for (distuv.Binomial{N: float64(n), P: p}).CDF(float64(k)) < 0.999 {
		k++
	}
	return k
}

func TestFalseClaimsStayWithinTheLevel(t *testing.T) {
	pairs := 1000
	if testing.Short() {
		pairs = 100
	}
	for name, c := range map[string]struct {
		a, b       sample
		confidence float64
	}{
		"small":                   {sample{mix: []int{5}}, sample{mix: []int{5}}, 0.95},
		"few against many":        {sample{mix: []int{3}}, sample{mix: []int{60}}, 0.95},
		"large":                   {sample{mix: []int{60, 60}}, sample{mix: []int{60, 60}}, 0.95},
		"opposite mixes":          {sample{mix: []int{40, 8, 2}}, sample{mix: []int{2, 8, 40}}, 0.95},
		"one of each type":        {sample{mix: slices.Repeat([]int{1}, 15)}, sample{mix: slices.Repeat([]int{1}, 15)}, 0.95},
		"nodes launched together": {sample{mix: []int{6}, nodes: 12}, sample{mix: []int{12}, nodes: 2}, 0.95},
		"failures by type":        {sample{mix: []int{40, 8, 8}, fails: 0.3}, sample{mix: []int{8, 8, 40}, fails: 0.3}, 0.95},
		"failures together":       {sample{mix: []int{5, 10}, nodes: 6, fails: 0.4}, sample{mix: []int{5, 10}, fails: 0.4}, 0.95},
		"at 99%":                  {sample{mix: []int{20, 5}}, sample{mix: []int{5, 20}}, 0.99},
		"at 80%":                  {sample{mix: []int{20, 5}}, sample{mix: []int{5, 20}}, 0.8},
	} {
		w, claims, missed := newWorld(1), 0, 0
		for range pairs {
			r := byType(w.side(c.a), w.side(c.b), c.confidence)
			if claimsAChange(r) {
				claims++
			}
			if *r.Total.Low > 0 || *r.Total.High < 0 {
				missed++
			}
		}
		t.Logf("%s: %d claims in %d pairs, and %d intervals without 0", name, claims, pairs, missed)
		if most := mostBy(pairs, 1-c.confidence); claims > most || missed > most {
			t.Errorf("%s: want %d of each at most", name, most)
		}
	}
}

func TestARealChangeIsFoundInItsPhase(t *testing.T) {
	const pairs, slowedBy = 200, 25
	w, found, missed := newWorld(2), 0, 0
	for range pairs {
		// B has more of the fast type, so its plain mean is the lower.
		r := byType(w.side(sample{mix: []int{20, 15, 40}}), w.side(sample{mix: []int{60, 15, 5}, setup: slowedBy}), 0.95)
		if r.Verdict == compare.Slower && r.Phase == lifecycle.PhaseSetup && strings.Contains(r.Text, `changed most is "set-up"`) {
			found++
		}
		if *r.Total.Low > slowedBy || *r.Total.High < slowedBy {
			missed++
		}
	}
	if found < pairs*9/10 || missed > mostBy(pairs, 0.05) {
		t.Errorf("of %d pairs, %d gave the verdict and the phase, and %d intervals missed the change", pairs, found, missed)
	}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		a, b    sample
		verdict compare.Verdict
		says    string
	}{
		"faster":            {sample{mix: []int{30}, os: 60}, sample{mix: []int{30}}, compare.Faster, `"kernel and OS" (-`},
		"four a side":       {sample{mix: []int{4}}, sample{mix: []int{4}, setup: 200}, compare.Slower, `"set-up" (+`},
		"three a side":      {sample{mix: []int{3}}, sample{mix: []int{3}, setup: 200}, compare.TooFew, "A has 3 and B has 3, in 1 group"},
		"two that cancel":   {sample{mix: []int{50}, os: 30}, sample{mix: []int{50}, setup: 30}, compare.PartlyChanged, `"set-up" (+`},
		"many alike":        {sample{mix: []int{3000}}, sample{mix: []int{3000}}, compare.NoChange, "any difference lies within"},
		"few alike":         {sample{mix: []int{6}}, sample{mix: []int{6}}, compare.TooFew, "may be anything from"},
		"one launch a side": {sample{mix: []int{1}, nodes: 50}, sample{mix: []int{1}, nodes: 50, setup: 9}, compare.TooFew, "leaves 1 in A and 1 in B"},
		"no type in common": {sample{mix: []int{9}}, sample{mix: []int{0, 9}}, compare.TooFew, "Only in B, and so left out: type1 cold"},
		"an empty side":     {sample{mix: []int{9}}, sample{}, compare.TooFew, "a side has no start"},
	} {
		w := newWorld(3)
		r := byType(w.side(c.a), w.side(c.b), 0.95)
		var text strings.Builder
		if err := r.WriteText(&text); err != nil || r.Verdict != c.verdict || !strings.Contains(text.String(), c.says) {
			t.Errorf("%s: error %v; want %s and %q, got %s:\n%s", name, err, c.verdict, c.says, r.Verdict, &text)
		}
	}
}

func TestOneJobCountsOnceAcrossLaunchesAndTypes(t *testing.T) {
	w := newWorld(4)
	a, b := w.side(sample{mix: []int{9, 9}}), w.side(sample{mix: []int{9, 9}})
	for i := range b.Lifecycles {
		b.Lifecycles[i].Job, b.Lifecycles[i].AllocatedAt = lifecycle.JobID(fmt.Sprint("7_", i)), b.Lifecycles[0].AllocatedAt
	}
	if r := byType(a, b, 0.95); r.A.Independent != 18 || r.B.Independent != 1 || claimsAChange(r) {
		t.Errorf("got %+v and %+v: %s", r.A, r.B, r.Text)
	}
}

// The estimate and the interval are order statistics of the 36 differences: the
// 18th and 19th, and by the exact test's table for 6 and 6 at 95%, the 6th and 31st.
func TestIntervalAgreesWithTheExactTest(t *testing.T) {
	var a, b compare.Side
	var differences []float64
	times, others := []float64{10, 13, 19, 30, 47, 71}, []float64{22.5, 35.25, 41, 58.75, 90, 133}
	for i := range times {
		a.Lifecycles = append(a.Lifecycles, startOf(i, 0, 0, 1, 0, 0, times[i], 0, 0))
		b.Lifecycles = append(b.Lifecycles, startOf(i, 0, 0, 1, 0, 0, others[i], 0, 0))
		for _, other := range others {
			differences = append(differences, other-times[i])
		}
	}
	slices.Sort(differences)
	got := byType(a, b, 0.95).Total
	want := []float64{(differences[17] + differences[18]) / 2, differences[5], differences[30]}
	if diff := cmp.Diff(want, []float64{*got.Shift, *got.Low, *got.High}); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestALogsCounterpartKeepsOnlyTheLogsStamps(t *testing.T) {
	log, cluster := compare.Side{FromLog: true}, compare.Side{}
	for n := range 9 {
		l := startOf(n, 20, 1, 1, 1, 1, float64(n), 1, 15)
		l.Timestamps = lifecycle.Timestamps{AllocatedAt: l.AllocatedAt, RegisteredAt: l.RegisteredAt, JobStartedAt: l.JobStartedAt}
		log.Lifecycles, cluster.Lifecycles = append(log.Lifecycles, l), append(cluster.Lifecycles, startOf(n, 20, 1, 1, 1, 1, float64(n), 1, 0))
	}
	var got []string
	for _, p := range compare.Compare(log, cluster, nil, 0.95).Phases {
		got = append(got, fmt.Sprint(p.Phase, " ", *p.Shift, " ", p.Changed))
	}
	if diff := cmp.Diff([]string{"until_registered 0 false", "job_launch -15 true"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestSides(t *testing.T) {
	clock := startup.Clock{Now: time.Date(2026, time.March, 9, 0, 0, 0, 0, time.UTC), Zone: time.UTC}
	week := startup.Period{Since: clock.Now.AddDate(0, 0, -7)}
	for text, want := range map[string]startup.Selection{
		"label=a,b..c/d":         {Filter: startup.Filter{"label": {"a,b..c/d"}}},
		"label=1..2":             {Filter: startup.Filter{"label": {"1..2"}}},
		"7d..,image=a,image=b":   {Period: week, Filter: startup.Filter{"image": {"a", "b"}}},
		"warm=cold,2026-03-02..": {Period: week, Filter: startup.Filter{"warm": {"cold"}}},
	} {
		got, err := compare.ParseSelection(text, clock)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || !compare.IsSelection(text) {
			t.Errorf("%s: error %v, -want +got:\n%s", text, err, diff)
		}
	}
	if i := slices.IndexFunc([]string{"a.log", "../a.log", "-", "logs/day=1"}, compare.IsSelection); i >= 0 {
		t.Errorf("file name %d is taken for a selection", i)
	}
	if by := compare.DefaultStrata(startup.Filter{"warm": {"cold"}}, startup.Filter{"warm": {"warm"}}, false); !slices.Equal(by, []startup.Dimension{startup.Type}) {
		t.Errorf("cold and warm starts are matched by %v", by)
	}
}
