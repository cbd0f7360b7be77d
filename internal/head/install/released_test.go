package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

func TestReleasedManifestsOpenWhole(t *testing.T) {
	fixture.Each(t, "head-node/install/*/install.json", func(t *testing.T, path string, stored []byte) {
		root := Root(t.TempDir())
		fixture.Must(t, os.CopyFS(filepath.Join(string(root), "etc", "nodewake"), os.DirFS(filepath.Dir(path))))
		manifest, _, err := ReadManifest(root)
		fixture.Must(t, err)
		fixture.WantWhole(t, stored, manifest)
	})
}

func TestReleasedPartitionStatesOpenWhole(t *testing.T) {
	fixture.Each(t, "head-node/partition-states.json", func(t *testing.T, path string, stored []byte) {
		fixture.WantWhole(t, stored, statesIn(path))
	})
}
