package agent

import "time"

// lookAgainAt has the next turn come by a moment at the latest. Each turn asks anew.
func (a *agent) lookAgainAt(at time.Time) {
	if !at.IsZero() && (a.dueAt.IsZero() || at.Before(a.dueAt)) {
		a.dueAt = at
	}
}

// pauseUntilDue cuts a pause short for the moments that the turn has asked for.
func (a *agent) pauseUntilDue(pause time.Duration) time.Duration {
	due := a.dueAt
	a.dueAt = time.Time{}
	if due.IsZero() {
		return pause
	}
	return min(pause, max(0, -a.since(due)))
}

// jobsChangedSince says whether a job may have come, started, changed or ended since a listing that began then.
func (a *agent) jobsChangedSince(time.Time) bool { return true }

// reservationsChangedSince is the same for the reservations.
func (a *agent) reservationsChangedSince(time.Time) bool { return true }
