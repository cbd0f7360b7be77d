package probe

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// recordDelay is how long after a job's end its last timestamp may take to be stored.
const recordDelay = 15 * time.Second

// trial is one job, and the wake that it caused.
type trial struct {
	node        lifecycle.NodeName
	job         slurm.JobKey
	submittedAt time.Time
	// state is empty once Slurm has forgotten the job.
	state   slurm.JobState
	endedAt time.Time
	wake    lifecycle.Lifecycle
	logged  string
}

// owns says whether this trial caused a wake, including one that failed before the agent could name its job.
func (t *trial) owns(l *lifecycle.Lifecycle) bool {
	if l.Node != t.node || startup.Began(l).Before(t.submittedAt.Add(-time.Second)) {
		return false
	}
	return l.Job == lifecycle.JobID(t.job) || (l.Job == "" && l.Outcome == lifecycle.Failed)
}

func (t *trial) observe(state slurm.JobState, now time.Time) {
	t.state = state
	switch state {
	case slurm.JobPending, slurm.JobConfiguring, slurm.JobRunning, slurm.JobCompleting:
	default:
		t.endedAt = cmp.Or(t.endedAt, now)
	}
}

// launched says that the pool's next job would get a launch of its own. After 10 s it is true anyway, in case
// Slurm leaves this job pending.
func (t *trial) launched(now time.Time) bool {
	return !t.wake.LaunchRequestedAt.IsZero() || !t.endedAt.IsZero() || now.Sub(t.submittedAt) > 10*time.Second
}

func (t *trial) done(now time.Time) bool {
	w := &t.wake
	recorded := !w.JobStartedAt.IsZero() && !w.SlurmdStartedAt.IsZero()
	return !t.endedAt.IsZero() && (recorded || w.Outcome == lifecycle.Failed || now.Sub(t.endedAt) > recordDelay)
}

func (t *trial) progress() string {
	w := &t.wake
	if took, known := w.Startup(); known {
		return "started in " + text.Seconds(new(took.Seconds()))
	}
	switch {
	case w.Outcome == lifecycle.Failed:
		return "failed: " + w.Reason
	case t.state == slurm.JobPending:
		return "pending"
	case w.InstanceID != "":
		return "booting on " + string(w.InstanceID)
	case !t.endedAt.IsZero():
		return "ended as " + cmp.Or(strings.ToLower(string(t.state)), "unknown")
	case len(w.Attempts) > 0:
		return fmt.Sprintf("waking; launch %d failed: %s", len(w.Attempts), w.Attempts[len(w.Attempts)-1].Error)
	}
	return "waking"
}
