package hook_test

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/head/journal"
)

// A slurmctld that is stopping answers nobody, and waits for each queued hook.
func TestJobEndAsksAFailingSlurmOnceAndKeepsOnlyOurJobs(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for name, text := range map[string]string{"squeue": "#!/bin/sh\necho >>" + dir + "/asked; exit 1\n", "nodewake.conf": "NodeName=p-n-[1-2]\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, job := range [][2]string{{"1", "p-n-1"}, {"2", "metal1"}, {"3", ""}, {"4", "metal1,p-n-2"}} {
		env := map[string]string{"JOBID": job[0], "NODES": job[1], "START": "100", "END": "160", "PROCS": "2"}
		args := []string{"--state-dir", dir, "--include-file", filepath.Join(dir, "nodewake.conf"), "job-end"}
		hook.Main(args, func(name string) string { return env[name] }, io.Discard, io.Discard)
	}
	batch, err := (&journal.Reader{Journal: journal.Journal(dir)}).Read(9)
	if got := batch.Entries; err != nil || len(got) != 2 || got[0].Job != "1" || got[1].Job != "4" || got[1].Total.CPUs != 2 || !got[1].OnlyCPUs {
		t.Errorf("the journal has %+v (%v), want jobs 1 and 4 with only their CPUs", got, err)
	}
	if asked, _ := os.ReadFile(filepath.Join(dir, "asked")); len(asked) != 1 {
		t.Errorf("squeue ran %d times, want once", len(asked))
	}
}

// With a backup controller, the journal is in the shared folder and the socket isn't.
func TestJobEndTellsTheAgentEvenIfTheJournalFails(t *testing.T) {
	dir := t.TempDir()
	listener, err := hook.Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	env := map[string]string{"JOBID": "1", "NODES": "p-n-1", "START": "100", "END": "160", hook.AgentDirVariable: dir}
	args := []string{"--state-dir", filepath.Join(dir, "missing"), "--include-file", filepath.Join(dir, "nodewake.conf"), "job-end"}
	hook.Main(args, func(name string) string { return env[name] }, io.Discard, io.Discard)
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var call hook.Call
	if err := json.NewDecoder(conn).Decode(&call); err != nil || !call.JobEnded || call.Job != "" {
		t.Errorf("the agent got %+v (%v)", call, err)
	}
}
