package slurm_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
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
