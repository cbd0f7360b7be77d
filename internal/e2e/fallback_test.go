//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// startOf is the lifecycle of the wake in which a job started.
func (c *cluster) startOf(j job) (found lifecycle.Lifecycle) {
	c.t.Helper()
	c.await("the start of job "+string(j), func() bool {
		for _, s := range c.starts() {
			if s.Job == lifecycle.JobID(j) && s.Outcome == lifecycle.Started {
				found = *s.Lifecycle
			}
		}
		return found.Wake != ""
	})
	return found
}

func (c *cluster) wantOn(j job, instanceType string, market lifecycle.Market) lifecycle.Lifecycle {
	c.t.Helper()
	c.wantCompleted(j)
	l := c.startOf(j)
	if l.InstanceType != instanceType || l.Market != market {
		c.t.Errorf("job %s ran on %s %s, want %s %s; its attempts were %+v", j, l.InstanceType, l.Market, instanceType, market, l.Attempts)
	}
	return l
}

func (c *cluster) attempts(node string) (count int) {
	for _, s := range c.starts() {
		if string(s.Node) == node {
			count += len(s.Attempts)
		}
	}
	return count
}

func (c *cluster) awaitReason(text string) {
	c.t.Helper()
	c.await("sinfo -R to give "+text, func() bool { return strings.Contains(c.run("sinfo", "-R", "-h", "-o%E"), text) })
}

func (c *cluster) awaitNoCoolDown() {
	c.t.Helper()
	c.await("the cool-downs to end", func() bool { return len(readJSON[status.Status](c, "status").Partitions[0].CoolDowns) == 0 })
}

func TestEachPoolBuysInItsOwnMarketAndFallsBack(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "exclusive": true, "pools": [
		{"instance_type": "r7a.medium", "purchase": "spot"}, "r7a.12xlarge",
		{"name": "either", "instance_type": "m7a.large", "alternatives": ["r7a.large"], "purchase": "spot-then-on-demand"}]}`, "--cool-down", "15s")
	// Every job keeps its node, so that the next one has to wake another.
	jobs := 0
	wantOn := func(constraint, instanceType string, market lifecycle.Market, meanwhile func(node string)) lifecycle.Lifecycle {
		t.Helper()
		jobs++
		flags := []string{"-pp", "-C" + constraint}
		node := fmt.Sprint("p-either-", jobs)
		if constraint == "either" {
			flags = append(flags, "-w"+node)
		}
		j := c.sbatch("true", flags...)
		if meanwhile != nil {
			meanwhile(node)
		}
		return c.wantOn(j, instanceType, market)
	}
	wantOn("r7a.medium", "r7a.medium", lifecycle.Spot, nil)
	wantOn("on-demand", "r7a.12xlarge", lifecycle.OnDemand, nil)

	c.fault("throttle", "--market", "spot")
	wantOn("either", "m7a.large", lifecycle.Spot, func(node string) {
		c.await("a second throttled launch", func() bool { return c.attempts(node) > 1 })
		c.fault("clear")
	})

	c.fault("no-capacity", "--type", "m7a.large", "--market", "spot")
	wantOn("either", "r7a.large", lifecycle.Spot, nil)
	c.fault("no-capacity", "--market", "spot")
	wantOn("either", "m7a.large", lifecycle.OnDemand, nil)

	c.fault("clear")
	c.awaitNoCoolDown()
	if l := wantOn("either", "m7a.large", lifecycle.Spot, nil); len(l.Attempts) != 1 {
		t.Errorf("after the cool-down the wake took the attempts %+v, want one", l.Attempts)
	}
}

func TestAPoolWithNoCapacityClosesAndReturns(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "exclusive": true, "pools": [
		{"name": "spot", "instance_type": "c7a.large", "purchase": "spot"}, {"name": "other", "instance_type": "c7a.xlarge"}]}`, "--cool-down", "20s")
	c.fault("no-capacity", "--market", "spot")
	free, bound := c.sbatch("true"), c.sbatch("true", "-Cspot")
	c.awaitReason("nodewake: InsufficientInstanceCapacity for c7a.large spot")
	if o := c.awaitEnd(free); o.state != "COMPLETED" || o.nodes != "p-other-1" {
		t.Errorf("the job that could move ended as %+v, want it completed on the other pool", o)
	}
	c.wantLaunched(1)

	c.fault("clear")
	if o := c.awaitEnd(bound); o.state != "COMPLETED" || c.startOf(bound).Market != lifecycle.Spot {
		t.Errorf("the job that needs the pool ended as %+v, want it completed on spot", o)
	}
	c.await("every node to return", func() bool { return c.run("sinfo", "-R", "-h") == "" })

	c.fault("no-capacity")
	interactive := c.command(t.Context(), "srun", "-wp-spot-9", "true")
	must(t, interactive.Start())
	c.await("a second try for srun, which can't be requeued", func() bool { return c.attempts("p-spot-9") > 1 })
	c.fault("clear")
	must(t, interactive.Wait())
}

func TestAMultiNodeJobHoldsAllOrNone(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": ["c7a.large"]}`, "--cool-down", "10s")
	c.fault("no-capacity", "--leave", "3")
	j := c.sbatch("srun true", "-N4")
	c.awaitNodeReason("p-c7a-large-1", "waiting for capacity")
	c.wantLaunched(0)
	c.fault("clear")
	c.wantCompleted(j)
	c.wantLaunched(4)
}
