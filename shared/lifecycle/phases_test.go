package lifecycle_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

func ms(n int) time.Time { return at(0).Add(time.Duration(n) * time.Millisecond) }

// wholeStart takes 100 s. EC2 stamped its running at 10 s, which stands for 10.5.
func wholeStart() lifecycle.Lifecycle {
	return lifecycle.Lifecycle{Job: "7", Timestamps: lifecycle.Timestamps{
		AllocatedAt: ms(0), ResumedAt: ms(1000), LaunchRequestedAt: ms(1500), LaunchedAt: ms(3200), RunningAt: ms(10_000),
		KernelStartedAt: ms(20_500), SetupStartedAt: ms(50_500), SlurmdStartedAt: ms(90_500), RegisteredAt: ms(92_500), JobStartedAt: ms(100_000),
	}}
}

func shiftInstanceClock(l *lifecycle.Lifecycle, by time.Duration) {
	l.KernelStartedAt, l.SetupStartedAt, l.SlurmdStartedAt = l.KernelStartedAt.Add(by), l.SetupStartedAt.Add(by), l.SlurmdStartedAt.Add(by)
}

func TestPhases(t *testing.T) {
	type life = lifecycle.Lifecycle
	var none time.Time
	fromLog := func(l *life) {
		l.Timestamps = lifecycle.Timestamps{AllocatedAt: l.AllocatedAt, ResumedAt: l.ResumedAt, RegisteredAt: l.RegisteredAt, JobStartedAt: l.JobStartedAt}
	}
	for name, c := range map[string]struct {
		change func(*life)
		want   string
	}{
		"whole": {func(*life) {}, "slurm=1 nodewake=0.5 launch=9 firmware=10 os=30 setup=40 registration=2 job_launch=7.5 unattributed=0"},
		"EC2's event lost": {
			func(l *life) { l.RunningAt = none }, "slurm=1 nodewake=0.5 os=30 setup=40 registration=2 job_launch=7.5 unattributed=19",
		},
		"EC2's second began before the request": {
			func(l *life) { l.RunningAt = ms(1000) }, "slurm=1 nodewake=0.5 launch=0.25 firmware=18.75 os=30 setup=40 registration=2 job_launch=7.5 unattributed=0",
		},
		"the kernel started before the launch call returned": {
			func(l *life) { l.RunningAt, l.KernelStartedAt = l.LaunchedAt, ms(3100) },
			"slurm=1 nodewake=0.5 launch=1.55 firmware=0.05 os=47.4 setup=40 registration=2 job_launch=7.5 unattributed=0",
		},
		"the instance's clock is behind": {
			func(l *life) { shiftInstanceClock(l, -time.Hour) }, "slurm=1 nodewake=0.5 launch=9 os=30 setup=40 job_launch=7.5 unattributed=12",
		},
		"the instance's clock is ahead": {
			func(l *life) { shiftInstanceClock(l, 5*time.Second) }, "slurm=1 launch=9 os=30 setup=40 job_launch=7.5 unattributed=12.5",
		},
		"the instance's clock was set during the boot": {
			func(l *life) { l.KernelStartedAt = l.KernelStartedAt.Add(-time.Hour) }, "slurm=1 until_registered=91.5 job_launch=7.5 unattributed=0",
		},
		"the head node's clock is ahead": {
			func(l *life) {
				l.AllocatedAt, l.ResumedAt, l.RegisteredAt, l.JobStartedAt = ms(3000), ms(4000), ms(95_500), ms(103_000)
			},
			"slurm=1 launch=9 firmware=10 os=30 setup=40 job_launch=7.5 unattributed=2.5",
		},
		"the job joined during the set-up": {func(l *life) { l.AllocatedAt = ms(60_500) }, "setup=30 registration=2 job_launch=7.5 unattributed=0"},
		"no job": {
			func(l *life) { l.Job = "" }, "nodewake=0.5 launch=9 firmware=10 os=30 setup=40 registration=2 unattributed=0",
		},
		"woken ahead of its job": {
			func(l *life) { l.StandbyUse.WokenFor, l.AllocatedAt = lifecycle.BeginTime, none },
			"nodewake=0.5 launch=9 firmware=10 os=30 setup=40 registration=2 unattributed=0",
		},
		"hibernated": {
			func(l *life) { l.Warm, l.KernelStartedAt = true, ms(-86_400_000) },
			"slurm=1 nodewake=0.5 launch=9 os=40 setup=40 registration=2 job_launch=7.5 unattributed=0",
		},
		"hung in the set-up": {
			func(l *life) { l.SlurmdStartedAt, l.RegisteredAt, l.JobStartedAt = none, none, none }, "slurm=1 nodewake=0.5 launch=9 firmware=10 os=30",
		},
		"from a log":            {fromLog, "slurm=1 until_registered=91.5 job_launch=7.5 unattributed=0"},
		"from a log, no resume": {func(l *life) { fromLog(l); l.ResumedAt = none }, "until_registered=92.5 job_launch=7.5 unattributed=0"},
		"only the ends":         {func(l *life) { fromLog(l); l.ResumedAt, l.RegisteredAt = none, none }, "unattributed=100"},
	} {
		l := wholeStart()
		c.change(&l)
		var known []string
		for _, span := range l.Phases() {
			if span.Known {
				known = append(known, fmt.Sprintf("%s=%g", span.Phase, span.Duration.Seconds()))
			}
		}
		if got := strings.Join(known, " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestPhasesAddUpWhateverTheStamps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := wholeStart()
		l.Job, l.Warm = rapid.SampledFrom([]lifecycle.JobID{"", "7"}).Draw(t, "job"), rapid.Bool().Draw(t, "warm")
		for _, stamp := range []*time.Time{
			&l.AllocatedAt, &l.ResumedAt, &l.LaunchRequestedAt, &l.RunningAt, &l.KernelStartedAt,
			&l.SetupStartedAt, &l.SlurmdStartedAt, &l.RegisteredAt, &l.JobStartedAt,
		} {
			moved, far := ms(rapid.IntRange(-50_000, 150_000).Draw(t, "ms")), stamp.AddDate(rapid.IntRange(-999, 999).Draw(t, "years"), 0, 0)
			*stamp = rapid.SampledFrom([]time.Time{*stamp, *stamp, *stamp, {}, moved, far}).Draw(t, "stamp")
		}
		var sum float64
		spans := l.Phases()
		for i, span := range spans {
			if span.Phase != lifecycle.AllPhases()[i] || span.Duration < 0 || !span.Known && span.Duration != 0 {
				t.Fatalf("span %d is %+v", i, span)
			}
			sum += span.Duration.Seconds()
		}
		total, known := l.Startup()
		if off := sum - total.Seconds(); spans[len(spans)-1].Known != known || known && off*off > 1e-8 {
			t.Fatalf("%+v add up to %g s; the total is %v, known: %t", spans, sum, total, known)
		}
	})
}
