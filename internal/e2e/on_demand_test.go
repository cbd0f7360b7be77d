//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// runsOn waits for a run of a job, and returns the nodes of each of its components.
func (c *cluster) runsOn(j job, restarts string, components int) (nodes []string) {
	c.t.Helper()
	c.await("run "+restarts+" of job "+string(j), func() bool {
		nodes = nil
		for line := range strings.Lines(c.run("squeue", "--noheader", "--jobs", string(j), "--Format=State:|,RestartCnt:|,NodeList:|")) {
			if f := strings.Split(line, "|"); f[0] == "RUNNING" && f[1] == restarts {
				nodes = append(nodes, f[2])
			}
		}
		return len(nodes) == components
	})
	return nodes
}

func (c *cluster) wantMarket(want lifecycle.Market, nodes ...string) {
	c.t.Helper()
	for _, name := range nodes {
		if n := c.awaitState(name, lifecycle.Busy); n.Market != want {
			c.t.Fatalf("%s is %s, want %s", name, n.Market, want)
		}
	}
}

func TestAJobThatKeepsBeingReclaimedRunsOnDemand(t *testing.T) {
	t.Run("beside an idle spot node", func(t *testing.T) {
		c := startCluster(t, `{"partition": "p", "default": true, "pools": [
			{"name": "n", "instance_type": "c7a.large", "purchase": "spot-then-on-demand", "max_nodes": 5, "idle_timeout": "1h"}]}`)
		c.wantCompleted(c.sbatch("true", "-wp-n-[1-3]"))
		j := c.sbatch(held("j"), "--exclude=p-n-4")
		c.fault("interrupt", c.runsOn(j, "0", 1)[0])
		second := c.runsOn(j, "1", 1)
		c.wantMarket(lifecycle.Spot, second...)

		c.restartAgent()
		c.fault("interrupt", second[0])
		third := c.runsOn(j, "2", 1)
		c.wantMarket(lifecycle.OnDemand, third...)
		idle := c.run("sinfo", "--noheader", "--Node", "--Format=NodeList:|,StateComplete:|")
		excluded := strings.Fields(c.run("scontrol", "show", "hostnames", c.run("squeue", "--noheader", "--jobs", string(j), "--format=%x")))
		stoodBy := func(name string) bool {
			return strings.Contains(idle, name+"|idle+cloud|") && c.node(name).Market == lifecycle.Spot
		}
		if !slices.Contains(excluded, "p-n-4") || !slices.ContainsFunc(excluded, stoodBy) {
			t.Errorf("the job excludes %v, want its own p-n-4 and an idle spot node of:\n%s", excluded, idle)
		}

		c.write("j.go", "")
		if o := c.awaitEnd(j); o.state != "COMPLETED" {
			t.Errorf("the job ended as %+v", o)
		}
	})

	t.Run("a heterogeneous job in a full pool", func(t *testing.T) {
		c := startCluster(t, `{"partition": "p", "default": true, "pools": [
			{"name": "n", "instance_type": "c7a.large", "purchase": "spot-then-on-demand", "on_demand_after": 1, "max_nodes": 2, "idle_timeout": "1h"}]}`)
		c.backfillOften()
		j := job(c.run("sbatch", "--parsable", "-N1", ":", "-N1", "--wrap", held("j")))
		first := c.runsOn(j, "0", 2)
		c.wantMarket(lifecycle.Spot, first...)
		c.fault("interrupt", first[0])
		c.wantMarket(lifecycle.OnDemand, c.runsOn(j, "1", 2)...)
		c.wantLaunched(4)
	})
}
