package noderules

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

func TestTimersAreInOrder(t *testing.T) {
	for _, c := range []struct {
		shorter, longer time.Duration
		otherwise       string
	}{
		{slurm.SavedWithin, slurmconf.SuspendTimeout, "the fence ends before it counts"},
		{KillRetriedFor, slurmconf.SuspendTimeout, "the fence ends while slurmctld still sends an old kill"},
		// Slurm rounds both the boot time and the last response.
		{2 * slurmResolution, UndrainAfter, "a boot time can still come out later than the UNDRAIN"},
		{2 * slurmResolution, claimedBootWithin, "rounding hides a slurmd -b"},
	} {
		if c.shorter >= c.longer {
			t.Errorf("%v must be under %v, or %s", c.shorter, c.longer, c.otherwise)
		}
	}
}
