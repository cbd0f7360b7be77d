package hook_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/head/spool"
)

// patience only turns a hang into a failure.
const patience = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stateDir makes one whose name is too long for a socket's address.
func stateDir(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40))
	must(t, os.MkdirAll(spool.In(dir).Dir(), 0o700))
	return dir
}

type result struct {
	status int
	output string
}

type running chan result

func start(dir string, args ...string) running {
	env := map[string]string{"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "sim-p-[1-2]"}
	done := make(running, 1)
	go func() {
		var output strings.Builder
		status := hook.Main(append([]string{"--state-dir", dir}, args...), func(name string) string { return env[name] }, &output, &output)
		done <- result{status, output.String()}
	}()
	return done
}

func (r running) ends(t *testing.T, status int, saying string) {
	t.Helper()
	select {
	case got := <-r:
		if got.status != status || !strings.Contains(got.output, saying) {
			t.Errorf("exit %d saying %q, want %d saying %q", got.status, got.output, status, saying)
		}
	case <-time.After(patience):
		t.Fatal("the hook still runs")
	}
}

func listen(t *testing.T, dir string) net.Listener {
	t.Helper()
	listener, err := hook.Listen(dir)
	must(t, err)
	watchdog := time.AfterFunc(patience, func() { _ = listener.Close() })
	t.Cleanup(func() { watchdog.Reset(0) })
	return listener
}

func accept(t *testing.T, listener net.Listener) (conn net.Conn, call hook.Call) {
	t.Helper()
	conn, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, json.NewDecoder(conn).Decode(&call))
	return conn, call
}

func TestPowerHooksAreSpooledWithoutAnAgent(t *testing.T) {
	for _, kind := range []spool.Kind{spool.Resume, spool.Suspend, spool.ResumeFail} {
		dir := stateDir(t)
		start(dir, string(kind), "sim-p-[1-2]", "features").ends(t, 0, "")
		batch, err := spool.In(dir).Read()
		if e := batch.Entries; err != nil || len(e) != 1 || e[0].Kind != kind || e[0].Nodes != "sim-p-[1-2]" || e[0].At.IsZero() {
			t.Errorf("%s spooled %+v, error %v", kind, e, err)
		}
	}
}

func TestAHookThatCannotSpoolFailsButStillNudges(t *testing.T) {
	dir := t.TempDir()
	agent := listen(t, dir)
	start(dir, "resume", "sim-p-1").ends(t, 1, spool.In(dir).Dir())
	if _, call := accept(t, agent); call.Job != "" {
		t.Errorf("the nudge is %+v", call)
	}
}

func TestWrongUsage(t *testing.T) {
	for _, args := range [][]string{nil, {"resume"}, {"reboot", "n1"}, {"prolog", "n1"}, {"--what"}} {
		start(t.TempDir(), args...).ends(t, 2, "Usage:")
	}
}

func TestTheSitePrologsStatusIsPassedOn(t *testing.T) {
	for _, c := range []struct {
		script string
		result
	}{
		{"echo welcome", result{0, "welcome"}},
		{"echo refused >&2; exit 42", result{42, "refused"}},
		{"kill -KILL $$", result{1, "killed"}},
	} {
		program := filepath.Join(t.TempDir(), "prolog")
		must(t, os.WriteFile(program, []byte("#!/bin/sh\n"+c.script+"\n"), 0o700))
		start(stateDir(t), "--site-prolog", program, "prolog").ends(t, c.status, c.output)
	}
	start(stateDir(t), "--site-prolog", filepath.Join(t.TempDir(), "absent"), "prolog").ends(t, 1, "run the site's prolog")
}

func TestThePrologPassesWithoutAnAgent(t *testing.T) {
	dir := stateDir(t)
	start(filepath.Join(dir, "absent"), "prolog").ends(t, 0, "")
	start(dir, "prolog").ends(t, 0, "")
	must(t, listen(t, dir).Close()) // Leaves the socket's file, as a killed agent does.
	start(dir, "prolog").ends(t, 0, "")
	listen(t, dir) // The next agent takes its place, and never accepts.
	start(dir, "prolog").ends(t, 0, "")
}

func TestThePrologPassesWhateverTheAgentDoes(t *testing.T) {
	for name, answer := range map[string]string{
		"never answers":          "",
		"lets the lease run out": "3600000\n1\n",
		"talks nonsense":         "3600000\nsoon\n",
	} {
		t.Run(name, func(t *testing.T) {
			dir := stateDir(t)
			agent := listen(t, dir)
			prolog := start(dir, "prolog")
			conn, _ := accept(t, agent)
			fmt.Fprint(conn, answer)
			prolog.ends(t, 0, "")
		})
	}
}

func TestThePrologWaitsOnALeaseUntilTheAgentHangsUp(t *testing.T) {
	dir := stateDir(t)
	agent := listen(t, dir)
	leased := start(dir, "prolog")
	conn, call := accept(t, agent)
	if call.Job != "7" || call.Nodes != "sim-p-[1-2]" || call.At.IsZero() {
		t.Errorf("the call is %+v", call)
	}
	_, err := io.WriteString(conn, "3600000\n")
	must(t, err)

	start(dir, "prolog").ends(t, 0, "") // A later one, with no lease, has given up by now.
	if len(leased) > 0 {
		t.Error("the prolog left during its lease")
	}
	must(t, conn.Close())
	leased.ends(t, 0, "")
}

func TestOnlyTheOwnerAndGroupCanConnect(t *testing.T) {
	dir := stateDir(t)
	listen(t, dir)
	if info, err := os.Stat(filepath.Join(dir, "agent.sock")); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("the socket is %+v, error %v", info, err)
	}
}
