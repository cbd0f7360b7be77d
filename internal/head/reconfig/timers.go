package reconfig

import (
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

const (
	// closingTime is how long a new config waits for the release of stale nodes
	// that have no job. A node that misses the restart is out of service until the
	// next. A release takes the fence's slurm.SavedWithin, and several round
	// trips to the cloud, any of which can meet a function's cold start.
	closingTime = slurm.SavedWithin + 24*time.Second
	// restartEvery limits the restarts that return reshaped nodes to service
	// while other nodes of the same change still wait.
	restartEvery = 10 * time.Minute
	// shortestPause and longestPause bound the time between two steps.
	shortestPause, longestPause = 2 * time.Second, 30 * time.Second
	// retryAfter is the time from a failed step to the next.
	retryAfter = 5 * time.Second
	// prologExit is how long slurmctld gets for each prolog that is let go before a
	// restart. It is ten times what it took for each of two dozen that exited at once.
	prologExit = 5 * time.Millisecond
	// answerWithin is how long a restarted slurmctld has to answer before the old file is put back.
	answerWithin = 2 * time.Minute
	// answerPoll is how often a restarted slurmctld is asked.
	answerPoll = 100 * time.Millisecond
)

// pauseAfter grows with the time that a step took, because listing a long queue is expensive for slurmctld.
func pauseAfter(took time.Duration) time.Duration {
	return min(max(shortestPause, 4*took), longestPause)
}

func (c *Changer) since(t time.Time) time.Duration { return c.Host.Now().Sub(t) }
