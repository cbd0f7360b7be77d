//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkManyWaitingJobs has 2,000 jobs wait for booting nodes, four times as many as
// prologs may wait. The nodes come up one by one, so that the launches don't swamp the machine.
func BenchmarkManyWaitingJobs(b *testing.B) {
	const jobs, perArray, nodes, waitingPrologs = 2000, 100, 11, 500
	c := newCluster(b)
	setup := c.write("setup.sh", fmt.Sprintf("#!/bin/sh\nuntil [ -e %s/$NODEWAKE_NODE.go ]; do sleep 0.5; done\n", c.work))
	c.up(fmt.Sprintf(`{"partition": "p", "idle_timeout": "never", "boot_timeout": "30m", "setup_script": %q,
		"pools": [{"name": "n", "instance_type": "c7a.48xlarge", "max_nodes": %d}]}`, setup, nodes), "--sweep-every", "1m")
	waiting := func() int {
		return len(strings.Fields(c.run("squeue", "--noheader", "--states=CONFIGURING", "--format=%A")))
	}
	for submitted := perArray; submitted <= jobs; submitted += perArray {
		c.sbatch("echo $SLURM_JOB_ID >>ran", fmt.Sprint("--array=1-", perArray), "--output=/dev/null")
		c.await(fmt.Sprint(submitted, " jobs to have nodes"), func() bool { return waiting() == submitted })
	}
	c.await("the prologs past the limit to leave", func() bool { return len(c.prologs()) == waitingPrologs })

	began := time.Now()
	for i := 1; i <= nodes; i++ {
		node := fmt.Sprint("p-n-", i)
		c.write(node+".go", "")
		on := func() int {
			return len(strings.Fields(c.run("squeue", "--noheader", "--nodelist", node, "--format=%A")))
		}
		for left := on(); left > 0; left = on() {
			c.await("another job of "+node+" to end", func() bool { return on() < left })
		}
		b.Logf("%s is done after %.0f s", node, time.Since(began).Seconds())
		if log := c.read("c/log/slurmctld.log"); strings.Contains(strings.ToLower(log), "requeu") {
			b.Fatalf("a job was requeued as %s came up", node)
		}
	}
	ran := strings.Fields(c.read("ran"))
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(ran)))); len(ran) != jobs || distinct != jobs {
		b.Errorf("%d runs of %d jobs, want each of %d once", len(ran), distinct, jobs)
	}
	c.wantLaunched(nodes)
	b.ReportMetric(time.Since(began).Seconds(), "s/all-jobs")
	b.ReportMetric(0, "ns/op")
}
