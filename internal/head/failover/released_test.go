package failover

import (
	"path/filepath"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

func TestReleasedLeaseOpensWhole(t *testing.T) {
	fixture.Each(t, "head-node/lease.json", func(t *testing.T, path string, stored []byte) {
		l, err := Config{Dir: filepath.Dir(path)}.readLease()
		fixture.Must(t, err)
		fixture.WantWhole(t, stored, l)
	})
}
