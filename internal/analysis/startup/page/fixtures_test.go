package page_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func monday() time.Time { return time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC) }

func after(t time.Time, seconds float64) time.Time {
	return t.Add(time.Duration(seconds * float64(time.Second))).Round(time.Millisecond)
}

// logged is a start as Slurm's log gives it, of which the last 15.6 s are the job's launch.
func logged(pool string, at time.Time, seconds float64) lifecycle.Lifecycle {
	return lifecycle.Lifecycle{
		Node: lifecycle.NodeName("sim-dy-" + pool + "-1"), Partition: "sim", Pool: pool, Job: "7", Outcome: lifecycle.Started,
		Timestamps: lifecycle.Timestamps{AllocatedAt: at, RegisteredAt: after(at, seconds-15.578), JobStartedAt: after(at, seconds)},
	}
}

func failed(at time.Time) lifecycle.Lifecycle {
	return lifecycle.Lifecycle{
		Node: "sim-dy-big-1", Partition: "sim", Pool: "big", Job: "8", Outcome: lifecycle.Failed,
		Reason: "not resumed by ResumeTimeout(1800)", Timestamps: lifecycle.Timestamps{AllocatedAt: at},
	}
}

// cluster is n starts over two weeks, with a set-up that gets slower in the second.
func cluster(n int) []lifecycle.Lifecycle {
	random := rand.New(rand.NewPCG(1, 2))
	types := []string{"c7a.xlarge", "m7a.large", "r7a.medium", "r7a.8xlarge", "g5.12xlarge"}
	all := make([]lifecycle.Lifecycle, n)
	for i := range all {
		kind := random.IntN(len(types))
		pool := strings.ReplaceAll(types[kind], ".", "-")
		at := after(monday(), 14*86400*(float64(i)+random.Float64())/float64(n))
		next := func(seconds float64) time.Time {
			at = after(at, seconds*(0.8+0.2*random.ExpFloat64()))
			return at
		}
		l := lifecycle.Lifecycle{
			Node: lifecycle.NodeName(fmt.Sprintf("sim-%s-%d", pool, i%40+1)), Partition: "sim", Pool: pool, Job: lifecycle.JobID(fmt.Sprint(1000 + i)),
			Outcome: lifecycle.Started, InstanceType: types[kind], Zone: "us-east-1a", Market: lifecycle.Spot, Image: "ami-0123456789abcdef0",
			Units: []lifecycle.Unit{{Name: "cloud-init.service", Seconds: 12.4}, {Name: "systemd-networkd-wait-online.service", Seconds: 6.1}},
		}
		l.Timestamps = lifecycle.Timestamps{
			AllocatedAt: next(0), ResumedAt: next(2), LaunchRequestedAt: next(1), RunningAt: next(9), KernelStartedAt: next(8 + 9*float64(kind)),
			SetupStartedAt: next(28), SlurmdStartedAt: next(45 + 35*float64(2*i/n)), RegisteredAt: next(3), JobStartedAt: next(2),
		}
		setup := l.SlurmdStartedAt.Sub(l.SetupStartedAt).Seconds()
		l.Steps = []lifecycle.Step{
			{Name: "mount file systems", StartedAt: l.SetupStartedAt, Seconds: setup * 0.3},
			{Name: "install packages", StartedAt: after(l.SetupStartedAt, setup*0.3), Seconds: setup * 0.7},
		}
		if i%31 == 7 {
			l.Outcome, l.Reason, l.Steps = lifecycle.Failed, "the set-up script exited with status 1", nil
			l.SlurmdStartedAt, l.RegisteredAt, l.JobStartedAt = time.Time{}, time.Time{}, time.Time{}
			l.Attempts = []lifecycle.Attempt{{RequestedAt: l.LaunchRequestedAt, InstanceType: l.InstanceType, Market: lifecycle.Spot, Error: "no capacity in 3 zones"}}
		}
		all[i] = l
	}
	return all
}

// fromLog keeps only what a log would give of the starts.
func fromLog(all []lifecycle.Lifecycle) []lifecycle.Lifecycle {
	for i, l := range all {
		all[i] = lifecycle.Lifecycle{
			Node: l.Node, Partition: l.Partition, Pool: l.Pool, Job: l.Job, Outcome: l.Outcome, Reason: l.Reason,
			Timestamps: lifecycle.Timestamps{AllocatedAt: l.AllocatedAt, ResumedAt: after(l.AllocatedAt, 9), RegisteredAt: l.RegisteredAt},
		}
		if l.Outcome == lifecycle.Started {
			all[i].JobStartedAt = after(l.RegisteredAt, float64(i%30))
		}
	}
	return all
}

const markup = `"'></title></style></svg><script>window.ran=1</script><img src=x onerror="window.ran=1">{{.}}`

// hostile has markup in every field that the page shows.
func hostile() page.Page {
	all := cluster(20)
	all[0].Outcome, all[0].JobStartedAt = lifecycle.Failed, time.Time{}
	for i := range all {
		l := &all[i]
		l.Node, l.Job, l.InstanceID, l.Market = markup, markup, markup, markup
		l.Partition, l.InstanceType, l.Zone, l.Image, l.Reason = markup, markup, markup, markup, markup
		l.Label = "\u202e\x00\xff" + strings.Repeat("W", 100_000)
		l.Steps, l.Units = []lifecycle.Step{{Name: markup, Seconds: -1}}, []lifecycle.Unit{{Name: markup, Seconds: 1e300}}
		l.Attempts = []lifecycle.Attempt{{InstanceType: markup, Error: markup}}
	}
	return page.Page{Title: markup, Notes: []string{markup}, Lifecycles: all}
}

func render(t testing.TB, p page.Page) string {
	t.Helper()
	var out strings.Builder
	if err := page.Write(&out, p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
