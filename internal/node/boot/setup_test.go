package boot

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"
)

func TestSetupEnvironment(t *testing.T) {
	w := fullWorld(t)
	w.script = "#!/bin/sh\necho $AWS_REGION $NODEWAKE_CLUSTER $NODEWAKE_NODE $NODEWAKE_PARTITION $NODEWAKE_POOL" +
		" $NODEWAKE_INSTANCE_ID $NODEWAKE_INSTANCE_TYPE $NODEWAKE_ZONE $NODEWAKE_ADDRESS >seen\n"
	w.node.settings.Setup.Object.SHA256 = fmt.Sprintf("%X", sha256.Sum256([]byte(w.script)))
	w.must(w.boot())
	w.wantFile("/seen", "eu-west-1 eda sim-big-3 sim big i-1 r7a.large eu-west-1b 10.0.0.7\n")
}

func TestFirstStartLastsUntilSetupSucceedsOnThisInstance(t *testing.T) {
	w := fullWorld(t)
	w.script = "#!/bin/sh\necho $NODEWAKE_FIRST_START >>seen\ntest -e works\n"
	w.wantFailure("exit status 1")
	w.put("/works", "")
	w.must(w.boot())
	w.must(w.boot())
	w.node.identity.InstanceID = "i-2"
	w.must(w.boot())
	w.wantFile("/seen", "true\ntrue\nfalse\ntrue\n")
}

func TestScriptThatCantBeRun(t *testing.T) {
	w := fullWorld(t)
	w.script, w.node.settings.Setup.Object.SHA256 = "#!/bin/sh\ntouch ran\n", strings.Repeat("0", 64)
	w.wantFailure("has the checksum")
	if w.node.has("/ran") || w.node.has(downloadedScript) {
		t.Error("a script with the wrong checksum was kept or run")
	}

	w = fullWorld(t)
	w.script = "echo hello\n"
	w.wantFailure("must start with a #! line")
}

func TestReportHasTheEndOfThisBootsLog(t *testing.T) {
	w := fullWorld(t)
	w.script = "#!/bin/sh\nseq 10000 20000\nprintf 'no \\377 licence\\n' >&2\nexit 3\n"
	w.wantFailure("exit status 3")
	log := w.report.Log
	if line, _, _ := strings.Cut(log, "\n"); len(line) != 5 || len(log) > tailBytes || !utf8.ValidString(log) || !strings.HasSuffix(log, "20000\nno ? licence\n") {
		t.Errorf("the log is %d bytes: %q", len(log), log)
	}

	w.script = "#!/bin/sh\necho again\nexit 4\n"
	w.wantFailure("exit status 4")
	if w.report.Log != "again\n" {
		t.Errorf("the second boot's log is %q", w.report.Log)
	}
}

func TestDaemonOutlivesTheScript(t *testing.T) {
	w := fullWorld(t)
	w.script = "#!/bin/sh\nsleep 600 &\nprintf %s $! >pid\n"
	w.must(w.boot())
	pid, err := strconv.Atoi(w.get("/pid"))
	w.must(err)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon had ended: %v", err)
	}
}

func TestTimeLimitEndsTheWholeGroup(t *testing.T) {
	w := fullWorld(t)
	// The pipe reaches its end only when the script and its child have both gone.
	w.must(syscall.Mkfifo(w.node.path("/pipe"), 0o600))
	pipe, err := os.OpenFile(w.node.path("/pipe"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	w.must(err)
	defer pipe.Close()
	w.script, w.node.settings.Setup.TimeoutSeconds = "#!/bin/sh\nexec >pipe\ntrap '' TERM\nsleep 600 &\nwait\n", 1
	w.wantFailure("time limit of 1s")
	w.must(pipe.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the script's child is still running: %v", err)
	}
}

func TestLaterStartKeepsTheScriptItWasLaunchedWith(t *testing.T) {
	w := fullWorld(t)
	w.script = "#!/bin/sh\necho first >>seen\n"
	w.node.settings.Setup.Object.SHA256 = checksum([]byte(w.script))
	w.must(w.boot())
	w.script = "no longer to be had"
	w.must(w.boot())
	w.wantFile("/seen", "first\nfirst\n")
}
