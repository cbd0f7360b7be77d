package page_test

import (
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// words is the page's text, with one space wherever there was markup.
func words(t *testing.T, p page.Page) string {
	text := regexp.MustCompile(`(?s)<style>.*</style>|<title>.*?</title>|<[^>]*>`).ReplaceAllString(render(t, p), " ")
	return html.UnescapeString(strings.Join(strings.Fields(text), " "))
}

func wantWords(t *testing.T, p page.Page, parts ...string) {
	t.Helper()
	text := words(t, p)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("the page lacks %q:\n%.2500s", part, text)
		}
	}
}

func of(all ...lifecycle.Lifecycle) page.Page { return page.Page{Lifecycles: all} }

func TestOneStartFromALog(t *testing.T) {
	wantWords(t, of(logged("small", monday(), 187.999)),
		"2 Mar 2026 09:00 UTC", "Starts 1 1 timed Failed 0 0% Mean 188.0 s 3 min 8 s", "job launch 8.3% 15.6 s",
		"Unknown for every start: Slurm's delay, nodewake's delay, EC2 launch, firmware, kernel and OS, set-up, registration.",
		"sim small 1 0 188.0 s")
}

func TestNoStarts(t *testing.T) {
	wantWords(t, page.Page{Title: "Last week", Notes: []string{"Nothing woke."}}, "Last week", "No starts", "Nothing woke.")
}

func TestUnknownIsNeverZero(t *testing.T) {
	skewed := logged("small", monday(), 100)
	skewed.JobStartedAt = after(monday(), -5)
	undated := lifecycle.Lifecycle{Node: "lost-1", Outcome: lifecycle.Failed}
	p := of(failed(monday()), undated, skewed)
	wantWords(t, p, "Starts 3 0 timed Failed 2 66.7% Mean unknown p50 unknown", "sim big 1 1 unknown unknown", "lost-1 date unknown", "ResumeTimeout(1800)")
	if zero := regexp.MustCompile(` -?0\.0 s|NaN|Inf|-\d+\.\d s`).FindString(words(t, p)); zero != "" {
		t.Errorf("the page shows %q", zero)
	}
}

func TestFiguresAreThoseOfTheReport(t *testing.T) {
	all := cluster(237)
	s := startup.NewReport(all).Summary
	text := words(t, of(all...))
	for name, seconds := range map[string]*float64{"Mean": s.Mean, "p50": s.P50, "p90": s.P90, "p99": s.P99} {
		if want := fmt.Sprintf(" %s %.1f s ", name, *seconds); !strings.Contains(text[:strings.Index(text, "Where the time goes")], want) {
			t.Errorf("the headline lacks %q", want)
		}
	}
}

func TestGroupsAndOrder(t *testing.T) {
	var all []lifecycle.Lifecycle
	for i := range 12 {
		l := logged([]string{"even", "odd"}[i%2], after(monday(), float64(-60*i)), float64(100+10*i))
		l.Node = lifecycle.NodeName(fmt.Sprint("node", i))
		all = append(all, l)
	}
	p := page.Page{Lifecycles: all, GroupOf: func(l lifecycle.Lifecycle) string { return l.Pool }}
	wantWords(t, p, "even 6 0 150.0 s 140.0 s 200.0 s 200.0 s odd 6 0 160.0 s",
		"Slowest starts until the node registered job launch node11 ", "Latest starts until the node registered job launch node0 ")
	if all[0].Node != "node0" {
		t.Error("the caller's lifecycles were reordered")
	}
}

func TestAWaterfallPlacesPhasesAndSteps(t *testing.T) {
	at := func(seconds float64) time.Time { return after(monday(), seconds) }
	l := lifecycle.Lifecycle{
		Node: "n1", Job: "1", Outcome: lifecycle.Started,
		Steps: []lifecycle.Step{{Name: "mount", StartedAt: at(60), Seconds: 25}}, Units: []lifecycle.Unit{{Name: "cloud-init.service", Seconds: 12}},
		Timestamps: lifecycle.Timestamps{
			AllocatedAt: at(0), ResumedAt: at(1), LaunchRequestedAt: at(2), RunningAt: at(10.5), KernelStartedAt: at(20),
			SetupStartedAt: at(50), SlurmdStartedAt: at(90), RegisteredAt: at(95), JobStartedAt: at(100),
		},
	}
	wantWords(t, of(l), "kernel and OS 30.0 s set-up 40.0 s mount 25.0 s registration 5.0 s", "cloud-init.service 12.0 s")
	for _, want := range []string{`class="setup" x="50.00%" width="40.00%" height="100%"/>`, `class="setup" x="60.00%" width="25.00%"`} {
		if !strings.Contains(render(t, of(l)), want) {
			t.Errorf("no bar has %s", want)
		}
	}
}

func TestOneHungStartDoesNotSqueezeTheHistogram(t *testing.T) {
	all := []lifecycle.Lifecycle{logged("a", monday(), 7200)}
	for range 30 {
		all = append(all, logged("a", monday(), 101))
	}
	out := render(t, of(all...))
	for _, want := range []string{"100 s to 105 s: 30 starts", "175 s to 7200.0 s: 1 start"} {
		if !strings.Contains(out, want) {
			t.Errorf("no bar says %q", want)
		}
	}
}

func TestWildClocks(t *testing.T) {
	long := logged("a", monday(), 100)
	long.JobStartedAt = monday().AddDate(5000, 0, 0)
	out := render(t, of(long, logged("a", time.Unix(0, 0), 100), logged("a", monday().AddDate(7000, 0, 0), 100)))
	if strings.Contains(out, "NaN") || len(out) > 100_000 {
		t.Errorf("the page has %d bytes, or a NaN", len(out))
	}
}

func TestAHundredThousandStartsMakeASmallPage(t *testing.T) {
	p := page.Page{Lifecycles: cluster(100_000), GroupOf: func(l lifecycle.Lifecycle) string { return string(l.Job[:4]) }}
	out := render(t, p)
	if len(out) > 600_000 || !strings.Contains(out, "<dd>100,000</dd>") || !strings.Contains(out, "8,800 smaller groups") {
		t.Errorf("the page has %d bytes, or has lost starts", len(out))
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	r, w := io.Pipe()
	if err := errors.Join(r.Close(), page.Write(w, page.Page{})); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	p := page.Page{Lifecycles: cluster(100_000)}
	var size int
	for b.Loop() {
		size = len(render(b, p))
	}
	b.ReportMetric(float64(size)/1000, "kB")
}
