//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// isolatedVariable tells a copy of the test program that it was given namespaces of its own.
const isolatedVariable = "NODEWAKE_TEST_ISOLATED"

// isolated says whether this process may boot nodes. One that may has a network
// of its own with loopback alone: its firewall isn't the machine's, and no
// packet can leave it.
func isolated(t testing.TB) bool {
	if os.Getenv(isolatedVariable) == "" {
		return false
	}
	routes, err := os.ReadFile("/proc/net/route")
	must(t, err)
	if os.Getppid() != 1 || strings.Count(string(routes), "\n") > 1 {
		t.Fatalf("%s is set, but this process has no namespaces of its own", isolatedVariable)
	}
	return true
}

// rerunIsolated runs the test program again in new namespaces, and returns what it printed.
func rerunIsolated(t testing.TB, flags ...string) string {
	self, err := os.Executable()
	must(t, err)
	args := []string{"--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"}
	if os.Getuid() != 0 {
		// slurmd and munged change users and groups, which takes a whole range of ids.
		args = append(args, "--map-root-user", "--map-auto")
	}
	// glibc resolves no IPv4 name on a machine whose only address is 127.0.0.1.
	// The shell stays, to collect the processes that lose their parents.
	const first = `ip link set lo up && ip address add 127.0.0.2/8 dev lo && "$@"; exit`
	cmd := exec.Command("unshare", append(append(args, "sh", "-c", first, "sh", self), flags...)...)
	// A longer path would make local mode name its folder by a process id, which a node can't see.
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "TMPDIR=/tmp")
	// The signal follows the thread that started the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("in namespaces of its own, which need root, or user namespaces and a range in /etc/subuid: %v\n%s", err, out)
	}
	return string(out)
}
