//go:build e2e

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// The watchdog's power-off is a termination to the cloud. The power-off itself is in TestVM.
func TestNodesThatEndedInAnOutageReturnWithTheController(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "idle_timeout": "never", "pools": [{"name": "n", "instance_type": "c7a.large", "static_nodes": 1, "max_nodes": 2}]}`)
	j := c.sbatch(held("j"), "-wp-n-2")
	c.awaitBegun("j")
	old := map[string]lifecycle.InstanceID{
		"p-n-1": c.awaitState("p-n-1", lifecycle.Idle).InstanceID, "p-n-2": c.awaitState("p-n-2", lifecycle.Busy).InstanceID,
	}
	c.stopController()
	for node := range old {
		c.fault("terminate", node)
	}
	c.run("nodewake", "local", "restart-slurmctld")

	c.awaitRerun(j, "p-n-2", old["p-n-2"])
	c.await("the static node to be up on a new instance", func() bool {
		n := c.node("p-n-1")
		return n.State == lifecycle.Idle && n.InstanceID != old["p-n-1"]
	})
}

func (c *cluster) stopController() {
	must(c.t, syscall.Kill(c.pid("slurmctld"), syscall.SIGTERM))
	c.await("slurmctld to stop", func() bool {
		said, _, _ := c.try("scontrol", "ping")
		return strings.Contains(said, "DOWN")
	})
}

// awaitRerun waits for a job to be requeued, and to wake its node on another instance.
func (c *cluster) awaitRerun(j job, node string, old lifecycle.InstanceID) {
	c.await("the job to be requeued", func() bool { return c.outcome(j).restarts == "1" })
	c.await("the node's next instance", func() bool {
		id := c.node(node).InstanceID
		return id != "" && id != old
	})
}
