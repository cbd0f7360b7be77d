//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func staticPool(image string, static, most int) string {
	return fmt.Sprintf(`{"partition": "p", "default": true, "image": %q, "slurm": {"MaxTime": "1-00:00:00"},
		"pools": [{"name": "n", "instance_type": "c7a.large", "static_nodes": %d, "max_nodes": %d}]}`, image, static, most)
}

func (c *cluster) awaitSuccessor(old status.Node) (n status.Node) {
	c.t.Helper()
	c.await("a new instance for "+string(old.Name), func() bool {
		n = c.node(string(old.Name))
		return n.State == lifecycle.Idle && n.InstanceID != old.InstanceID
	})
	return n
}

func (c *cluster) awaitDrain(node string, drained bool) {
	c.t.Helper()
	c.await(fmt.Sprintf("%s to have a drain: %t", node, drained), func() bool { return strings.Contains(c.slurmState(node), "+DRAIN") == drained })
}

func (c *cluster) wantOutput(want string, args ...string) {
	c.t.Helper()
	if got := c.run("nodewake", args...); !strings.Contains(got, want) {
		c.t.Errorf("nodewake %s printed %q, want %q in it", strings.Join(args, " "), got, want)
	}
}

func TestARolloutGoesRoundALongJob(t *testing.T) {
	c := startCluster(t, staticPool("ami-0001", 2, 2))
	before := c.awaitUp(2)
	long, short := c.sbatch(held("long"), "-wp-n-1"), c.sbatch(held("short"), "-wp-n-2")
	c.awaitState("p-n-1", lifecycle.Busy)
	c.awaitState("p-n-2", lifecycle.Busy)

	c.wantOutput("p: in force; 2 outdated nodes", "policy", "push", c.write("new.json", staticPool("ami-0002", 2, 2)))
	c.awaitDrain("p-n-1", true)
	c.let("short", short)
	c.awaitSuccessor(before[1])
	c.awaitDrain("p-n-1", true)
	c.wantOutput("Partition p has 1 outdated node", "status")

	c.let("long", long)
	c.awaitSuccessor(before[0])
	c.wantLaunched(4)
}

func TestAMaintenanceWindow(t *testing.T) {
	c := startCluster(t, staticPool("ami-0001", 3, 3))
	before := c.awaitUp(3)
	j := c.sbatch(held("j"), "-wp-n-1")
	c.awaitState("p-n-1", lifecycle.Busy)
	c.run("nodewake", "keep", "p-n-3", "--for", "8h")

	c.run("nodewake", "pause", "--release")
	c.awaitDrain("p-n-1", true)
	c.await("the idle node's instance to go", func() bool { return len(c.instances()) == 2 })
	c.wantOutput("(kept until ", "status", "p-n-3")

	c.run("nodewake", "resume")
	c.awaitDrain("p-n-1", false)
	c.wantCompleted(c.sbatch("true", "-wp-n-1"))
	second := c.awaitSuccessor(before[1])
	c.let("j", j)

	c.fault("maintenance", "p-n-1", "--after", "720h")
	c.fault("maintenance", "p-n-2", "--after", "48h")
	c.awaitSuccessor(second)
	if now := c.awaitUp(3); now[0].InstanceID != before[0].InstanceID || now[2].InstanceID != before[2].InstanceID {
		t.Errorf("the nodes are %+v, want the first and the last on their old instances", now)
	}
}

func TestAJobsRebootGetsANewInstanceOrARefusal(t *testing.T) {
	c := startCluster(t, staticPool("ami-0001", 2, 3))
	c.awaitUp(2)
	asleep := c.sbatch("true", "--reboot", "-wp-n-3")
	up := c.sbatch("echo ran >ran", "--reboot", "-wp-n-1")
	if stdout, stderr, exit := c.try("srun", "--reboot", "-wp-n-2", "echo", "ran"); exit == 0 || stdout != "" || !strings.Contains(stderr, "--reboot is refused") {
		t.Errorf("srun --reboot exited with %d, and printed %q and %q", exit, stdout, stderr)
	}
	c.awaitRefusal(string(up))
	c.wantCompleted(asleep)

	// The nodes are back in service long before boot_timeout, and take other jobs that want whole nodes.
	c.awaitUp(3)
	c.wantCompleted(c.sbatch("true", "--exclusive", "-wp-n-[1-2]"))
	if c.read("ran") != "" {
		t.Error("the job ran without a reboot")
	}
}

// The RebootProgram does nothing, so every reboot times out, as when an instance doesn't come back.
func TestASlowRebootKeepsItsInstance(t *testing.T) {
	c := startCluster(t, poolWith(`"idle_timeout": "never"`))
	// This comes before the wake. On 22.05 an answer to the ping that follows a restart undoes a reboot's down.
	c.addToSlurmConf("RebootProgram=/bin/true", "ResumeTimeout=5")
	c.wantCompleted(c.sbatch("true", "-wp-n-1"))
	c.awaitState("p-n-1", lifecycle.Idle)
	c.run("scontrol", "reboot", "p-n-1")
	c.await("Slurm to give up on the reboot", func() bool { return strings.Contains(c.slurmState("p-n-1"), "REBOOT TIMED OUT") })

	// With -b, a new slurmd stands for the rebooted instance.
	pid, err := strconv.Atoi(strings.TrimSpace(c.read("c/run/i/1/slurmd.pid")))
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	c.await("the old slurmd to exit", func() bool { return !proc.Alive(pid) })
	slurmd := c.command(t.Context(), "slurmd", "-D", "-b", "-N", "p-n-1", "-f", filepath.Join(c.dir, "run/i/1/slurm.conf"))
	must(t, slurmd.Start())
	t.Cleanup(func() { _ = slurmd.Wait() })

	c.wantCompleted(c.sbatch("true", "-wp-n-1"))
	c.wantLaunched(1)
}

func TestScontrolRebootHarmsNoJobAndStrandsNoNode(t *testing.T) {
	c := startCluster(t, strings.Replace(staticPool("ami-0001", 3, 3), "{", `{"boot_timeout": "20s", `, 1))
	c.editing("slurm.conf", "Include ", "RebootProgram=/bin/true\nResumeTimeout=5\nInclude ")
	before := c.awaitUp(3)
	c.run("scontrol", "reconfigure")
	c.await("slurmctld to have the RebootProgram", func() bool {
		config, _, _ := c.try("scontrol", "show", "config")
		return strings.Contains(config, "= /bin/true\nReconfigFlags")
	})
	plain, asap := c.sbatch(held("plain"), "-wp-n-1"), c.sbatch(held("asap"), "-wp-n-2")
	c.awaitBegun("plain")
	c.awaitBegun("asap")
	c.run("scontrol", "update", "NodeName=p-n-3", "State=DRAIN", "Reason=disk")
	c.run("scontrol", "reboot", "p-n-1,p-n-3")
	c.run("scontrol", "reboot", "ASAP", "p-n-2")
	c.awaitState("p-n-2", lifecycle.Draining)
	c.let("plain", plain)
	c.let("asap", asap)

	c.awaitSuccessor(before[0])
	c.awaitSuccessor(before[1])
	if state := c.slurmState("p-n-3"); !strings.HasPrefix(state, "DOWN") || !strings.Contains(state, "|DISK") {
		t.Errorf("the node that an admin had drained is %s", state)
	}
}

// Slurm gives an array's last task the number of the whole array, and requeues a heterogeneous job only as a whole.
func TestARefusedRebootSparesTheRestOfAnArrayAndHoldsAllComponents(t *testing.T) {
	c := startCluster(t, staticPool("ami-0001", 2, 3))
	c.backfillOften()
	c.awaitUp(2)
	het := c.sbatch("true", "-wp-n-1", ":", "--reboot", "-wp-n-2")
	c.awaitRefusal(string(het) + "+1")
	c.awaitUp(2)

	array := string(c.sbatch(held("task"), "--reboot", "--array=1-2", "--hold", "-wp-n-3"))
	c.run("scontrol", "release", array+"_1")
	c.awaitBegun("task")
	c.run("scontrol", "update", "JobId="+array+"_2", "ReqNodeList=p-n-1")
	c.run("scontrol", "release", array+"_2")
	c.awaitRefusal(array + "_2")
	if shown := c.run("scontrol", "show", "job", array+"_1"); !strings.Contains(shown, "JobState=RUNNING") || !strings.Contains(shown, "Restarts=0") {
		t.Errorf("the task that got a new instance is now:\n%s", shown)
	}
}

func (c *cluster) awaitRefusal(id string) {
	c.t.Helper()
	c.await("job "+id+" to be held", func() bool {
		shown := c.run("scontrol", "show", "job", id)
		return strings.Contains(shown, "JobState=PENDING") && strings.Contains(shown, "Priority=0") && strings.Contains(shown, "--reboot is refused")
	})
}

func TestUnpausingLiftsNoDrainOfAnAdminOrAHealthCheck(t *testing.T) {
	c := startCluster(t, staticPool("ami-0001", 3, 3))
	c.awaitUp(3)
	j := c.sbatch(held("j"), "-N3")
	c.awaitBegun("j")
	c.run("nodewake", "pause", "--release")
	for _, node := range []string{"p-n-1", "p-n-2", "p-n-3"} {
		c.awaitDrain(node, true)
	}
	c.run("scontrol", "update", "NodeName=p-n-1", "State=DRAIN", "Reason=disk")
	c.run("scontrol", "update", "NodeName=p-n-2", "State=DRAIN", "Reason=NHC: fan")

	c.run("nodewake", "unpause")
	c.awaitDrain("p-n-3", false)
	c.awaitNodeReason("p-n-2", "NHC: fan")
	for node, reason := range map[string]string{"p-n-1": "DISK", "p-n-2": "NHC: FAN"} {
		if state := c.slurmState(node); !strings.Contains(state, "+DRAIN") || !strings.Contains(state, reason) {
			t.Errorf("%s is %s", node, state)
		}
	}
	c.let("j", j)
}
