package proc_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

const insideVariable = "NODEWAKE_TEST_FAMILY"

// withFamily runs body in a process of its own, because a family takes over
// all of its process's children for good.
func withFamily(t *testing.T, body func(*proc.Family)) {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		self, err := os.Executable()
		must(t, err)
		cmd := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		cmd.Env = append(os.Environ(), insideVariable+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	family, err := proc.Adopt()
	must(t, err)
	defer family.End()
	body(family)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startScript returns once the script has written a process id to descriptor 3.
func startScript(t *testing.T, family *proc.Family, script string) (child *proc.Child, pid int) {
	t.Helper()
	said, say, err := os.Pipe()
	must(t, err)
	defer said.Close()
	cmd := exec.Command("sh", "-c", script)
	cmd.ExtraFiles = []*os.File{say}
	child, err = family.Start(cmd, filepath.Join(t.TempDir(), "log"))
	must(t, err)
	must(t, say.Close())
	_, err = fmt.Fscan(bufio.NewReader(said), &pid)
	must(t, err)
	return child, pid
}

func TestEndReachesADetachedDescendant(t *testing.T) {
	withFamily(t, func(family *proc.Family) {
		child, daemon := startScript(t, family, `(setsid sh -c 'trap "" TERM HUP; echo $$ >&3; exec sleep 120' &)`)
		<-child.Done()
		if !proc.Alive(daemon) || !slices.Contains(proc.Descendants(os.Getpid()), daemon) {
			t.Fatal("the daemon didn't stay in the family when its parents exited")
		}
		family.End()
		if left := proc.Descendants(os.Getpid()); proc.Alive(daemon) || len(left) > 0 {
			t.Errorf("still there: %v", left)
		}
		if _, err := family.Start(exec.Command("true"), os.DevNull); err == nil {
			t.Error("an ended family started a process")
		}
	})
}

func TestAChildSaysHowItEnded(t *testing.T) {
	withFamily(t, func(family *proc.Family) {
		for _, c := range []struct {
			script string
			grace  time.Duration
			want   string
		}{
			{`trap "" TERM; echo $$ >&3; exit 0`, time.Minute, "<nil>"},
			{`trap "" TERM; echo $$ >&3; exit 3`, time.Minute, "exit status 3"},
			{`echo $$ >&3; exec sleep 120`, time.Minute, "terminated"},
			{`trap "" TERM; echo $$ >&3; exec sleep 120`, time.Millisecond, "killed"},
		} {
			child, pid := startScript(t, family, c.script)
			child.Stop(c.grace)
			if got := fmt.Sprint(child.Err()); !strings.Contains(got, c.want) || child.PID() != pid || proc.Alive(pid) {
				t.Errorf("%s: ended with %s, want %s", c.script, got, c.want)
			}
		}
	})
}
