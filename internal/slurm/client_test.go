package slurm_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/slurm"
)

// commands stands in for scontrol, squeue and scancel. The files in testdata/ are what
// Slurm 22.05.8 printed, with the host's name and kernel replaced.
type commands struct {
	slurm.Client
	log string
}

// answering makes the commands run a shell script.
func answering(t *testing.T, script string, env ...string) commands {
	t.Helper()
	dir, path := t.TempDir(), os.Getenv("PATH")
	program := []byte("#!/bin/sh\nprintf '%s\\0' \"$@\" END >>\"$LOG\"\n" + script + "\n")
	for _, name := range []string{"scontrol", "squeue", "scancel"} {
		must(t, os.WriteFile(filepath.Join(dir, name), program, 0o700))
	}
	t.Setenv("PATH", dir+":"+path)
	log := filepath.Join(dir, "log")
	return commands{slurm.New(append(env, "PATH="+path, "LOG="+log)), log}
}

// calls lists the arguments of each command that was run.
func (c commands) calls(t *testing.T) (calls [][]string) {
	t.Helper()
	log, err := os.ReadFile(c.log)
	must(t, err)
	for call := range strings.SplitSeq(strings.TrimSuffix(string(log), "\x00END\x00"), "\x00END\x00") {
		calls = append(calls, strings.Split(call, "\x00"))
	}
	return calls
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAnAdminsVariablesCannotChangeTheOutput(t *testing.T) {
	c := answering(t, `echo "<$SQUEUE_USERS$SCONTROL_FUTURE$SLURM_CLUSTERS $SLURM_TIME_FORMAT $SLURM_CONF>" >&2; exit 1`,
		"SQUEUE_USERS=me", "SCONTROL_FUTURE=1", "SLURM_CLUSTERS=other", "SLURM_TIME_FORMAT=relative", "SLURM_CONF=kept")
	_, err := c.Nodes(t.Context())
	same(t, "scontrol --all show nodes: exit status 1: < %s kept>", fmt.Sprint(err))
}

// An empty list would say that no node is busy and no job waits.
func TestOutputThatCannotBeReadIsAnError(t *testing.T) {
	for _, script := range []string{
		"head -n 3 testdata/nodes.txt",
		"echo NodeName=n1 CPUAlloc=1 State=MIXED",
		"echo 'Unable to contact slurm controller' >&2; exit 1",
	} {
		c := answering(t, script)
		_, errNodes := c.Nodes(t.Context())
		_, errJobs := c.Jobs(t.Context(), []slurm.JobKey{"1"})
		if slices.Contains([]error{errNodes, errJobs}, nil) {
			t.Errorf("%s: errors %v and %v", script, errNodes, errJobs)
		}
	}
}
