//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// upgradePolicy has only types with two threads a core, whose lines an upgrade changes.
const upgradePolicy = `{"partition": "p", "idle_timeout": "1s", "setup_script": %q, "pools": [
	{"name": "n", "instance_type": "c6i.large", "max_nodes": 3},
	{"name": "busy", "instance_type": "m6i.xlarge", "max_nodes": 1},
	{"name": "awaited", "instance_type": "m6i.large", "max_nodes": 1},
	{"name": "whole", "instance_type": "m6i.large", "max_nodes": 1},
	{"name": "socket", "instance_type": "m6i.large", "max_nodes": 1}]}`

// upgrade is a cluster that the released programs made, and the two versions' programs.
type upgrade struct {
	*cluster
	released, current, functions string
	// installed is the head node's nodewake. With no slim hook beside it, it is the hooks too.
	installed     string
	rollBackStack func()
}

// TestUpgradeAndRollback takes a cluster that the released programs made to this
// checkout's, and back. The admin only replaces the programs.
func TestUpgradeAndRollback(t *testing.T) {
	t.Parallel()
	released, functions := build(t, checkout, "scripts/build-released.sh"), t.TempDir()
	build(t, checkout, "go", "build", "-o", functions, "-ldflags", "-s -w", "./functions/slurm-events", "./functions/sweeper")
	current, err := exec.LookPath("nodewake")
	must(t, err)

	start := func(t *testing.T) *upgrade {
		t.Parallel()
		bin := t.TempDir()
		u := &upgrade{cluster: newCluster(t), released: released, current: current, functions: functions, installed: filepath.Join(bin, "nodewake")}
		u.install(released)
		setUp := u.write("setup", fmt.Sprintf("#!/bin/sh\ncd %s\necho in >$NODEWAKE_NODE.booting\nwhile [ -e $NODEWAKE_NODE.wait ]; do sleep 0.1; done\n", u.work))
		u.upFrom(bin, fmt.Sprintf(upgradePolicy, setUp))
		return u
	}
	t.Run("stack first", func(t *testing.T) {
		u := start(t)
		u.goForward(u.upgradeStack, u.upgradeHeadNode)
		u.goBack(u.rollBackStack, u.rollBackHeadNode)
	})
	t.Run("head node first", func(t *testing.T) {
		u := start(t)
		u.goForward(func() {
			u.upgradeHeadNode()
			u.await("the new agent to change a sleeping node", func() bool { return u.inSlurm("p-n-3").cpus == "2,2:1:1" })
		}, u.upgradeStack)
		u.goBack(u.rollBackHeadNode, u.rollBackStack)
	})
}

// goForward upgrades with a job running, some pending, and a node in mid-boot.
func (u *upgrade) goForward(first, second func()) {
	before, after := u.renderedBy(u.released), u.renderedBy(u.current)
	for node, old := range before {
		if u.inSlurm(node) != old || after[node].cpus == old.cpus || after[node].memoryMiB >= old.memoryMiB {
			u.t.Fatalf("%s is %v in Slurm, and is to go from %v to %v; want other CPU settings and less memory", node, u.inSlurm(node), old, after[node])
		}
	}
	running := u.sbatch(held("running"), "-Cbusy")
	finishBoot := u.holdABoot("p-n-1")
	u.awaitBegun("running")
	// No pending job fits a new line. One waits for the busy node, and the others for sleeping nodes.
	queued := u.sbatch("true", fmt.Sprint("--mem=", before["p-busy-1"].memoryMiB))
	onHold := []job{
		u.sbatch("true", "--hold", "-Cawaited", fmt.Sprint("--mem=", before["p-awaited-1"].memoryMiB)),
		u.sbatch("true", "--hold", "-Cwhole", "--exclusive", fmt.Sprint("--mem-per-cpu=", before["p-whole-1"].memoryMiB/2)),
		u.sbatch("true", "--hold", "-Csocket", "-n2", "--ntasks-per-socket=2"),
	}

	first()
	second()
	u.awaitLines(after, "p-n-2", "p-n-3")
	booted := finishBoot()
	if got := u.inSlurm("p-busy-1"); got != before["p-busy-1"] {
		u.t.Errorf("the busy node is %v, want it still %v", got, before["p-busy-1"])
	}
	if o := u.outcome(queued); o.state != "PENDING" {
		u.t.Errorf("the queued job is %s, want it still pending", o.state)
	}

	u.let("running", running)
	for _, j := range onHold {
		u.release(j)
	}
	for _, j := range append(onHold, queued, booted) {
		u.wantCompleted(j)
	}
	u.awaitLines(after, "p-n-1", "p-busy-1", "p-awaited-1", "p-whole-1", "p-socket-1")
	u.awaitSettled()
}

// goBack follows docs/operating.md, with a job running on a new line and a node in mid-boot.
// The admin forgets to take the new fields out of the policy.
func (u *upgrade) goBack(first, second func()) {
	const newFields = `"max_node_age": "24h", "drained_timeout": "never", "unhealthy_reasons": ["check:*"], "pools"`
	u.run(u.current, "policy", "push", "--yes", u.write("new.json", strings.Replace(u.read("policy.json"), `"pools"`, newFields, 1)))
	running := u.sbatch(held("back"), "-Cbusy")
	finishBoot := u.holdABoot("p-n-2")
	u.awaitBegun("back")
	first()
	second()
	booted := finishBoot()
	u.wantCompleted(u.sbatch("true", "-wp-n-3"))

	// The released agent takes no change of policy while Slurm has the new lines, but for one that reshapes every pool.
	u.write("policy.json", strings.Replace(u.read("policy.json"), `"pools"`, `"memory_headroom": "8%", "pools"`, 1))
	u.run(u.released, "policy", "push", "--yes", "--wait=0", "policy.json")
	u.awaitRefusalOver("p-busy-1")
	u.let("back", running)
	u.wantCompleted(booted)
	u.awaitLines(u.renderedBy(u.released), "p-n-1", "p-n-2", "p-n-3", "p-busy-1", "p-awaited-1")
	u.awaitQuiet()

	starts := u.starts()
	for _, start := range starts {
		if start.LaunchedAt.IsZero() || start.RegisteredAt.IsZero() || start.TerminatedAt.IsZero() {
			u.t.Errorf("a wake lost part of its history: %+v", start)
		}
	}
	u.wantLaunched(len(starts))
}

// awaitRefusalOver waits until the agent won't restart slurmctld, because it can't keep a busy node's line.
func (u *upgrade) awaitRefusalOver(node string) {
	u.await("the agent to spare "+node, func() bool {
		agent, err := u.tables().Agent(u.t.Context())
		must(u.t, err)
		return strings.Contains(agent.Config.Error, "reshape node "+node)
	})
}

func (u *upgrade) upgradeStack()    { u.rollBackStack = u.replaceHandlers(u.functions) }
func (u *upgrade) upgradeHeadNode() { u.replaceAgent(u.current) }

// rollBackHeadNode leaves the released agent the marks in Slurm that only the new one makes.
func (u *upgrade) rollBackHeadNode() {
	const node = "p-whole-1"
	j := u.sbatch(held("marked"), "-w"+node)
	u.awaitBegun("marked")
	u.replaceAgent(u.released)
	comment := u.run("sinfo", "--noheader", "--nodes="+node, "--Format=Comment:200")
	u.run("scontrol", "update", "NodeName="+node, "Comment="+strings.Replace(strings.TrimSpace(comment), "nodewake:", "nodewake: held:", 1))
	u.run("scontrol", "update", "NodeName="+node, "State=DRAIN", "Reason=nodewake: making room in max_hourly_usd for job 1")
	u.let("marked", j)
	u.wantCompleted(u.sbatch("true", "-w"+node))
}

func (u *upgrade) install(program string) {
	build(u.t, u.work, "install", program, u.installed+".new")
	must(u.t, os.Rename(u.installed+".new", u.installed))
}

func (u *upgrade) replaceAgent(program string) {
	u.install(program)
	must(u.t, syscall.Kill(u.pid("agent"), syscall.SIGTERM))
	u.awaitAgentOf(strings.TrimPrefix(u.run(program, "--version"), "nodewake "))
}

// holdABoot submits a job, and keeps its node in mid-boot until finish is called.
func (u *upgrade) holdABoot(node string) (finish func() job) {
	wait := u.write(node+".wait", "")
	j := u.sbatch("true", "--nodelist", node)
	u.await(node+" to boot", func() bool { return u.read(node+".booting") != "" })
	instance := u.awaitState(node, lifecycle.Booting).InstanceID
	return func() job {
		if now := u.node(node); now.InstanceID != instance || u.outcome(j).state != "CONFIGURING" {
			u.t.Errorf("%s is %s on %s, want it still booting on %s", node, now.State, now.InstanceID, instance)
		}
		must(u.t, os.Remove(wait))
		return j
	}
}

// nodeSize is what a NodeName line promises a job.
type nodeSize struct {
	// cpus is the count, and then sockets:cores:threads.
	cpus      string
	memoryMiB int
}

func (u *upgrade) renderedBy(program string) map[string]nodeSize {
	sizes := map[string]nodeSize{}
	lines := regexp.MustCompile(`(?m)^NodeName=(\S+) .*`).FindAllStringSubmatch(u.run(program, "policy", "render", "policy.json"), -1)
	for _, line := range lines {
		setting := func(key string) string {
			return regexp.MustCompile(" " + key + `=(\d+)`).FindStringSubmatch(line[0])[1]
		}
		names, err := hostlist.Expand(line[1])
		must(u.t, err)
		for _, name := range names {
			sizes[string(name)] = readNodeSize(fmt.Sprintf("%s,%s:%s:%s %s",
				setting("CPUs"), setting("SocketsPerBoard"), setting("CoresPerSocket"), setting("ThreadsPerCore"), setting("RealMemory")))
		}
	}
	return sizes
}

func readNodeSize(text string) (size nodeSize) {
	_, _ = fmt.Sscan(text, &size.cpus, &size.memoryMiB) // What is missing stays zero, and matches no line.
	return size
}

// inSlurm waits out a restart of slurmctld.
func (u *upgrade) inSlurm(node string) (size nodeSize) {
	u.await("slurmctld to show "+node, func() bool {
		out, _, _ := u.try("sinfo", "--noheader", "--Node", "--nodes", node, "--format=%c,%z %m")
		size = readNodeSize(out)
		return size.memoryMiB > 0
	})
	return size
}

func (u *upgrade) awaitLines(want map[string]nodeSize, nodes ...string) {
	u.t.Helper()
	u.await(fmt.Sprint("the wanted lines of ", nodes), func() bool {
		return !slices.ContainsFunc(nodes, func(node string) bool { return u.inSlurm(node) != want[node] })
	})
}
