//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// BenchmarkArray has 100 real slurmd nodes wake, run a 1,000-task array and leave.
func BenchmarkArray(b *testing.B) {
	const nodes, tasks = 100, 1000
	c := newCluster(b).up(`{"partition": "p", "default": true, "idle_timeout": "20s", "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 100}]}`,
		"--boot-time", benchBootTime.String())
	began := time.Now()
	c.sbatch("echo $SLURM_ARRAY_TASK_ID >>ran; sleep 5", fmt.Sprint("--array=1-", tasks), "--output=/dev/null")
	for done := 0; done < tasks; {
		c.await("another task", func() bool { return strings.Count(c.read("ran"), "\n") > done })
		done = strings.Count(c.read("ran"), "\n")
	}
	c.await("the queue to empty", func() bool { return c.run("squeue", "-h") == "" })
	b.ReportMetric(time.Since(began).Seconds(), "s/array")
	c.awaitQuiet()
	c.wantLaunched(nodes)
	ran := strings.Fields(c.read("ran"))
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(ran)))); len(ran) != tasks || distinct != tasks {
		b.Errorf("%d runs of %d tasks, want each of %d once", len(ran), distinct, tasks)
	}
	var overheads []float64
	for _, s := range c.starts() {
		if !s.JobStartedAt.IsZero() {
			overheads = append(overheads, (s.JobStartedAt.Sub(began) - benchBootTime).Seconds())
		}
	}
	b.ReportMetric(median(overheads), "overhead-median-s")
	b.ReportMetric(slices.Max(overheads), "overhead-worst-s")
}

// BenchmarkFallback measures what a fall from spot to on-demand adds to a wake.
func BenchmarkFallback(b *testing.B) {
	c := newCluster(b).up(`{"partition": "p", "default": true, "purchase": "spot-then-on-demand", "pools": [{"name": "n", "instance_type": "c7a.large"}]}`,
		"--cool-down", "1s")
	c.fault("no-capacity", "--market", "spot")
	var added []float64
	for i := 1; i <= 10; i++ {
		c.awaitNoCoolDown()
		l := c.wantOn(c.sbatch("true", fmt.Sprint("-wp-n-", i)), "c7a.large", lifecycle.OnDemand)
		if len(l.Attempts) != 2 {
			b.Fatalf("the attempts were %+v, want spot and then on-demand", l.Attempts)
		}
		added = append(added, l.Attempts[1].RequestedAt.Sub(l.Attempts[0].RequestedAt).Seconds())
	}
	b.ReportMetric(median(added), "added-median-s")
	b.ReportMetric(slices.Max(added), "added-worst-s")
}

// BenchmarkAgent measures the agent beside 1,000 and 10,000 busy nodes. One
// machine can't run that many slurmds, so a script lists them in scontrol's place.
func BenchmarkAgent(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		c := newCluster(b)
		scontrol, err := exec.LookPath("scontrol")
		must(b, err)
		c.write("bin/scontrol", fmt.Sprintf("#!/bin/sh\nif [ \"$3\" = nodes ] && [ -e %[1]s/nodes ]; then exec cat %[1]s/nodes; fi\nexec %s \"$@\"\n", c.work, scontrol))
		c.env[0] = "PATH=" + c.work + "/bin:" + os.Getenv("PATH")
		c.up(fmt.Sprintf(`{"partition": "p", "default": true, "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": %d}]}`, count))
		c.sbatch(held("first"), "-wp-n-1")
		c.awaitBegun("first")
		c.fault("drop-events") // The functions would take the machine's cores.
		one := c.run("env", "SLURM_TIME_FORMAT=%s", "scontrol", "show", "node", "p-n-1") + "\n\n"
		var listing strings.Builder
		for i := 1; i <= count; i++ {
			listing.WriteString(strings.ReplaceAll(one, "p-n-1", fmt.Sprint("p-n-", i)))
		}
		must(b, os.Rename(c.write("nodes.new", listing.String()), filepath.Join(c.work, "nodes")))
		c.await("the agent to see them", func() bool { return strings.Contains(c.read("c/log/agent.log"), fmt.Sprint("node=p-n-", count, " ")) })

		const window = time.Minute
		agent := c.pid("agent")
		before, _ := cpuSeconds(b, agent)
		<-time.After(window)
		after, _ := cpuSeconds(b, agent)
		b.ReportMetric(100*(after-before)/window.Seconds(), fmt.Sprint("cpu-percent-at-", count))
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent))
		must(b, err)
		kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
		must(b, err)
		b.ReportMetric(kib/1024, fmt.Sprint("peak-MB-at-", count))
		c.run("nodewake", "local", "down")
	}
}

// cpuSeconds is a process's own user and system time, and that of the commands which it has run. Linux counts them in hundredths.
func cpuSeconds(b *testing.B, pid int) (own, commands float64) {
	b.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(b, err)
	var times [4]float64
	for i, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
		times[i], err = strconv.ParseFloat(field, 64)
		must(b, err)
	}
	return (times[0] + times[1]) / 100, (times[2] + times[3]) / 100
}
