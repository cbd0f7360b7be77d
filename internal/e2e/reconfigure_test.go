//go:build e2e

package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// slurmRelease is the year and month of the Slurm under test, as 2205.
func (c *cluster) slurmRelease() int {
	c.t.Helper()
	found := regexp.MustCompile(` (\d\d)\.(\d\d)\.`).FindStringSubmatch(c.run("scontrol", "--version"))
	release, err := strconv.Atoi(found[1] + found[2])
	must(c.t, err)
	return release
}

// nodeTime is one of the times that scontrol shows of a node, or 1970 while it has none.
func (c *cluster) nodeTime(node, field string) time.Time {
	c.t.Helper()
	shown, _, _ := c.try("env", "SLURM_TIME_FORMAT=%s", "scontrol", "show", "node", node)
	_, rest, _ := strings.Cut(shown, " "+field+"=")
	digits, _, _ := strings.Cut(strings.ReplaceAll(rest, "\n", " "), " ")
	seconds, _ := strconv.ParseInt(digits, 10, 64)
	return time.Unix(seconds, 0)
}

// reconfigureUnder has a node's slurmd read its config again, and checks that Slurm sees no reboot in that.
func (c *cluster) reconfigureUnder(node string) {
	c.t.Helper()
	// Slurm works a boot out from the uptime in whole seconds, and a new one has to stand out from that.
	const rounding = 2 * time.Second
	var booted, started time.Time
	c.await("slurmd to have run for a while", func() bool {
		booted, started = c.nodeTime(node, "BootTime"), c.nodeTime(node, "SlurmdStartTime")
		return booted.Unix() > 0 && started.Unix() > 0 && time.Since(started) > 2*rounding
	})
	c.run("scontrol", "reconfigure")
	if c.slurmRelease() >= 2311 {
		c.await("slurmd to start again", func() bool { return c.nodeTime(node, "SlurmdStartTime").After(started) })
	}
	c.wantCompleted(c.sbatch("true", "-w"+node))
	var now time.Time
	c.await("Slurm to know the boot time", func() bool {
		now = c.nodeTime(node, "BootTime")
		return now.Unix() > 0
	})
	if now.Sub(booted) > rounding {
		c.t.Errorf("Slurm now has %s booting at %s, want %s as before", node, now, booted)
	}
}

// A thawed node's slurmd has -b, and from 23.11 a reconfigure starts it again with the same arguments.
func TestAJobOnAThawedNodeSurvivesAReconfigure(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.large", "warm_nodes": 1, "warm_mode": "hibernate"}]}`)
	c.awaitWarm(1)
	j := c.sbatch(held("j"), "-wp-n-1")
	c.awaitBegun("j")
	c.reconfigureUnder("p-n-1")
	c.run("nodewake", "local", "restart-slurmctld")
	c.reconfigureUnder("p-n-1")
	c.let("j", j)
	if starts := c.starts(); len(starts) != 1 || !starts[0].Warm {
		t.Errorf("the starts are %+v, want one warm one", starts)
	}
}
