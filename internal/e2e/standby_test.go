//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// awaitStandby waits until a node is up for a reason that starts so.
func (c *cluster) awaitStandby(node, reason string) (n status.Node) {
	c.t.Helper()
	c.await(fmt.Sprintf("%s to be idle as %q", node, reason), func() bool {
		n = c.node(node)
		return n.State == lifecycle.Idle && strings.HasPrefix(n.Reason, reason)
	})
	return n
}

// awaitSpares waits until just so many nodes are spare and so many busy, and no other is awake.
func (c *cluster) awaitSpares(spare, busy int) {
	c.t.Helper()
	c.await(fmt.Sprint(spare, " spare and ", busy, " busy nodes"), func() bool {
		nodes := slices.DeleteFunc(readJSON[status.Status](c, "status").Nodes, func(n status.Node) bool { return n.State == lifecycle.Closed })
		others := slices.DeleteFunc(slices.Clone(nodes), func(n status.Node) bool { return n.State == lifecycle.Idle && n.Reason == "spare node" })
		return len(nodes) == spare+busy && len(others) == busy && !slices.ContainsFunc(others, func(n status.Node) bool { return n.State != lifecycle.Busy })
	})
}

// wantWokenFor checks the purposes of all wakes so far, by node.
func (c *cluster) wantWokenFor(want ...string) {
	c.t.Helper()
	var got []string
	for _, s := range c.starts() {
		got = append(got, fmt.Sprintf("%s %s unused=%t", s.Node, s.StandbyUse.WokenFor, s.StandbyUse.Unused))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.t.Errorf("the wakes were %q, want %q", got, want)
	}
}

func TestSpareNodesMoveWithDemand(t *testing.T) {
	policy := func(spare int) string {
		return fmt.Sprintf(`{"partition": "p", "default": true, "exclusive": true, "idle_timeout": "1s", "purchase": "spot", "spare_nodes": %d,
			"pools": [{"name": "n", "instance_type": "c7a.large"}]}`, spare)
	}
	c := startCluster(t, policy(2))
	c.awaitSpares(2, 0)
	first := c.sbatch(held("first"))
	c.awaitSpares(2, 1)
	if on := c.let("first", first).nodes; on == "p-n-3" {
		t.Errorf("the job ran on %s, which was no spare", on)
	}
	c.killAgent()
	c.awaitSpares(2, 0)
	c.wantLaunched(3)

	c.run("nodewake", "pause", "p")
	second := c.sbatch(held("second"))
	c.awaitSpares(1, 1)
	c.let("second", second)
	c.run("nodewake", "policy", "push", c.write("none.json", policy(0)))
	c.await("every instance to go", func() bool { return len(c.instances()) == 0 })
	c.wantLaunched(3)
}

func TestNodesAreUpAheadOfBeginTimesAndReservations(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "idle_timeout": "1s", "pools": [
		{"name": "n", "instance_type": "c7a.large"}, {"name": "large", "instance_type": "c7a.2xlarge"},
		{"name": "off", "instance_type": "m7a.xlarge", "wake_ahead": "off"}]}`)
	// No node has been timed yet, so all that follows is due at once.
	const soon = "now+100"
	c.run("scontrol", "create", "reservation", "Reservation=works", "Nodes=p-large-2", "Users=root", "Flags=MAINT", "StartTime="+soon, "Duration=10")
	c.run("scontrol", "create", "reservation", "Reservation=class", "Nodes=p-large-1,p-off-1", "Users=root", "StartTime="+soon, "Duration=10")
	c.sbatch("true", "--begin="+soon, "--hold")
	c.sbatch("true", "--begin="+soon, "--constraint=off")
	c.sbatch("true", "--begin=now+1hour")
	c.awaitStandby("p-large-1", "up ahead of reservation class")
	c.run("scontrol", "delete", "Reservation=class")

	// Three tasks at once, of one CPU each, take two nodes.
	begin := time.Now().Add(20 * time.Second)
	tasks := c.sbatch("true", "--array=1-9%3", "--exclude=p-n-1,p-large-1", "--begin="+begin.Format("2006-01-02T15:04:05"))
	c.wantCompleted(tasks + "_9")
	c.run("scancel", "--me")
	c.awaitQuiet()
	c.wantWokenFor("p-large-1 reservation unused=true", "p-n-2 begin-time unused=false", "p-n-3 begin-time unused=false")
}

func TestABeginTimeWakesTheNodesThatSlurmThenUses(t *testing.T) {
	c := startCluster(t, `[{"partition": "p", "default": true, "pools": [{"name": "mem", "instance_type": "c7a.large"},
		{"name": "range", "instance_type": "c7a.large"}, {"name": "tasks", "instance_type": "c7a.large"}, {"name": "two", "instance_type": "c7a.large"}]},
		{"partition": "down", "pools": [{"name": "two", "instance_type": "c7a.large"}]}]`)
	c.run("scontrol", "update", "PartitionName=down", "State=DOWN")
	begin := "--begin=" + time.Now().Add(25*time.Second).Format("2006-01-02T15:04:05")
	c.sbatch("true", begin, "-pdown")
	var jobs []job
	for _, flags := range []string{"-Cmem --mem=0", "-Cmem --mem=0", "-Crange -N1-2", "-Ctasks -n3", "-Ctwo -pp,down", "-Ctwo -pp,down"} {
		jobs = append(jobs, c.sbatch(held("all"), append(strings.Fields(flags), begin)...))
	}
	c.await("every job to begin", func() bool { return strings.Count(c.read("all.trace"), "began") == len(jobs) })
	released := time.Now().Add(-time.Second)
	c.write("all.go", "")
	for _, j := range jobs {
		c.wantCompleted(j)
	}
	c.await("the cloud to hear that the jobs have ended", func() bool {
		return !slices.ContainsFunc(c.starts(), func(s startup.Start) bool { return s.IdleAt.Before(released) })
	})
	var want []string
	for _, node := range []string{"mem-1", "mem-2", "range-1", "range-2", "tasks-1", "tasks-2", "two-1"} {
		want = append(want, "p-"+node+" begin-time unused=false")
	}
	c.wantWokenFor(want...)
}

func TestAWrongGuessIsMadeOnce(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "idle_timeout": "1s", "wake_ahead": "predicted", "pools": [
		{"name": "a", "instance_type": "c7a.large", "static_nodes": 1}, {"name": "b", "instance_type": "m7a.large"}]}`)
	c.changeSlurmConf("Licenses=sim:1")
	c.awaitUp(1)
	const earlierRun = "sleep 12"
	c.wantCompleted(c.sbatch(earlierRun, "-Jalign", "-Ca"))

	first := c.sbatch(held("first"), "-Jalign", "-Ca", "--licenses=sim")
	c.awaitBegun("first")
	sameNode := c.sbatch("true", "-Ca", "-c2", "--dependency=afterok:"+string(first))
	dependant := c.sbatch("true", "-Cb", "-c2", "--dependency=afterok:"+string(first))
	licensed := c.sbatch("true", "-Cb", "-c2", "--licenses=sim")
	c.sbatch("true", "-Cb", "-c2", "--dependency=afternotok:"+string(first))
	c.awaitStandby("p-b-1", "up ahead of job "+string(dependant))
	c.awaitStandby("p-b-2", "up ahead of job "+string(licensed))
	c.killAgent()
	c.awaitUp(1)
	c.wantWokenFor("p-a-1  unused=false", "p-b-1 dependency unused=true", "p-b-2 licence unused=true")

	c.let("first", first)
	for _, j := range []job{sameNode, dependant, licensed} {
		c.wantCompleted(j)
	}
}
