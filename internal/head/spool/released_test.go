package spool

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

func TestReleasedEntriesOpenWhole(t *testing.T) {
	paths := fixture.Glob(t, "head-node/spool/*")
	batch, err := In(filepath.Dir(filepath.Dir(paths[0]))).Read()
	fixture.Must(t, err)
	if len(batch.Entries) != len(paths) {
		t.Fatalf("read %d of %d entries; the damaged ones are %q", len(batch.Entries), len(paths), batch.Damaged)
	}
	for i, entry := range batch.Entries {
		stored, err := os.ReadFile(paths[i])
		fixture.Must(t, err)
		entry.Version = 1 // Read clears it.
		fixture.WantWhole(t, stored, entry)
	}
	for _, kind := range []Kind{Resume, Suspend, ResumeFail} {
		fixture.Glob(t, "head-node/spool/*-"+string(kind)+".json")
	}
}
