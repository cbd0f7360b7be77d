//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkManyWaitingJobs has 2,000 jobs wait for booting nodes, four times as many as prologs may wait.
// The nodes come up one in each of Slurm's ticks, so that the launches don't swamp the machine.
func BenchmarkManyWaitingJobs(b *testing.B) {
	const (
		jobs, perNode, nodes = 2000, 192, 11
		firstBoot, tick      = 90 * time.Second, 30 * time.Second
	)
	c := newCluster(b).up(fmt.Sprintf(`{"partition": "p", "idle_timeout": "never", "boot_timeout": "30m",
		"pools": [{"name": "n", "instance_type": "c7a.48xlarge", "max_nodes": %d}]}`, nodes), "--sweep-every", "1m")
	count := func(states string) int {
		return len(strings.Fields(c.run("squeue", "--noheader", "--array", "--states="+states, "--format=%i")))
	}
	began := time.Now()
	for i := range nodes {
		upAt := began.Add(firstBoot + time.Duration(i)*tick)
		c.run("nodewake", "local", "delay", "clear")
		c.run("nodewake", "local", "delay", "os", time.Until(upAt).Round(time.Second).String())
		submitted := min((i+1)*perNode, jobs)
		c.sbatch("echo $SLURM_JOB_ID/${SLURM_RESTART_COUNT:-0} >>ran", fmt.Sprint("--array=1-", submitted-i*perNode), "--output=/dev/null")
		c.await(fmt.Sprint(submitted, " jobs to wait for booting nodes"), func() bool {
			return len(c.instances()) == i+1 && count("CONFIGURING") == submitted
		})
	}

	ran := func() []string { return strings.Fields(c.read("ran")) }
	for done := 0; done < jobs; done = len(ran()) {
		c.await("another job to run", func() bool { return len(ran()) > done })
	}
	c.await("the queue to empty", func() bool { return count("PENDING,CONFIGURING,RUNNING,COMPLETING") == 0 })
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(ran())))); len(ran()) != jobs || distinct != jobs {
		b.Errorf("%d runs of %d jobs, want each of %d once", len(ran()), distinct, jobs)
	}
	if slices.ContainsFunc(ran(), func(run string) bool { return !strings.HasSuffix(run, "/0") }) {
		b.Error("a job was requeued")
	}
	c.wantLaunched(nodes)
	b.ReportMetric(time.Since(began).Seconds(), "s/all-jobs")
	b.ReportMetric(0, "ns/op")
}
