//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// Slurm accepts a boot that began later than the global SuspendTimeout after the release.
func TestALateBootGetsNoJobUnderAShortSuspendTimeout(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	script := c.write("setup.sh", fmt.Sprintf("#!/bin/sh\ncd %s\necho yes >reached\nuntil [ -e go ]; do sleep 0.1; done\n", c.work))
	c.up(fmt.Sprintf(`{"partition": "p", "setup_script": %q, "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 1}]}`, script))
	c.editSlurmConf("SlurmctldParameters=", "SlurmctldParameters=idle_on_node_suspend,")
	c.editSlurmConf("SuspendTimeout=3600", "SuspendTimeout=1")
	c.awaitSetting("suspend_timeout=1s")
	c.run("scontrol", "update", "NodeName=p-n-1", "State=POWER_UP")
	c.await("the instance to have its name", func() bool { return c.read("reached") != "" })
	late := c.instances()[0].ID

	c.fault("drop-events", "--source", "slurm")
	c.run("scontrol", "update", "NodeName=p-n-1", "State=POWER_DOWN_FORCE")
	c.await("the fence", func() bool { return strings.Contains(c.slurmState("p-n-1"), "POWERING_DOWN") })
	j := c.sbatch("true", "--no-requeue")
	c.keepsRunning(3*time.Second, late)
	c.write("go", "")
	c.await("Slurm to take the node back", func() bool { return !strings.Contains(c.slurmState("p-n-1"), "POWERING_DOWN") })
	c.keepsRunning(3*time.Second, late)
	if o := c.outcome(j); o.state != "PENDING" {
		t.Fatalf("the job is %+v, on an instance that a late report of the fence would end", o)
	}

	c.fault("clear")
	c.wantCompleted(j)
	c.wantLaunched(2)
}
