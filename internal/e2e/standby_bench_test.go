//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const slowBoot = "20s"

// stamped is a script that notes when it begins and ends.
func stamped(name, script string) string {
	return fmt.Sprintf("date +%%s.%%N >%s.began; %s; date +%%s.%%N >%[1]s.ended", name, script)
}

// stampOf waits for one of a stamped script's times.
func (c *cluster) stampOf(file string) time.Time {
	c.t.Helper()
	c.await(file, func() bool { return strings.HasSuffix(c.read(file), "\n") })
	seconds, err := strconv.ParseFloat(strings.TrimSpace(c.read(file)), 64)
	must(c.t, err)
	return time.UnixMicro(int64(seconds * 1e6))
}

func reportWorst(b *testing.B, unit string, seconds []float64, limit float64) {
	b.Helper()
	b.ReportMetric(slices.Max(seconds), unit)
	b.ReportMetric(0, "ns/op")
	if slices.Max(seconds) > limit {
		b.Errorf("%s: %.2f, want each %g at most", unit, seconds, limit)
	}
}

// BenchmarkKnownNeeds measures how late a job starts after its --begin time, its reservation's start and a
// schedule's window. The first job's pool has never woken. Sweeps and snapshots are a minute apart.
func BenchmarkKnownNeeds(b *testing.B) {
	window := time.Now().Add(4 * time.Minute).Truncate(time.Minute).UTC()
	c := newCluster(b).up(fmt.Sprintf(`{"partition": "p", "default": true, "idle_timeout": "5s", "pools": [
		{"name": "n", "instance_type": "c7a.large"}, {"name": "booked", "instance_type": "m7a.large"},
		{"name": "day", "instance_type": "r7a.large", "schedules": [{"from": %q, "to": %q, "static_nodes": 1}]}]}`,
		window.Format("15:04"), window.Add(time.Hour).Format("15:04")), "--boot-time", slowBoot, "--sweep-every", "1m")
	const layout = "2006-01-02T15:04:05"
	var late []float64
	for i := range 3 {
		name, at := fmt.Sprint("begin", i), time.Now().Add(50*time.Second).Truncate(time.Second)
		c.sbatch(stamped(name, "true"), "-Cn", "--begin="+at.Format(layout))
		late = append(late, c.stampOf(name+".began").Sub(at).Seconds())
	}
	reportWorst(b, "worst-after-begin-s", late, 5)

	at := time.Now().Add(50 * time.Second).Truncate(time.Second)
	c.run("scontrol", "create", "reservation", "Reservation=class", "Nodes=p-booked-[1-2]", "Users=root", "StartTime="+at.Format(layout), "Duration=10")
	c.sbatch(stamped("booked", "true"), "--reservation=class", "-N2", "--time=1")
	reportWorst(b, "after-reservation-s", []float64{c.stampOf("booked.began").Sub(at).Seconds()}, 5)

	c.awaitState("p-day-1", lifecycle.Idle)
	for _, s := range c.starts() {
		if s.Node == "p-day-1" {
			reportWorst(b, "up-after-window-s", []float64{s.RegisteredAt.Sub(window).Seconds()}, 0)
		}
	}
}

// BenchmarkPipeline runs ten stages twice, each in another pool than the last and after its success. It
// compares the second run's waits between stages, and its instances' time, with those of the released programs.
func BenchmarkPipeline(b *testing.B) {
	const policy = `{"partition": "p", "default": true, "idle_timeout": "20s", %s "pools": [
		{"name": "s0", "instance_type": "c7a.large"}, {"name": "s1", "instance_type": "m7a.large"}, {"name": "s2", "instance_type": "r7a.large"},
		{"name": "s3", "instance_type": "c6a.large"}, {"name": "s4", "instance_type": "m6a.large"}]}`
	bin := b.TempDir()
	must(b, exec.Command("cp", build(b, checkout, "scripts/build-released.sh"), filepath.Join(bin, "nodewake")).Run())
	released, off := newCluster(b), newCluster(b).up(fmt.Sprintf(policy, `"wake_ahead": "off",`), "--boot-time", slowBoot)
	released.upFrom(bin, fmt.Sprintf(policy, ""), "--boot-time", slowBoot)
	predicted := newCluster(b).up(fmt.Sprintf(policy, `"wake_ahead": "predicted",`), "--boot-time", slowBoot)

	var runs [3]pipelineRun
	var running sync.WaitGroup
	for i, c := range []*cluster{released, off, predicted} {
		running.Go(func() {
			c.runPipeline("first")
			runs[i] = c.runPipeline("second")
		})
	}
	running.Wait()
	for i, name := range []string{"released", "off", "predicted"} {
		b.ReportMetric(median(runs[i].waits), name+"-median-wait-s")
		b.ReportMetric(slices.Max(runs[i].waits), name+"-worst-wait-s")
		b.ReportMetric(runs[i].nodeSeconds, name+"-node-s")
	}
	reportWorst(b, "predicted-worst-wait-s", runs[2].waits, 5)
	reportWorst(b, "node-time-ratio", []float64{runs[2].nodeSeconds / runs[0].nodeSeconds, runs[2].nodeSeconds / runs[1].nodeSeconds}, 1.15)
}

type pipelineRun struct {
	waits       []float64
	nodeSeconds float64
}

// runPipeline has stages that are shorter and longer than a boot, and returns once every instance has gone.
func (c *cluster) runPipeline(name string) (run pipelineRun) {
	began, after := time.Now(), []string{}
	stages := []string{"fetch", "trim", "align", "sort", "dedup", "recal", "call", "filter", "annotate", "report"}
	for i, stage := range stages {
		script := stamped(name+"-"+stage, fmt.Sprint("sleep ", []int{30, 10, 25}[i%3]))
		j := c.sbatch(script, append(after, "-J"+stage, fmt.Sprint("-Cs", i%5), "--time=30")...)
		after = []string{"--dependency=afterok:" + string(j)}
	}
	for i, stage := range stages[1:] {
		ended := c.stampOf(name + "-" + stages[i] + ".ended")
		run.waits = append(run.waits, c.stampOf(name+"-"+stage+".began").Sub(ended).Seconds())
	}
	c.stampOf(name + "-" + stages[len(stages)-1] + ".ended")
	c.awaitQuiet()
	for _, s := range c.starts() {
		if s.ResumedAt.After(began) {
			run.nodeSeconds += s.TerminatedAt.Sub(s.LaunchedAt).Seconds()
		}
	}
	return run
}

// BenchmarkSpareNodes measures the wait of jobs that come in bursts no larger than the spare nodes, and
// then how long after its idle timeout each surplus instance is terminated. Sweeps are a minute apart.
func BenchmarkSpareNodes(b *testing.B) {
	const spare, bursts, idleTimeout = 3, 3, 15 * time.Second
	c := newCluster(b).up(fmt.Sprintf(`{"partition": "p", "default": true, "exclusive": true, "purchase": "spot", "idle_timeout": "%s", "spare_nodes": %d,
		"pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 20}]}`, idleTimeout, spare), "--boot-time", slowBoot, "--sweep-every", "1m")
	var waits, late []float64
	for burst := range bursts {
		c.awaitSpares(spare, burst*spare)
		for i := range spare {
			name, submitted := fmt.Sprint("job", burst*spare+i), time.Now()
			c.sbatch(stamped(name, held(name)))
			waits = append(waits, c.stampOf(name+".began").Sub(submitted).Seconds())
		}
	}
	reportWorst(b, "worst-wait-s", waits, 2)

	c.awaitSpares(spare, bursts*spare)
	for i := range bursts * spare { // The deadlines are spread over a whole minute between sweeps.
		c.write(fmt.Sprint("job", i, ".go"), "")
		<-time.After(time.Minute / (bursts * spare))
	}
	c.awaitSpares(spare, 0)
	for _, s := range c.starts() {
		if !s.TerminatedAt.IsZero() {
			late = append(late, (s.TerminatedAt.Sub(s.IdleAt) - idleTimeout).Seconds())
		}
	}
	b.ReportMetric(median(late), "median-release-after-timeout-s")
	reportWorst(b, "worst-release-after-timeout-s", late, 10)
}
