package reconfig

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// disk reads this machine's files, and does nothing else.
type disk struct{ Host }

func (disk) ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }

func TestReleasedRestartingFileOpensWhole(t *testing.T) {
	fixture.Each(t, "head-node/*.restarting", func(t *testing.T, path string, stored []byte) {
		var memory Memory
		fixture.Must(t, New(Config{Host: disk{}, IncludeFile: filepath.Join(filepath.Dir(path), "nodewake.conf")}, &memory).Recover(true))
		fixture.WantWhole(t, stored, memory.Restart)
	})
}

func TestReleasedIncludeFileOpensWhole(t *testing.T) {
	text := fixture.Read(t, "head-node/nodewake.conf")
	file, err := slurmconf.Read(text)
	fixture.Must(t, err)
	if len(file.Names) != 112 || len(file.Partitions) != 3 || file.DefMemPerCPU("full") != 2048 {
		t.Errorf("read %d nodes and the partitions %v", len(file.Names), file.Partitions)
	}
	line := file.Nodes["reserved-g6-xlarge-10"]
	origin := slurmconf.Origin{Partition: "reserved", Pool: "g6-xlarge", Shape: "0f33e724"}
	if line == nil || line.Origin != origin || line.CPUs != 4 || line.MemoryMiB != 15564 || line.GPUs != 1 || line.GPUModel != "l4" || !slices.Contains(line.Features, "g6") {
		t.Errorf("read the GPU pool's line as %+v", line)
	}
	gres, stored := string(slurmconf.Gres(text)), string(fixture.Read(t, "head-node/"+slurmconf.GresFile))
	if gres != stored {
		t.Errorf("its gres file is now\n%s\nwant\n%s", gres, stored)
	}
}

func TestTheThreeStoredStatesOfARestartKeepTheirMeaning(t *testing.T) {
	for stored, want := range map[string]UnfinishedRestart{
		`{}`:                        {},
		`{"restarting":{}}`:         {Owed: true},
		`{"restarting":{"p":"UP"}}`: {Owed: true, Reopen: partitionStates{"p": slurm.PartitionUp}},
	} {
		var read Memory
		fixture.Must(t, json.Unmarshal([]byte(stored), &read))
		written, err := json.Marshal(Memory{Restart: want})
		if err != nil || string(written) != stored || read.Restart.Owed != want.Owed || !maps.Equal(read.Restart.Reopen, want.Reopen) {
			t.Errorf("%s is read as %+v, and %+v is written as %s: %v", stored, read.Restart, want, written, err)
		}
	}
}
