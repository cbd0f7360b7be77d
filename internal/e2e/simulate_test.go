//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// The timeout is long enough for every instance to outlive EC2's minimum
// charge, which would otherwise make any two results agree.
const replayed = `{"partition": "p", "idle_timeout": "50s", "pools": [
	{"name": "small", "instance_type": "c7a.xlarge", "max_nodes": 4}, {"name": "big", "instance_type": "c7a.4xlarge", "max_nodes": 2}]}`

func TestReplayAgreesWithARealRun(t *testing.T) {
	c := startCluster(t, replayed, "--boot-time=4s")
	var jobs []job
	submit := func(count, cpus int, pool string) {
		for i := range count {
			// Each job writes its own line of the history, since a local cluster has no accounting.
			script := fmt.Sprintf(`began=$(date +%%s.%%N); sleep %d; echo "$SLURM_JOB_ID|%.3f|$began|$(date +%%s.%%N)|%d|%s" >> %s/ran`,
				8+i%5, float64(time.Now().UnixMilli())/1000, cpus, pool, c.work)
			jobs = append(jobs, c.sbatch(script, fmt.Sprint("-c", cpus), "-C", pool))
		}
	}
	drain := func() {
		c.await("the jobs to end", func() bool { return strings.Count(c.read("ran"), "\n") == len(jobs) })
	}

	// More jobs than a pool holds, then some for nodes that are idle, and after a release some that wake nodes again.
	submit(4, 8, "big")
	submit(32, 1, "small")
	drain()
	submit(12, 1, "small")
	c.awaitState("p-big-1", lifecycle.Off)
	c.awaitState("p-big-2", lifecycle.Off)
	submit(4, 8, "big")
	drain()
	c.awaitQuiet()

	spent := readJSON[cost.Report](c, "cost")
	history := c.write("jobs.txt", "JobID|Submit|Start|End|NCPUS|Constraints\n"+c.read("ran"))
	replay := readJSON[simulate.Result](c, "simulate", "--policy", "policy.json", "--jobs", history, "--from-cluster")
	t.Logf("%d jobs: real %.0f node seconds and %d wakes; simulated %.0f and %d", len(jobs), spent.NodeHours*3600, spent.Wakes, replay.NodeHours*3600, replay.Wakes)
	if replay.Jobs != len(jobs) || math.Abs(replay.NodeHours/spent.NodeHours-1) > 0.05 || math.Abs(float64(replay.Wakes)/float64(spent.Wakes)-1) > 0.05 {
		t.Errorf("they differ by more than 5%%; the history is\n%s", c.read("jobs.txt"))
	}
	if c.wantLaunched(spent.Wakes); spent.Idle.Hours*3600 < 49*float64(spent.Wakes) || spent.Busy.Hours == 0 || spent.Booting.Hours == 0 || spent.Running != 0 {
		t.Errorf("cost gave %+v; want each wake booting, busy, and idle for the timeout", spent)
	}
}
