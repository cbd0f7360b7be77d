package startup_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// start is the nth start of a pool, a minute after the last. It takes 40 s and its set-up.
func start(n int, instanceType string, setupSeconds float64) lifecycle.Lifecycle {
	from, setup := n*60_000, int(setupSeconds*1000)
	pool := strings.ReplaceAll(instanceType, ".", "-")
	return lifecycle.Lifecycle{
		Node: lifecycle.NodeName(fmt.Sprint("sim-", pool, "-", n%50)), Wake: lifecycle.WakeID(fmt.Sprint("w", n)), Partition: "sim", Pool: pool,
		Job: lifecycle.JobID(fmt.Sprint(n)), Outcome: lifecycle.Started, InstanceID: "i-0932600a8ddc96841", InstanceType: instanceType,
		Zone: "us-east-1a", Market: lifecycle.OnDemand, Image: "ami-0abc", Label: "v1",
		Attempts: []lifecycle.Attempt{{ID: "a", RequestedAt: at(from + 500), InstanceType: instanceType, Market: lifecycle.OnDemand}},
		Timestamps: lifecycle.Timestamps{
			SubmittedAt: at(from), AllocatedAt: at(from), ResumedAt: at(from + 300), LaunchRequestedAt: at(from + 500), LaunchedAt: at(from + 2100),
			RunningAt: at(from + 6000), KernelStartedAt: at(from + 15_000), SetupStartedAt: at(from + 39_000), SlurmdStartedAt: at(from + 39_000 + setup),
			RegisteredAt: at(from + 39_800 + setup), JobStartedAt: at(from + 40_000 + setup),
			IdleAt: at(from + 900_000), ReleasedAt: at(from + 1_500_000), TerminatedAt: at(from + 1_501_000),
		},
	}
}

func failure(n int) lifecycle.Lifecycle {
	l := start(n, "r7a.large", 0)
	l.Outcome, l.Reason, l.InstanceID, l.InstanceType, l.Zone = lifecycle.Failed, "no capacity", "", "", ""
	l.Attempts[0].Error = "InsufficientInstanceCapacity"
	l.Timestamps = lifecycle.Timestamps{AllocatedAt: l.AllocatedAt, ResumedAt: l.ResumedAt, LaunchRequestedAt: l.LaunchRequestedAt}
	return l
}

func wantGolden(t *testing.T, name string, write func(io.Writer) error) {
	t.Helper()
	var got strings.Builder
	err := write(&got)
	if *update && err == nil {
		err = os.WriteFile("testdata/"+name, []byte(got.String()), 0o644)
	}
	want, _ := os.ReadFile("testdata/" + name)
	if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
		t.Errorf("%s: error %v, -want +got:\n%s", name, err, diff)
	}
}

func TestSummary(t *testing.T) {
	var all []lifecycle.Lifecycle
	for n, setup := range []float64{20, 21, 22, 23, 24, 25, 140} {
		all = append(all, start(n, "c7a.large", setup), start(n+10, "r7a.large", 100+float64(n)))
	}
	all[0].RunningAt = time.Time{}
	wantGolden(t, "summary.golden", startup.NewReport(append(all, failure(20)), startup.Partition, startup.Type).WriteSummary)
}

func TestWaterfalls(t *testing.T) {
	whole, lost, joined, static, logged := start(1, "c7a.large", 20), start(2, "c7a.large", 20), start(3, "c7a.large", 20), start(4, "c7a.large", 1), start(5, "", 20)
	whole.Attempts = append(failure(1).Attempts, lifecycle.Attempt{RequestedAt: at(61_700), InstanceType: "c7a.large", Market: lifecycle.OnDemand})
	whole.Steps = []lifecycle.Step{{Name: "mount", Seconds: 4}, {Name: "packages", Seconds: 15.5}}
	whole.Units = []lifecycle.Unit{{Name: "cloud-init.service", Seconds: 9.1}}
	lost.RunningAt, joined.AllocatedAt, static.Job, static.Warm = time.Time{}, joined.KernelStartedAt.Add(time.Second), "", true
	logged = lifecycle.Lifecycle{Node: "q-dy-r-1", Job: "5", Outcome: lifecycle.Started, Timestamps: lifecycle.Timestamps{
		AllocatedAt: logged.AllocatedAt, RegisteredAt: logged.RegisteredAt, JobStartedAt: logged.RegisteredAt.Add(15 * time.Second),
	}}
	wantGolden(t, "waterfalls.golden", startup.NewReport([]lifecycle.Lifecycle{whole, lost, joined, static, logged, failure(6)}).WriteText)
}

func TestFigures(t *testing.T) {
	all := []lifecycle.Lifecycle{failure(0)}
	for n := 100; n > 0; n-- {
		all = append(all, start(n, "c7a.large", float64(n)))
	}
	s := startup.NewReport(all, startup.Type, startup.Warm).Summary
	want := startup.Times{Timed: 100, Mean: new(90.5), P50: new(90.0), P90: new(130.0), P99: new(139.0)}
	if diff := cmp.Diff(want, s.Times); diff != "" || s.Count != 101 || s.Failed != 1 {
		t.Errorf("%d starts, %d failed; -want +got:\n%s", s.Count, s.Failed, diff)
	}
	if last := s.Groups[1]; last.Key[startup.Type] != "r7a.large" || last.Key[startup.Warm] != "cold" || last.Failed != 1 || last.Mean != nil {
		t.Errorf("the failure's group is %+v", last)
	}
}

func TestOutliersAreHeldAgainstTheirLike(t *testing.T) {
	var all []lifecycle.Lifecycle
	for n := range 40 {
		l := start(n, "c7a.large", 20+float64(n%5))
		if n%8 == 0 {
			l = start(n, "c7a.metal-48xl", 600) // Slow, but all of its type are.
		}
		all = append(all, l)
	}
	// One's job waited. Another lost EC2's event, whose 14 s mustn't outweigh its set-up's 13.
	all[1].JobStartedAt = all[1].JobStartedAt.Add(30 * time.Second)
	all[2] = start(2, "c7a.large", 35)
	all[2].RunningAt, all[2].JobStartedAt = time.Time{}, all[2].JobStartedAt.Add(5*time.Second)
	var got []string
	for _, o := range startup.NewReport(all).Summary.Outliers {
		got = append(got, fmt.Sprint(o.Wake, " ", o.Phase, " ", o.Excess))
	}
	if diff := cmp.Diff([]string{"w1 job_launch 30", "w2 setup 13"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func writers(r startup.Report) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"summary": r.WriteSummary, "list": r.WriteText, "csv": r.WriteCSV, "json": r.WriteJSON}
}

func TestTextStaysText(t *testing.T) {
	const odd = "=1+1\x1b[2J\r\n\t\u009b\x7f\",end"
	l := failure(1)
	l.Node, l.Job, l.Label, l.Reason, l.Attempts[0].Error, l.Pool, l.Image = odd, odd, odd, odd, odd, "\t@SUM(A1)", "-2"
	l.Steps, l.Units = []lifecycle.Step{{Name: odd}}, []lifecycle.Unit{{Name: odd}}
	report := startup.NewReport([]lifecycle.Lifecycle{l, start(2, "c7a.large", 1)}, startup.Label)
	report.Summary.Notes = []string{odd}
	outputs := map[string]string{}
	for name, write := range writers(report) {
		var out strings.Builder
		err := write(&out)
		outputs[name] = out.String()
		acts := strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) })
		if err != nil || acts || !strings.Contains(out.String(), "=1+1") {
			t.Errorf("%s: error %v in %q", name, err, out.String())
		}
	}

	var back startup.Report
	err := json.Unmarshal([]byte(outputs["json"]), &back)
	if diff := cmp.Diff(report, back); err != nil || diff != "" {
		t.Errorf("the JSON read back: error %v, -want +got:\n%s", err, diff)
	}
	rows, err := csv.NewReader(strings.NewReader(outputs["csv"])).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("error %v, rows %q", err, rows)
	}
	for column, want := range map[string][2]string{
		"pool": {"' @SUM(A1)", "c7a-large"}, "image": {"'-2", "ami-0abc"}, "label": {"'=1+1\ufffd[2J   \ufffd\ufffd\",end", "v1"},
		"startup_s": {"", "41"}, "setup_s": {"", "1"}, "running_at": {"", "2026-03-02T09:02:06Z"},
	} {
		if i := slices.Index(rows[0], column); rows[1][i] != want[0] || rows[2][i] != want[1] {
			t.Errorf("%s is %q and %q, want %q", column, rows[1][i], rows[2][i], want)
		}
	}
}

func TestJSONIsWholeAtAnyLength(t *testing.T) {
	for _, count := range []int{0, 1, 500*runtime.GOMAXPROCS(0) + 1} {
		all := make([]lifecycle.Lifecycle, count)
		for n := range all {
			all[n] = start(n, "c7a.large", 1)
		}
		var written, got bytes.Buffer
		report := startup.NewReport(all)
		want, err := json.Marshal(report)
		if err = errors.Join(err, report.WriteJSON(&written), json.Compact(&got, written.Bytes())); err != nil || !bytes.Equal(want, got.Bytes()) {
			t.Errorf("%d starts: error %v in %.300s", count, err, &written)
		}
	}
}

// BenchmarkReport is a whole report over 100,000 lifecycles. The target is 2 s.
func BenchmarkReport(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	all := make([]lifecycle.Lifecycle, 100_000)
	for n := range all {
		all[n] = start(n, fmt.Sprint("r7a.", random.IntN(50), "xlarge"), 30*random.ExpFloat64())
	}
	for _, name := range []string{"summary", "csv", "json"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := writers(startup.NewReport(all, startup.Partition, startup.Type))[name](io.Discard); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
