package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestABrokenSetupClosesItsPoolAndThenTriesOneNode(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	script := c.write("setup.sh", fmt.Sprintf("#!/bin/sh\n[ -e %s/mended ] && exit\necho 'mount: no such server'; exit 3\n", c.work))
	c.up(fmt.Sprintf(`{"partition": "p", "exclusive": true, "setup_script": %q,
		"pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 3}]}`, script), "--cool-down", "4s")
	c.run("scontrol", "update", "NodeName=p-n-[1-3]", "State=POWER_UP")
	closed := func() int { return strings.Count(c.run("sinfo", "-hN", "-o%200E"), "boots keep failing") }
	c.await("the breaker to close the pool", func() bool { return closed() == 3 && len(c.instances()) == 0 })
	if log := c.run("nodewake", "status", "p-n-1"); !strings.Contains(log, "mount: no such server") {
		t.Errorf("the boot's log went with its instance; status shows:\n%s", log)
	}

	jobs := []job{c.sbatch("true"), c.sbatch("true"), c.sbatch("true")}
	c.wantLaunched(3)
	c.await("a trial", func() bool { return len(c.instanceLogs()) > 3 })
	c.await("the pool to close again", func() bool { return closed() == 3 && len(c.instances()) == 0 })
	c.wantLaunched(4)

	c.write("mended", "")
	for _, j := range jobs {
		if o := c.awaitEnd(j); o.state != "COMPLETED" {
			t.Errorf("job %s ended as %+v", j, o)
		}
	}
	c.await("the pool to open", func() bool { return closed() == 0 })
}

func TestSlurmctldAwayForLongerThanTheIdleTimeoutHarmsNoJob(t *testing.T) {
	c := startCluster(t, fourCores)
	j := c.sbatch(held("j"))
	c.awaitBegun("j")
	busy := c.awaitState("p-n-1", lifecycle.Busy).InstanceID

	must(t, syscall.Kill(c.pid("slurmctld"), syscall.SIGTERM))
	c.await("the agent to miss slurmctld", func() bool { return strings.Contains(c.read("c/log/agent.log"), "Unable to contact") })
	c.keepsRunning(10*time.Second, busy)
	c.run("nodewake", "local", "restart-slurmctld")

	c.wantCompleted(c.sbatch("true", "-wp-n-1"))
	c.let("j", j)
	c.awaitQuiet()
	c.wantLaunched(1)
}
