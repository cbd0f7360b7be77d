//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (c *cluster) reserveBlock(startsIn, endsIn string) {
	c.t.Helper()
	c.run("nodewake", "local", "reserve", "cr-0b1", "c7a.large", "--block", "--count=2", "--starts-in="+startsIn, "--ends-in="+endsIn)
}

func (c *cluster) awaitNote(j job, text string) {
	c.t.Helper()
	c.await("job "+string(j)+" to be told: "+text, func() bool { return strings.Contains(c.field(j, "admin_comment"), text) })
}

// awaitGuard waits until the only reservations are the admin's, and ours on some nodes if any are given.
func (c *cluster) awaitGuard(nodes string) {
	c.t.Helper()
	c.await("our reservation to have the nodes "+nodes, func() bool {
		shown := c.run("scontrol", "--oneliner", "show", "reservations")
		ours := strings.Count(shown, "ReservationName="+slurm.GuardPrefix)
		if !strings.Contains(shown, "ReservationName=course") {
			c.t.Fatalf("the admin's reservation has gone:\n%s", shown)
		}
		return ours == min(len(nodes), 1) && strings.Contains(shown, " Nodes="+nodes)
	})
}

func TestACapacityBlockFromItsStartToItsEnd(t *testing.T) {
	const (
		block = `{"name": "n", "instance_type": "c7a.large", "purchase": "capacity-block", "capacity_reservation": "cr-0b1", "static_nodes": 1, `
		other = `{"name": "other", "instance_type": "c7a.large", "max_nodes": 1}`
	)
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [`+other+`]}`)
	c.run("scontrol", "create", "reservation", "ReservationName=course", "Nodes=p-other-1", "Users=root", "StartTime=now", "Duration=infinite", "Flags=MAINT")
	c.reserveBlock("1h", "3h")
	c.pushPools(other + ", " + block + `"max_nodes": 1}`)

	long, endless := c.sbatch(held("long"), "--time=150"), c.sbatch("true")
	short := c.sbatch("true", "--time=60")
	c.awaitNote(short, "pool p-n is closed: Capacity Block cr-0b1 starts at")
	if state := c.slurmState("p-n-1"); !strings.Contains(state, "CAPACITY BLOCK CR-0B1 STARTS AT") {
		t.Errorf("before its block, sinfo says of the node: %s", state)
	}
	c.awaitCause(short, events.WaitNoCapacity, "can't start on them before")
	c.wantLaunched(0)

	// A job of 150 minutes would end before the block, but not before EC2 terminates its instance.
	c.reserveBlock("0s", "3h")
	c.wantCompleted(short)
	c.wantOn(short, "c7a.large", lifecycle.CapacityBlock)
	c.awaitNote(long, "takes only jobs whose --time ends by")

	// The restart for a new node lets no long job in, and neither does a new agent.
	c.restartAgent()
	c.pushPools(other + ", " + block + `"max_nodes": 2}`)
	c.awaitGuard("p-n-[1-2]")
	c.wantCompleted(c.sbatch("true", "--time=1"))
	if o := c.outcome(long); o != (outcome{"PENDING", "0", ""}) {
		t.Fatalf("the job that is too long is %+v", o)
	}

	c.reserveBlock("0s", "27h")
	c.awaitBegun("long")
	c.await("the running job's note to go", func() bool { return !strings.Contains(c.field(long, "admin_comment"), "nodewake") })

	c.reserveBlock("-24h", "32m30s")
	c.await("the job to be requeued", func() bool { return c.outcome(long) == outcome{"PENDING", "1", ""} })
	c.await("the instances to go", func() bool { return len(c.instances()) == 0 })
	c.awaitNote(endless, "is closed: Capacity Block cr-0b1 ends at")
	woken := map[lifecycle.NodeName]bool{}
	for _, start := range c.starts() {
		if start.Outcome == lifecycle.Failed || woken[start.Node] {
			t.Errorf("this start failed, or is its node's second: %+v", start)
		}
		woken[start.Node] = true
	}

	c.run("scancel", string(long), string(endless))
	c.pushPools(other)
	c.awaitSettled()
	c.awaitGuard("")
}
