package reconfig

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// disk reads this machine's files, and does nothing else.
type disk struct{ Host }

func (disk) ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }

func TestReleasedRestartingFileOpensWhole(t *testing.T) {
	fixture.Each(t, "head-node/*.restarting", func(t *testing.T, path string, stored []byte) {
		var memory Memory
		fixture.Must(t, New(Config{Host: disk{}, IncludeFile: filepath.Join(filepath.Dir(path), "nodewake.conf")}, &memory).Recover(true))
		fixture.WantWhole(t, stored, memory.Restarting)
	})
}

func TestReleasedIncludeFileOpensWhole(t *testing.T) {
	text := fixture.Read(t, "head-node/nodewake.conf")
	file, err := readIncludeFile(text)
	fixture.Must(t, err)
	if len(file.names) != 112 || len(file.partitions) != 3 || file.partitions["full"] != 2048 {
		t.Errorf("read %d nodes and the partitions %v", len(file.names), file.partitions)
	}
	line := file.nodes["reserved-g6-xlarge-10"]
	origin := place{partition: "reserved", pool: "g6-xlarge", shape: "0f33e724"}
	if line == nil || line.origin != origin || line.cpus != 4 || line.memory != 15564 || line.gpus != 1 || line.gpuModel != "l4" || !slices.Contains(line.features, "g6") {
		t.Errorf("read the GPU pool's line as %+v", line)
	}
	gres, stored := string(slurmconf.Gres(text)), string(fixture.Read(t, "head-node/"+slurmconf.GresFile))
	if gres != stored {
		t.Errorf("its gres file is now\n%s\nwant\n%s", gres, stored)
	}
}
