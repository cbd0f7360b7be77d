package slurm_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// savedJob is a record of Slurm 22.05's state file, with only the fields round those that NoKill reads filled in.
func savedJob(t *testing.T, id uint32, start int64, killOnNodeFail uint16) []byte {
	data, err := binary.Append(nil, binary.BigEndian, struct {
		ID, User, Group              uint32
		Between                      [84]byte
		LastSchedEval, Preempt       int64
		Start, End                   int64
		OtherTimes                   [6]int64
		SiteFactor                   uint32
		DirectPriority               uint16
		State                        uint32
		KillOnNodeFail, Batch        uint16
		BeginTime, Accrue, Submitted int64
	}{id, 1000, 100, [84]byte{}, start, 0, start, start + 60, [6]int64{}, 0, 0, 1, killOnNodeFail, 1, start, start, start})
	must(t, err)
	return data
}

func TestNoKillTellsJobsApartThatStartedTogether(t *testing.T) {
	dir, started := t.TempDir(), at(0)
	ask := func(version byte) (map[slurm.JobKey]bool, error) {
		header := append([]byte("\x00\x00\x00\x11PROTOCOL_VERSION\x00"), version, 0)
		state := slices.Concat(header, savedJob(t, 1, started.Unix(), 1), savedJob(t, 2, started.Unix(), 0), savedJob(t, 3, started.Unix(), 1), savedJob(t, 4, 0, 0))
		must(t, os.WriteFile(filepath.Join(dir, "job_state"), state, 0o600))
		var runs []slurm.Run
		for _, key := range []slurm.JobKey{"1", "2", "3", "4"} {
			runs = append(runs, slurm.Run{Job: slurm.Job{Key: key, StartedAt: started}, User: 1000, Group: 100})
		}
		return answering(t, `echo "StateSaveLocation = $DIR"`, "DIR="+dir).NoKill(t.Context(), runs)
	}
	got, err := ask(38)
	must(t, err)
	same(t, map[slurm.JobKey]bool{"1": false, "2": true, "3": false}, got) // The last was saved before it started.
	if _, err := ask(99); err == nil || !strings.Contains(err.Error(), "upgrade nodewake") {
		t.Errorf("a file of an unknown release gave %v, want advice to upgrade", err)
	}
}

func TestSignalSaysWhenItReachedNothing(t *testing.T) {
	const ended = "echo 'scancel: error: Kill job error on job id 7: Invalid job id specified' >&2; exit 1"
	for script, want := range map[string]bool{
		ended:      true,
		"exit 229": true, // It ended after scancel had listed it.
		"echo 'scancel: error: Socket timed out' >&2; exit 1": false,
		"kill -KILL $$":                        false,
		`[ "$1" = --batch ] && exit; ` + ended: false, // The script got it, and ended the job.
	} {
		c := answering(t, `case $0 in *squeue) echo 7.0; exit;; esac; `+script)
		err := c.Signal(t.Context(), slurm.Job{Key: "7", ID: "7", Batch: true}, "HUP")
		if err == nil || errors.Is(err, slurm.ErrEnded) != want {
			t.Errorf("with a scancel that does %q: got %v, want it ErrEnded: %t", script, err, want)
		}
	}
}

func TestManyJobsAreRequeuedInFewCallsDespiteARefusal(t *testing.T) {
	var ids []lifecycle.JobID
	for task := range 102 {
		ids = append(ids, lifecycle.JobID("7_"+strconv.Itoa(task)))
	}
	c := answering(t, "exit 1")
	if c.RequeueAll(t.Context(), ids) == nil {
		t.Error("the refusal went unreported")
	}
	same(t, [][]string{{"requeue", "Incomplete", "7_100,7_101"}}, c.calls(t)[1:])
}
