//go:build e2e

package e2e

import (
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestARebalanceNoticeClosesANodeAndSpotFallsBackInThreeCalls(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "purchase": "spot-then-on-demand", "allocation": "price-capacity-optimized", "pools": [
		{"name": "n", "instance_type": "c7a.large", "alternatives": ["c6a.large", "c6i.large", "c7i.large", "m6a.large", "m6i.large",
			"m7a.large", "m7i.large", "r6a.large", "r6i.large", "r7a.large"]}]}`)
	c.run("nodewake", "local", "delay", "setup", "3s")
	first := c.sbatch(held("first"))
	c.await("the first node's instance", func() bool { return c.node("p-n-1").InstanceID != "" })
	c.fault("rebalance", "p-n-1")
	c.run("nodewake", "local", "delay", "clear")
	c.awaitDrain("p-n-1", true)
	c.awaitBegun("first")

	// The node has a CPU to spare. The calls are for the safer spot, the spot that had the notice, and on-demand.
	c.fault("no-capacity", "--market", "spot")
	if l := c.wantOn(c.sbatch("true"), "c6a.large", lifecycle.OnDemand); l.Node == "p-n-1" || len(l.Attempts) != 3 {
		t.Errorf("the next job ran on %s after the attempts %+v, want another node and three", l.Node, l.Attempts)
	}
	if o := c.let("first", first); o.restarts != "0" {
		t.Errorf("the job on the closed node ended as %+v, want no restart", o)
	}
	id := c.startOf(first).InstanceID
	c.await("the closed node's instance to end", func() bool { return !c.running(id) })
}
