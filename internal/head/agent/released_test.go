package agent

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// copyingDisk is this machine, but keeps what is written.
type copyingDisk struct {
	thisMachine
	written json.RawMessage
}

func (d *copyingDisk) WriteFile(_ string, data []byte) error {
	d.written = data
	return nil
}

func (*copyingDisk) RemoveFile(string) error { return nil }

func TestReleasedStateFilesOpenWhole(t *testing.T) {
	fixture.Each(t, "head-node/state/*", func(t *testing.T, path string, stored []byte) {
		disk := &copyingDisk{}
		file := memoryFile{host: disk, path: path}
		m, err := file.load()
		fixture.Must(t, err)
		fixture.Must(t, file.save(m))
		fixture.WantWhole(t, stored, disk.written)
	})
}

func TestReleasedRestartingFileOpensWhole(t *testing.T) {
	fixture.Each(t, "head-node/*.restarting", func(t *testing.T, path string, stored []byte) {
		a := &agent{host: &copyingDisk{}}
		a.IncludeFile = filepath.Join(filepath.Dir(path), "nodewake.conf")
		fixture.Must(t, a.recallRestarting())
		fixture.WantWhole(t, stored, a.Restarting)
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

func TestReleasedNodeCommentOpensWhole(t *testing.T) {
	stored := strings.TrimSpace(string(fixture.Read(t, "head-node/node-comment.txt")))
	wake, instance := readComment(stored)
	if wake == "" || instance == "" || comment(wake, instance) != stored {
		t.Errorf("read %q as wake %q and instance %q", stored, wake, instance)
	}
}
