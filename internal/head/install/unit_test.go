package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/head/install"
)

func TestTheAgentCommandRunsTheSlimProgramOnlyIfItsVersionMatches(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my $bin")
	must(t, os.Mkdir(dir, 0o755))
	program, slim := filepath.Join(dir, "nodewake"), filepath.Join(dir, "nodewake-agent")
	put := func(path, version string) {
		script := "#!/bin/sh\n[ $1 = --version ] && exec echo \"${0##*/}\" " + version + "\nprintf '%s|' \"${0##*/}\" \"$@\"\n"
		must(t, os.WriteFile(path, []byte(script), 0o755))
	}
	want := func(when string, command []string, ran, stale string) {
		t.Helper()
		if got, err := exec.Command(command[0], command[1:]...).Output(); err != nil || string(got) != ran {
			t.Errorf("%s, it ran %q, want %q; error %v", when, got, ran, err)
		}
		if got := install.StaleAgent(t.Context(), program); got != stale {
			t.Errorf("%s, the stale agent is %q, want %q", when, got, stale)
		}
	}
	const arg = "--restart-command=echo '$HOME' *"
	put(program, "v2")
	want("with nodewake alone", install.AgentCommand(program, arg), "nodewake|agent|"+arg+"|", "")
	put(slim, "v2")
	command := install.AgentCommand(program, arg)
	want("with both", command, "nodewake-agent|"+arg+"|", "")
	put(program, "v1")
	want("after nodewake alone was replaced", command, "nodewake|agent|"+arg+"|", slim)
	must(t, os.Remove(slim))
	want("after a downgrade", command, "nodewake|agent|"+arg+"|", "")
}

func TestTheUnitAndTheDropInNameTheSlimAgent(t *testing.T) {
	h := newHeadNode(t, "24.11.5", "SlurmctldHost=a\nSlurmctldHost=b\nStateSaveLocation="+t.TempDir()+"\n"+plainConf)
	h.host.Live, h.settings.Controller = false, "a"
	h.steer("nodewake-agent", "#!/bin/sh\n")
	must(t, h.install())
	for _, file := range []string{"nodewake-agent.service", "slurmctld.service.d/nodewake.conf"} {
		unit := strings.ReplaceAll(h.read("etc/systemd/system/"+file), h.bin, "/bin")
		wantIn(t, unit, `/bin/sh -c "slim=$$1; `, `agent \"$$@\"" /bin/nodewake /bin/nodewake-agent --include-file=`)
	}
}

// systemd signals the process that it started, so the shell must become the agent.
func TestTheAgentReplacesTheShellThatChoseIt(t *testing.T) {
	for _, slimVersion := range []string{"v1", "v2"} {
		program := filepath.Join(t.TempDir(), "nodewake")
		for path, version := range map[string]string{program: "v2", program + "-agent": slimVersion} {
			must(t, os.WriteFile(path, []byte("#!/bin/sh\n[ $1 = --version ] && exec echo \"${0##*/}\" "+version+"\nprintf %s $$\n"), 0o755))
		}
		command := install.AgentCommand(program, "--reconfigure")
		cmd := exec.Command(command[0], command[1:]...)
		pid, err := cmd.Output()
		must(t, err)
		if string(pid) != strconv.Itoa(cmd.Process.Pid) {
			t.Errorf("beside nodewake-agent %s, the agent is process %s and the shell %d", slimVersion, pid, cmd.Process.Pid)
		}
	}
}
