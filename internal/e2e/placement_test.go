//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (c *cluster) awaitNodeReason(node, text string) {
	c.t.Helper()
	c.await("status to say of "+node+": "+text, func() bool { return strings.Contains(c.node(node).Reason, text) })
}

func (c *cluster) wantRan(j job, want outcome) {
	c.t.Helper()
	if got := c.awaitEnd(j); got != want {
		c.t.Errorf("job %s ended as %+v, want %+v", j, got, want)
	}
}

// field is one of squeue's.
func (c *cluster) field(j job, name string) string {
	c.t.Helper()
	return c.run("squeue", "-h", "--states=all", "-j", string(j), "-O"+name+":")
}

func (c *cluster) number(j job, field string) int {
	c.t.Helper()
	n, err := strconv.Atoi(c.field(j, field))
	must(c.t, err)
	return n
}

// secondsBetween takes two of squeue's times.
func (c *cluster) secondsBetween(j job, from, to string) int {
	c.t.Helper()
	var first, second int
	_, err := fmt.Sscan(c.run("env", "SLURM_TIME_FORMAT=%s", "squeue", "-h", "--states=all", "-j", string(j), "-O"+from+","+to), &first, &second)
	must(c.t, err)
	return second - first
}

// backfillOften is for heterogeneous jobs, and those that can't have what they prefer. Only backfill starts them.
func (c *cluster) backfillOften() {
	c.write("c/etc/slurm.conf", strings.Replace(c.read("c/etc/slurm.conf"), "SchedulerParameters=", "SchedulerParameters=bf_interval=2,", 1))
	c.run("nodewake", "local", "restart-slurmctld")
}

func TestASmallJobLaunchesNoLargeNodeWhileItsPoolIsFull(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [
		{"name": "small", "instance_type": "c7a.medium", "max_nodes": 2}, {"name": "large", "instance_type": "c7a.16xlarge", "max_nodes": 1}]}`)
	first := c.sbatch(held("first"))
	c.awaitBegun("first")
	c.sbatch(held("second")) // Slurm 22.05 gives it the large node.
	c.awaitBegun("second")

	third := c.sbatch(held("third"))
	c.awaitNodeReason("p-large-1", "job "+string(third)+" fits pool small")
	c.await("the job's comment", func() bool { return strings.Contains(c.field(third, "admin_comment"), "p-large-1 isn't launched yet") })
	c.let("first", first)
	c.awaitBegun("third")
	if o := c.outcome(third); o != (outcome{"RUNNING", "1", "p-small-1"}) {
		t.Errorf("the job is %+v, want it on the node that came free", o)
	}
	c.wantLaunched(2)

	fourth := c.sbatch("true")
	c.awaitNodeReason("p-large-1", "job "+string(fourth)+" fits pool small")
	c.wantRan(c.sbatch("true", "-c64"), outcome{"COMPLETED", "0", "p-large-1"})
}

func TestAMovedJobKeepsItsPlaceForOneStart(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [
		{"name": "a", "instance_type": "c7a.medium", "max_nodes": 1}, {"name": "b", "instance_type": "m7a.medium", "max_nodes": 1}]}`)
	c.write("c/etc/slurm.conf", c.read("c/etc/slurm.conf")+"PriorityType=priority/multifactor\nPriorityWeightJobSize=1000\n")
	c.run("nodewake", "local", "restart-slurmctld")
	c.fault("no-capacity", "--type", "c7a.medium")
	c.run("scontrol", "update", "NodeName=p-b-1", "State=DRAIN", "Reason=mine")
	j := c.sbatch(held("j"), "--nice=3")
	c.awaitNodeReason("p-a-1", "waiting for capacity")
	c.await("the job's comment", func() bool {
		return strings.Contains(c.field(j, "admin_comment"), "p-a-1 has no instance: Insufficient")
	})
	place := c.number(j, "PriorityLong")

	c.run("scontrol", "update", "PartitionName=p", "State=DOWN") // It keeps the moved job pending.
	c.run("scontrol", "update", "NodeName=p-b-1", "State=RESUME")
	c.await("the moved job to be ahead of its old place", func() bool { return c.number(j, "PriorityLong") > place })
	c.run("scontrol", "update", "PartitionName=p", "State=UP")
	c.awaitBegun("j")

	c.await("the job to have its own nice value", func() bool { return c.field(j, "Nice") == "3" })
	c.run("scontrol", "requeue", string(j))
	c.await("the job to have no preference", func() bool { return c.field(j, "State") == "PENDING" && c.field(j, "Prefer") == "(null)" })
}

// Slurm 22.05 retries the requeue's kill for 10 s, and the job's node could come up for another job in that time.
func TestAMovedJobThatLostItsPrologOutwaitsSlurmsKill(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [
		{"name": "a", "instance_type": "c7a.large", "max_nodes": 1}, {"name": "b", "instance_type": "m7a.medium", "max_nodes": 1}]}`)
	c.backfillOften()
	c.fault("no-capacity", "--type", "c7a.large")
	c.run("scontrol", "update", "NodeName=p-b-1", "State=DRAIN", "Reason=mine")
	c.sbatch("true", "-Ca") // It keeps the node waiting.
	j := c.sbatch("true")
	c.await("the job's comment", func() bool { return strings.Contains(c.field(j, "admin_comment"), "p-a-1 has no instance") })
	c.restartAgent() // That ends the prolog.
	c.run("scontrol", "update", "NodeName=p-b-1", "State=RESUME")
	c.wantRan(j, outcome{"COMPLETED", "1", "p-b-1"})

	release := c.run("sinfo", "--version")
	if kept := c.secondsBetween(j, "SubmitTime", "EligibleTime"); (kept > 10) != strings.Contains(release, " 22.05") {
		t.Errorf("%s kept the job in the queue for %d s, want over 10 s on 22.05 alone", release, kept)
	}
}

func TestASmallJobWaitsOutItsBootTimeoutOnASoldOutPool(t *testing.T) {
	const bootTimeout = 15 * time.Second
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [
		{"name": "small", "instance_type": "c7a.medium", "boot_timeout": "15s"}, {"name": "large", "instance_type": "c7a.16xlarge"}]}`, "--cool-down", "3s")
	c.fault("no-capacity", "--type", "c7a.medium")
	submittedAt := time.Now().Truncate(time.Second)
	j := c.sbatch("true")
	c.wantRan(j, outcome{"COMPLETED", "1", "p-large-1"})
	if waited := c.startOf(j).LaunchRequestedAt.Sub(submittedAt); waited < bootTimeout {
		t.Errorf("the large node was launched after %s, want %s or more", waited, bootTimeout)
	}
}

func TestSrunIsToldOfAShortageAndTheJobsBesideItMoveOn(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [
		{"name": "a", "instance_type": "c7a.xlarge"}, {"name": "b", "instance_type": "c7a.2xlarge"}]}`, "--cool-down", "3s")
	c.fault("no-capacity", "--type", "c7a.xlarge")
	terminal, err := os.Create(filepath.Join(c.work, "terminal"))
	must(t, err)
	defer terminal.Close()
	interactive := c.command(t.Context(), "srun", "true")
	interactive.Stderr = terminal
	must(t, interactive.Start())
	c.await("a message on srun's terminal", func() bool { return strings.Contains(c.read("terminal"), "nodewake: ") })
	for _, want := range []string{"p-a-1 has no instance: InsufficientInstanceCapacity", "--constraint=b"} {
		if got := c.read("terminal"); !strings.Contains(got, want) {
			t.Errorf("srun printed %q, want %q in it", got, want)
		}
	}

	// An array's last task has the array's own number. A move of that task must leave the others alone.
	bound, free := c.sbatch("true", "-Ca"), c.sbatch("true", "--array=1-2", "--hold", "--nice=7")
	c.run("scontrol", "release", string(free)+"_2")
	c.wantRan(free+"_2", outcome{"COMPLETED", "1", "p-b-1"})
	if got := c.run("squeue", "-h", "-j", string(free)+"_1", "-ONice:|,Prefer:"); got != "7|(null)" {
		t.Errorf("the task that didn't move has the nice value and preference %q, want its own", got)
	}
	c.fault("clear")
	c.wantCompleted(bound)
	must(t, interactive.Wait())
}

func TestAShortageRequeuesOnlyTheJobsThatCanGoElsewhere(t *testing.T) {
	c := startCluster(t, `[{"partition": "p", "default": true, "exclusive": true, "pools": [
		{"name": "a", "instance_type": "c7a.large", "boot_timeout": "10s"}, {"name": "b", "instance_type": "c7a.xlarge"}]},
		{"partition": "q", "slurm": {"PriorityTier": 0}, "pools": [{"name": "a", "instance_type": "m7a.large"}]}]`, "--cool-down", "10s")
	c.backfillOften()
	c.fault("no-capacity", "--type", "c7a.large")
	bound := c.sbatch("true", "-Ca")
	c.awaitNodeReason("p-a-1", "waiting for capacity: InsufficientInstanceCapacity")
	boundAt := time.Now()

	// Slurm shows neither of these jobs' alternatives while they have a node.
	prefers, twoPartitions := c.sbatch(held("prefers"), "--prefer=a"), c.sbatch("true", "-pp,q", "-Ca")
	c.wantRan(twoPartitions, outcome{"COMPLETED", "1", "q-a-1"})
	c.awaitBegun("prefers")
	if o := c.outcome(prefers); o != (outcome{"RUNNING", "1", "p-b-1"}) {
		t.Errorf("the job that only prefers the pool is %+v, want it on the other", o)
	}

	c.await("boot_timeout and two more sweeps to pass", func() bool { return time.Since(boundAt) > 20*time.Second })
	c.awaitState("p-a-1", lifecycle.Waking)
	c.fault("clear")
	c.wantCompleted(bound)
}

func TestAJobThatSlipsOntoAnAbandonedNodeSkipsTheRequeueDelay(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	scontrol, err := exec.LookPath("scontrol")
	must(t, err)
	// The job comes after the agent's last reading, just before its drain.
	c.write("bin/scontrol", fmt.Sprintf(`#!/bin/sh
case "$*" in *DRAIN*"jobs left"*)
	[ -e %[1]s/late ] || { sbatch --parsable -D %[1]s -wp-large-1 --wrap true >%[1]s/late; until [ -n "$(squeue -h -tCF)" ]; do sleep 0.1; done; }
esac
exec %s "$@"
`, c.work, scontrol))
	c.env[0] = "PATH=" + c.work + "/bin:" + os.Getenv("PATH")
	c.up(`{"partition": "p", "default": true, "pools": [
		{"name": "small", "instance_type": "c7a.medium", "max_nodes": 1}, {"name": "large", "instance_type": "c7a.16xlarge", "max_nodes": 1}]}`)
	c.run("scontrol", "update", "NodeName=p-small-1", "State=DRAIN", "Reason=mine")
	small := c.sbatch("true")
	c.awaitNodeReason("p-large-1", "fits pool small")
	c.await("Slurm to resume the node", func() bool { return strings.Contains(c.slurmState("p-large-1"), "POWERING_UP") })
	c.run("scancel", string(small))
	c.await("the late job", func() bool { return c.read("late") != "" })
	// The delay would outlast this wait.
	c.wantRan(job(strings.TrimSpace(c.read("late"))), outcome{"COMPLETED", "1", "p-large-1"})
}

func TestAHeterogeneousJobSkipsTheRequeueDelay(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "exclusive": true, "pools": [
		{"name": "a", "instance_type": "c7a.large"}, {"name": "b", "instance_type": "c7a.xlarge"}]}`)
	c.backfillOften()
	c.fault("no-capacity", "--type", "c7a.large")
	submittedAt := time.Now()
	j := job(c.run("sbatch", "--parsable", "-n1", ":", "-n1", "--wrap", held("j")))
	c.awaitBegun("j")
	if o, took := c.outcome(j), time.Since(submittedAt); o.restarts != "1" || took > 2*time.Minute {
		t.Errorf("after %s the job is %+v, want one requeue and no delay", took, o)
	}
}

func TestALateCommandChangesNoJob(t *testing.T) {
	c := startCluster(t, `[{"partition": "p", "default": true, "pools": ["c7a.large"]}, {"partition": "q", "pools": ["m7a.large"]}]`)
	client := slurm.New(c.env)
	j := c.sbatch("true", "--hold", "-pp,q", "-Cx86_64")
	_, err := client.HasAlternatives(t.Context(), slurm.Request{ID: lifecycle.JobID(j), Partitions: []string{"p"}})
	// Slurm's words for this refusal vary, so its log shows that the update arrived.
	t.Logf("HasAlternatives: %v", err)
	refusal := "_slurm_rpc_update_job: JobId=" + string(j) + " uid="
	c.await("Slurm to refuse the update", func() bool { return strings.Contains(c.read("c/log/slurmctld.log"), refusal) })
	if got := c.field(j, "Partition"); got != "p,q" {
		t.Errorf("the job has the partitions %q, want both of its own", got)
	}
	c.run("scancel", string(j))
	must(t, client.Requeue(t.Context(), lifecycle.JobID(j)))
	if got := c.field(j, "State"); got != "CANCELLED" {
		t.Errorf("the cancelled job is %s", got)
	}
}
