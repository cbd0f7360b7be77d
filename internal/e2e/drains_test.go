//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func poolWith(fields string) string {
	return `{"partition": "p", "default": true, "pools": [{"name": "n", "instance_type": "c7a.xlarge"}], ` + fields + `}`
}

// editSlurmConf replaces a text in slurm.conf, and restarts slurmctld.
func (c *cluster) editSlurmConf(old, next string) {
	c.t.Helper()
	c.write("c/etc/slurm.conf", strings.Replace(c.read("c/etc/slurm.conf"), old, next, 1))
	c.run("nodewake", "local", "restart-slurmctld")
}

// awaitSetting waits for the agent to have read a setting. It can miss a quick restart of slurmctld.
func (c *cluster) awaitSetting(logged string) {
	c.t.Helper()
	c.await("the agent to log "+logged, func() bool { return strings.Contains(c.read("c/log/agent.log"), " "+logged) })
}

func (c *cluster) addToSlurmConf(lines ...string) {
	c.t.Helper()
	c.editSlurmConf("ResumeRate=", strings.Join(lines, "\n")+"\nResumeRate=")
}

// awaitHeldAsleep waits for a node's wake to end, and checks that it still has an admin's drain.
func (c *cluster) awaitHeldAsleep(node, reason string) {
	c.t.Helper()
	c.await(node+" to lose its instance", func() bool {
		n := c.node(node)
		return n.State == lifecycle.Closed && n.InstanceID == ""
	})
	if state := c.slurmState(node); !strings.Contains(state, "DRAIN") || !strings.HasSuffix(state, "|"+strings.ToUpper(reason)) {
		c.t.Errorf("Slurm shows %s as %s, want it drained for %q", node, state, reason)
	}
}

// resumeTime is a node's ResumeAfterTime, which may be "None". It is empty on Slurm 22.05.
func (c *cluster) resumeTime(node string) string {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.run("scontrol", "show", "node", node), "ResumeAfterTime=")
	at, _, _ := strings.Cut(rest, "\n")
	return at
}

func TestADrainedNodeLosesItsInstanceButNotItsJobOrItsDrain(t *testing.T) {
	c := startCluster(t, poolWith(`"idle_timeout": "never", "drained_timeout": "2s"`))
	c.addToSlurmConf("SuspendExcNodes=p-n-4")
	c.awaitSetting("exempt_nodes=p-n-4")
	admins, sick := c.sbatch(held("admins"), "-wp-n-1"), c.sbatch(held("sick"), "-wp-n-2")
	c.wantCompleted(c.sbatch("true", "-N2", "-wp-n-[3-4]"))
	c.awaitBegun("admins")
	c.awaitBegun("sick")
	drain := []string{"update", "NodeName=p-n-[1,4]", "State=DRAIN", "Reason=checking its disk"}
	if c.resumeTime("p-n-1") != "" {
		drain = append(drain, "ResumeAfter=3600")
	}
	c.run("scontrol", drain...)
	resumeTime := c.resumeTime("p-n-1")
	c.run("scontrol", "update", "NodeName=p-n-2", "State=DRAIN", "Reason=NHC: check_fs_mount: /home not mounted")
	c.run("scontrol", "update", "NodeName=p-n-3", "State=DOWN", "Reason=bad DIMM")
	c.awaitHeldAsleep("p-n-3", "bad DIMM")
	c.let("admins", admins)
	c.let("sick", sick)

	c.awaitHeldAsleep("p-n-1", "checking its disk")
	if now := c.resumeTime("p-n-1"); now < resumeTime || now == "None" {
		t.Errorf("Slurm will resume the node at %s, want %s", now, resumeTime)
	}
	c.awaitState("p-n-2", lifecycle.Off)
	if kept := c.node("p-n-4"); len(c.instances()) != 1 || !strings.Contains(kept.Reason, "SuspendExcNodes") {
		t.Errorf("the exempt node is %+v with the instances %v, want it alone to be up", kept, c.instances())
	}
	c.run("scontrol", "update", "NodeName=p-n-1", "State=RESUME")
	c.wantCompleted(c.sbatch("true", "-N2", "-wp-n-[1-2]"))
}

// With that setting Slurm erases a down too, and not only a drain.
func TestAnAdminsHoldOutlivesIdleOnNodeSuspend(t *testing.T) {
	c := startCluster(t, poolWith(`"idle_timeout": "never", "drained_timeout": "2s"`))
	c.editSlurmConf("SlurmctldParameters=", "SlurmctldParameters=idle_on_node_suspend,")
	c.wantCompleted(c.sbatch("true", "-N3", "-wp-n-[1-3]"))
	states := map[string]string{"p-n-1": "DRAIN", "p-n-2": "DOWN", "p-n-3": "FAIL"}
	for node, state := range states {
		c.run("scontrol", "update", "NodeName="+node, "State="+state, "Reason=bad disk")
	}
	c.await("the instances to go", func() bool { return len(c.instances()) == 0 })
	for node := range states {
		c.awaitHeldAsleep(node, "bad disk")
	}
}

// The second update is the one that slurmstepd sends when it can't kill a job.
func TestAnAdminsDrainOutlivesAnUnkillableJob(t *testing.T) {
	c := startCluster(t, poolWith(`"drained_timeout": "2s"`))
	j := c.sbatch(held("j"), "-wp-n-1")
	c.awaitBegun("j")
	c.run("scontrol", "update", "NodeName=p-n-1", "State=DRAIN", "Reason=bad disk")
	c.awaitNodeReason("p-n-1", "bad disk")
	c.run("scontrol", "update", "NodeName=p-n-1", "State=DRAIN", "Reason=Kill task failed")
	c.awaitReason("bad disk : Kill task failed")
	c.let("j", j)
	c.awaitHeldAsleep("p-n-1", "bad disk : Kill task failed")
}

func TestNodesThatSlurmRefusesTripTheBreaker(t *testing.T) {
	t.Parallel()
	for name, refuse := range map[string]func(c *cluster){
		"too small": func(c *cluster) { c.editSlurmConf("SlurmdParameters=config_overrides", "") },
		"prolog":    func(c *cluster) { c.addToSlurmConf("Prolog=/bin/false") },
		"health check": func(c *cluster) {
			check := c.write("check", fmt.Sprintf("#!/bin/sh\n. %s/env\n%s update NodeName=$SLURMD_NODENAME State=DRAIN Reason='NHC: no GPU'\n",
				c.dir, c.run("sh", "-c", "command -v scontrol")))
			c.addToSlurmConf("HealthCheckProgram="+check, "HealthCheckInterval=300")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, `{"partition": "p", "default": true, "exclusive": true, "max_nodes": 2, "pools": ["c7a.48xlarge"]}`)
			refuse(c)
			c.sbatch("true", "--array=1-30")
			c.awaitReason("boots keep failing")
			c.await("the instances to go", func() bool { return len(c.instances()) == 0 })
			// The third failure can come after the fourth launch.
			if launched := len(c.instanceLogs()); launched > 4 {
				t.Errorf("%d instances were launched", launched)
			}
		})
	}
}

func TestJobsOnADeadInstanceAreRequeuedUnderADrainOrAfterAStop(t *testing.T) {
	c := startCluster(t, poolWith(`"drained_timeout": "2s"`))
	var jobs []job
	for i := 1; i <= 3; i++ {
		jobs = append(jobs, c.sbatch(held(fmt.Sprint(i)), fmt.Sprint("-wp-n-", i)))
	}
	stop := ec2.StopInstancesInput{}
	for i := 1; i <= 3; i++ {
		c.awaitBegun(fmt.Sprint(i))
		if n := c.awaitState(fmt.Sprint("p-n-", i), lifecycle.Busy); i > 1 {
			stop.InstanceIds = append(stop.InstanceIds, string(n.InstanceID))
		}
	}
	c.run("scontrol", "update", "NodeName=p-n-[1-2]", "State=DRAIN", "Reason=mine")
	began := time.Now()
	c.fault("terminate", "p-n-1")
	_, err := ec2.NewFromConfig(c.wiring(emulator.AccessKey).AWS).StopInstances(t.Context(), &stop)
	must(t, err)
	// Slurm by itself would take SlurmdTimeout, which is longer than a test's patience.
	for _, j := range jobs {
		c.await("job "+string(j)+" to be requeued", func() bool { return c.outcome(j) == outcome{"PENDING", "1", ""} })
	}
	t.Logf("all were requeued within %s", time.Since(began))
	c.run("scancel", "--partition=p")
	c.awaitHeldAsleep("p-n-1", "mine")
	c.awaitHeldAsleep("p-n-2", "mine")
	c.awaitState("p-n-3", lifecycle.Off)
}

func TestAJobStuckInCompletingLosesItsNodeOnceItIsAlone(t *testing.T) {
	c := startCluster(t, poolWith(`"idle_timeout": "never", "drained_timeout": "2s"`))
	c.hangEpilogs()
	neighbour, beside, alone := c.sbatch(held("neighbour"), "-wp-n-1"), c.sbatch(held("beside"), "-wp-n-1"), c.sbatch(held("alone"), "-wp-n-2")
	for _, name := range []string{"neighbour", "beside", "alone"} {
		c.awaitBegun(name)
	}
	c.run("scontrol", "suspend", string(neighbour))
	c.endStuck("beside", beside)
	c.endStuck("alone", alone)
	if n := c.awaitState("p-n-2", lifecycle.Off); !strings.Contains(n.Reason, "stuck in COMPLETING") {
		t.Errorf("the node went because %q", n.Reason)
	}
	c.wantCompleted(alone)
	if o := c.outcome(neighbour); o.state != "SUSPENDED" || c.node("p-n-1").State != lifecycle.Busy {
		t.Errorf("the job beside a stuck one is %+v, on %+v", o, c.node("p-n-1"))
	}
}

func TestASuspendedJobKeepsItsNodeBusyUnderCRCPU(t *testing.T) {
	c := startCluster(t, fourCores)
	c.editSlurmConf("CR_CPU_Memory", "CR_CPU")
	c.awaitSetting("tracks_memory=false")
	suspended, other := c.sbatch(held("suspended"), "-wp-n-1"), c.sbatch(held("other"), "-wp-n-2")
	c.awaitBegun("suspended")
	c.run("scontrol", "suspend", string(suspended))
	c.let("other", other)

	// The other node was empty later, and its release shows that the timeout has passed.
	c.awaitState("p-n-2", lifecycle.Off)
	if n, state := c.node("p-n-1"), c.slurmState("p-n-1"); n.State != lifecycle.Busy || strings.Contains(state, "POWER") {
		t.Errorf("the suspended job's node is %+v, and %s in Slurm", n, state)
	}
	c.run("scontrol", "resume", string(suspended))
	c.let("suspended", suspended)
	c.awaitState("p-n-1", lifecycle.Releasing)
}

func TestABootThatHangsUnderAnAdminsDrainIsGivenUp(t *testing.T) {
	c := startCluster(t, poolWith(`"drained_timeout": "2s"`))
	c.fault("boot-hang")
	c.sbatch("true", "-wp-n-1")
	c.awaitState("p-n-1", lifecycle.Booting)
	c.fault("no-capacity")
	c.sbatch("true", "-wp-n-2")
	c.awaitNodeReason("p-n-2", "waiting for capacity")

	c.run("scontrol", "update", "NodeName=p-n-[1-2]", "State=DRAIN", "Reason=mine")
	for _, node := range []string{"p-n-1", "p-n-2"} {
		c.await("Slurm to stop waiting for "+node, func() bool { return !strings.Contains(c.slurmState(node), "POWERING_UP") })
		c.awaitHeldAsleep(node, "mine")
	}
	c.wantLaunched(1)
}

// Between the agent's reading and its DOWN, an admin resumes the node, it registers, and it gets a job.
// Only the prolog keeps that job from starting. The fault simulation relies on this.
func TestNoJobStartsUnderTheDownThatEndsAHeldBoot(t *testing.T) {
	c := intercept(t, "DOWN", `echo yes >reached && until [ -e go ]; do sleep 0.1; done`)
	c.up(poolWith(`"drained_timeout": "2s"`), "--boot-time", "25s")
	c.sbatch("true", "-wp-n-1", "--no-requeue")
	instance := c.awaitState("p-n-1", lifecycle.Booting).InstanceID
	c.await("Slurm to resume the node", func() bool { return strings.Contains(c.slurmState("p-n-1"), "POWERING_UP") })
	c.run("scontrol", "update", "NodeName=p-n-1", "State=DRAIN", "Reason=mine")
	c.await("the agent to give the boot up", func() bool { return c.read("reached") != "" })
	c.run("scontrol", "update", "NodeName=p-n-1", "State=RESUME")
	c.await("the node to register", func() bool { return !strings.Contains(c.slurmState("p-n-1"), "POWERING_UP") })
	j := c.sbatch("echo ran >trace", "-wp-n-1")
	c.await("the job to get the node", func() bool { return c.field(j, "State") != "PENDING" })
	c.keepsRunning(3*time.Second, instance)
	c.write("go", "")
	c.await("the job to be requeued", func() bool { return c.field(j, "RestartCnt") == "1" })
	if c.read("trace") != "" {
		t.Error("the job had started")
	}
}

func TestAStuckJobEndsNoJobThatWaitsBesideIt(t *testing.T) {
	c := startCluster(t, poolWith(`"idle_timeout": "never", "drained_timeout": "2s"`))
	c.hangEpilogs()
	beside, alone := c.sbatch(held("beside"), "-wp-n-1"), c.sbatch(held("alone"), "-wp-n-2")
	c.awaitBegun("beside")
	c.awaitBegun("alone")
	c.fault("boot-hang")
	wide := c.sbatch("true", "--no-requeue", "-N2", "-wp-n-[1,3]")
	c.awaitState("p-n-3", lifecycle.Booting)
	c.endStuck("beside", beside)
	c.endStuck("alone", alone)

	c.awaitState("p-n-2", lifecycle.Off)
	if o := c.outcome(wide); o.state != "CONFIGURING" || c.node("p-n-1").State != lifecycle.Busy {
		t.Errorf("the job that waits beside a stuck one is %+v, on %+v", o, c.node("p-n-1"))
	}
}

// hangEpilogs has the epilog hang for the jobs that endStuck ends.
func (c *cluster) hangEpilogs() {
	script := fmt.Sprintf("#!/bin/sh\nwhile [ -e %s/stuck.$SLURM_JOB_ID ]; do /bin/sleep 0.5; done\n", c.work)
	c.addToSlurmConf("Epilog=" + c.write("epilog", script))
}

func (c *cluster) endStuck(name string, j job) {
	c.t.Helper()
	c.write("stuck."+string(j), "")
	c.write(name+".go", "")
	c.await("job "+name+" to end", func() bool { return c.outcome(j).state != "RUNNING" })
}
