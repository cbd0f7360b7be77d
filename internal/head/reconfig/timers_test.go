package reconfig

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

func TestTimersAreInOrder(t *testing.T) {
	const restartAndRollback = 2 * answerWithin
	for why, order := range map[string][2]time.Duration{
		"an idle node's fence is saved, and seen by a step, before the restart stops waiting for it": {slurm.SavedWithin + shortestPause, closingTime},
		"a failed step is repeated while the restart still waits":                                    {retryAfter, closingTime},
		"a restarted slurmctld is asked more than once before a rollback":                            {answerPoll, answerWithin},
		"no fence runs out while the agent is busy with a restart":                                   {restartAndRollback, slurmconf.SuspendTimeout},
		"jobs can start for most of the time between two restarts":                                   {2 * restartAndRollback, restartEvery},
		"a step comes between two restarts":                                                          {pauseAfter(time.Hour), restartEvery},
	} {
		if order[0] >= order[1] {
			t.Errorf("%v must be less than %v, so that %s", order[0], order[1], why)
		}
	}
}
