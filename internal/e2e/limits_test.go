//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestABudgetHoldsUnderABurstOfJobs(t *testing.T) {
	// The pools cost 0.103 and 0.116 USD an hour, so any three nodes fit and no four do.
	c := startCluster(t, `{"partition": "p", "default": true, "exclusive": true, "max_hourly_usd": 0.36, "pools": [
		{"instance_type": "c7a.large", "purchase": "spot-then-on-demand"}, "m7a.large"]}`)
	c.fault("no-capacity", "--market", "spot")
	c.awaitReason("max_hourly_usd")
	var jobs []job
	for i := range 8 {
		jobs = append(jobs, c.sbatch(held(fmt.Sprint("j", i))))
	}
	c.await("three jobs to run, and the rest to wait in the queue", func() bool {
		states := c.run("squeue", "-h", "-o%T")
		return strings.Count(states, "RUNNING") == 3 && strings.Count(states, "PENDING") == 5
	})
	for i := range jobs {
		c.write(fmt.Sprint("j", i, ".go"), "")
	}
	for i, j := range jobs {
		if o, trace := c.awaitEnd(j), c.read(fmt.Sprint("j", i, ".trace")); o.state != "COMPLETED" || trace != "began\nended\n" {
			t.Errorf("job %s ended as %+v with the trace %q, want one whole run", j, o, trace)
		}
	}
	c.wantLaunched(3)
}

func TestAPauseOutlastsResumeTimeoutAndFailsNoJob(t *testing.T) {
	const resumeTimeout = 20 * time.Second
	c := startCluster(t, `{"partition": "p", "default": true, "exclusive": true, "idle_timeout": "0s", "pools": [{"name": "n", "instance_type": "c7a.large"}]}`)
	running := c.sbatch(held("running"))
	c.awaitBegun("running")
	c.run("scontrol", "update", "NodeName=p-n-9", "State=DRAIN", "Reason=mine")
	// No policy gives a ResumeTimeout under three minutes.
	c.write("c/etc/nodewake.conf", regexp.MustCompile(`ResumeTimeout=\d+`).ReplaceAllString(
		c.read("c/etc/nodewake.conf"), fmt.Sprint("ResumeTimeout=", resumeTimeout.Seconds())))
	c.run("nodewake", "local", "restart-slurmctld")

	c.run("nodewake", "pause")
	c.let("running", running)
	c.await("the release, which a pause doesn't stop", func() bool { return len(c.instances()) == 0 })
	began, waiting := time.Now(), c.sbatch("true", "--no-requeue")
	interactive := c.command(t.Context(), "srun", "true")
	must(t, interactive.Start())
	c.await("ResumeTimeout to pass", func() bool {
		if o := c.outcome(waiting); o.state != "PENDING" {
			t.Fatalf("during the pause the job is %s", o.state)
		}
		return time.Since(began) > resumeTimeout*3/2
	})
	if n := c.node("p-n-1"); n.State != lifecycle.Closed || !strings.Contains(n.Reason, "paused") {
		t.Errorf("status shows %+v, want it closed by the pause", n)
	}
	c.wantLaunched(1)

	c.run("nodewake", "unpause")
	c.wantCompleted(waiting)
	must(t, interactive.Wait())
	if state := c.slurmState("p-n-9"); !strings.Contains(state, "DRAIN") || !strings.Contains(state, "MINE") {
		t.Errorf("the admin's drained node is %s", state)
	}

	// Slurm itself overlooks a sleeping node that was resumed before a restart.
	c.run("scontrol", "update", "NodeName=p-n-9", "State=RESUME")
	c.run("nodewake", "policy", "push", c.write("more.json", `{"partition": "more", "pools": ["c7a.large"]}`))
	c.wantCompleted(c.sbatch("true", "-wp-n-[8-9]"))
}
