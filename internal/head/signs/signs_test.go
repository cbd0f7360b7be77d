package signs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// save replaces a file as slurmctld does.
func save(t *testing.T, dir, name string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path+".new", nil, 0o600), os.Rename(path+".new", path))
}

func TestEachSaveIsToldOnce(t *testing.T) {
	var s stateFiles
	dir := t.TempDir()
	if _, readable := s.look(dir); readable {
		t.Error("a folder that slurmctld has never written to counts as its own")
	}
	save(t, dir, "node_state")
	s.look(dir)
	for name, change := range map[string]Changes{"job_state": Jobs, "node_state": Nodes, "resv_state": Reservations, "part_state": Settings, "heartbeat": 0} {
		for range 2 {
			save(t, dir, name)
			first, readable := s.look(dir)
			if second, _ := s.look(dir); first != change || second != 0 || !readable {
				t.Errorf("a save of %s gave %b and then %b, want %b once", name, first, second, change)
			}
		}
	}
	must(t, os.RemoveAll(dir))
	if _, readable := s.look(dir); readable {
		t.Error("a folder that has gone is still readable")
	}
}

func TestTheLogIsFollowedByName(t *testing.T) {
	const registered = "[2027-01-02T07:00:00.000] Node p-n-1 now responding\n"
	path := filepath.Join(t.TempDir(), "slurmctld.log")
	write := func(text string) func() {
		return func() {
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
			must(t, err)
			_, err = file.WriteString(text)
			must(t, err, file.Close())
		}
	}
	var tail logTail
	for _, step := range []struct {
		story    string
		do       func()
		want     Changes
		readable bool
	}{
		{"there is none", func() {}, 0, false},
		{"it has old lines", write(registered), 0, true},
		{"a node registers", write(registered), Registration, true},
		{"the agent reads the nodes", write("debug2: Processing RPC: REQUEST_NODE_INFO from UID=0\n"), 0, true},
		{"half a line comes", write(registered[:45]), 0, true},
		{"and the rest", write(registered[45:]), Registration, true},
		{"an admin drains a node", write("update_node: node p-n-1 state set to DRAINED\n"), Nodes, true},
		{"a node falls silent", write("error: Nodes p-n-1 not responding, setting DOWN\n"), Nodes, true},
		{"slurmctld starts", write("Running as primary controller\n"), Settings, true},
		{"it is truncated", func() { must(t, os.Truncate(path, 0)) }, anyLine, true},
		{"a node registers after that", write(registered), Registration, true},
		{"it is rotated", func() { must(t, os.Rename(path, path+".1")) }, 0, false},
		{"the new one is longer already", write(strings.Repeat("x\n", 100)), anyLine, true},
		{"it floods", write(strings.Repeat("x\n", mostRead)), anyLine, true},
		{"nothing happens", func() {}, 0, true},
	} {
		step.do()
		if got, readable := tail.look(path); got != step.want || readable != step.readable {
			t.Errorf("%s: changes %b and readable %t, want %b and %t", step.story, got, readable, step.want, step.readable)
		}
	}
}

func TestOnlyRegularFilesAreLogs(t *testing.T) {
	for _, path := range []string{"", os.DevNull, t.TempDir()} {
		if seen := new(Watcher).Look(Sources{LogFile: path}); seen != (Seen{}) {
			t.Errorf("%q gave %+v", path, seen)
		}
	}
}

func TestALookThatHangsIsLeftBehindAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Watcher
		answer, looks := make(chan Seen), 0
		look := func() Seen {
			looks++
			return <-answer
		}
		for range 3 {
			if seen := w.within(answerWithin, look); seen != (Seen{}) {
				t.Errorf("a folder that hangs gave %+v", seen)
			}
		}
		want := Seen{Changes: Jobs, HasState: true}
		answer <- want
		synctest.Wait()
		if seen := w.within(answerWithin, look); seen != want || looks != 1 {
			t.Errorf("%d looks gave %+v, want one and %+v", looks, seen, want)
		}
	})
}
