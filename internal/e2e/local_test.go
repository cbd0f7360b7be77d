//go:build e2e

package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

// supervisor is the parent of all of the cluster's daemons.
func (c *cluster) supervisor() int {
	c.t.Helper()
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(c.pid("agent")) + "/status")
	must(c.t, err)
	pid, err := strconv.Atoi(string(regexp.MustCompile(`PPid:\s+(\d+)`).FindSubmatch(stat)[1]))
	must(c.t, err)
	return pid
}

// detachedJob starts a job that leaves a process behind in a session of its own.
func (c *cluster) detachedJob() (pid int) {
	c.sbatch(`(setsid sh -c 'echo $$ >detached; exec sleep 600' &); sleep 600`, "--no-requeue")
	c.await("the detached process", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(c.read("detached")))
		return pid != 0
	})
	return pid
}

func wantEnded(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		if args, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline"); proc.Alive(pid) {
			t.Errorf("process %d is left: %q", pid, args)
		}
	}
}

func TestTwoClustersAndDownLeavesNoProcess(t *testing.T) {
	first := startCluster(t, fourCores)
	second := newCluster(t)
	second.dir = filepath.Join(second.work, "it's a folder; with a name "+strings.Repeat("far too long for a socket ", 4))
	second.up(fourCores)

	survivor := second.sbatch(held("survivor"))
	pids := []int{first.detachedJob(), first.supervisor()}
	first.fault("boot-hang")
	first.sbatch("true", "-wp-n-2")
	first.await("a second instance", func() bool { return len(first.instances()) == 2 })
	pids = append(pids, proc.Descendants(first.supervisor())...)
	if _, stderr, exit := first.try("nodewake", "local", "up", "--dir", first.dir); exit != 1 || !strings.Contains(stderr, "already running") {
		t.Errorf("a second up gave exit status %d and %q", exit, stderr)
	}

	first.run("nodewake", "local", "down", "--dir", first.dir)
	wantEnded(t, pids)
	if _, stderr, exit := first.try("nodewake", "status"); exit != 1 || !strings.Contains(stderr, "no cluster is running") {
		t.Errorf("status after down gave exit status %d and %q", exit, stderr)
	}
	second.let("survivor", survivor)

	first.up(fourCores)
	first.wantCompleted(first.sbatch("true"))
}

func TestKilledSupervisorLeavesNoProcess(t *testing.T) {
	c := startCluster(t, fourCores)
	pids := append([]int{c.detachedJob()}, proc.Descendants(c.supervisor())...)
	must(t, syscall.Kill(c.supervisor(), syscall.SIGKILL))
	for _, pid := range pids {
		c.await("process "+strconv.Itoa(pid)+" to end", func() bool { return !proc.Alive(pid) })
	}
}

func TestEndingAnInstanceEndsItsProcesses(t *testing.T) {
	c := startCluster(t, fourCores)
	pid := c.detachedJob()
	c.fault("terminate", "p-n-1")
	c.await("the instance to go", func() bool { return len(c.instances()) == 0 })
	wantEnded(t, []int{pid})
}

func TestOrdinaryUser(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.dir += "-with-a-name-too-long-for-slurms-sockets"
	uid := os.Getuid()
	if uid == 0 {
		const daemon = 1 // Slurm 26.05 refuses to run as nobody.
		uid, c.user = daemon, &syscall.Credential{Uid: daemon, Gid: daemon}
		must(t, os.Chown(c.work, daemon, daemon))
	}
	c.env[0] = strings.ReplaceAll(c.env[0], "sbin", "not-on-a-users-path")
	c.up(fourCores)
	c.wantCompleted(c.sbatch("srun id -u >uids", "-N2"))
	if got := c.read("uids"); got != strings.Repeat(strconv.Itoa(uid)+"\n", 2) {
		t.Errorf("the tasks ran as %q, want user %d on both nodes", got, uid)
	}
	c.awaitQuiet()
}

func TestUpLeavesOtherPeoplesFilesAlone(t *testing.T) {
	c := newCluster(t)
	c.write("c/etc/precious", "mine")
	if _, stderr, exit := c.try("nodewake", "local", "up", "--dir", c.dir); exit != 1 || !strings.Contains(stderr, "choose an empty folder") || c.read("c/etc/precious") != "mine" {
		t.Errorf("up gave exit status %d and %q, want a refusal", exit, stderr)
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.env = append(c.env, "TMPDIR="+c.work)
	out := c.run("nodewake", "local", "demo")
	for _, want := range []string{"runs on demo-large-1", "7 jobs ran on 3 instances", "job_started_at", "Cleaned up"} {
		if !strings.Contains(out, want) {
			t.Errorf("the demo doesn't say %q:\n%s", want, out)
		}
	}
}

func TestDemoCleansUpOnInterrupt(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.env = append(c.env, "TMPDIR="+c.work)
	demo := c.command(t.Context(), "nodewake", "local", "demo")
	out, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	var pids []int
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if pids == nil && strings.Contains(lines.Text(), "runs on") {
			pids = proc.Descendants(demo.Process.Pid)
			must(t, demo.Process.Signal(os.Interrupt))
		}
	}
	if err := demo.Wait(); err == nil || len(pids) < 5 {
		t.Errorf("the demo ended with %v and had the processes %v, want it interrupted with a cluster up", err, pids)
	}
	wantEnded(t, pids)
	if left, _ := os.ReadDir(c.work); len(left) > 0 {
		t.Errorf("the demo left %v", left)
	}
}
