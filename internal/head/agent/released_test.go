package agent

import (
	"encoding/json"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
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
