package agent

import (
	"time"

	"github.com/nodewake/nodewake/internal/head/signs"
)

// Signs tells of changes in Slurm, with no call to slurmctld.
type Signs interface {
	Look(signs.Sources) signs.Seen
}

// urgency is how soon some news needs a turn.
type urgency int

const (
	noNews urgency = iota
	// routine news is taken in once a second at most, however many jobs start and end.
	routine
	// registration lets the jobs of a node start.
	registration
	// urgent is a wake, a release, or word from the cloud.
	urgent
)

// news is what the hooks, the signs and the cloud have told of. It decides only when Slurm is read.
type news struct {
	// urgency is the greatest since the last turn began.
	urgency          urgency
	hasState, hasLog bool
	// These are when the last sign of each kind was seen.
	jobsAt, reservationsAt, settingsAt, registrationAt time.Time
	// jobCalledAt is when a job's prolog or end was last heard of.
	jobCalledAt time.Time
	// noRegistrationAt is the last look up to which the log had told of no registration that is still unread.
	noRegistrationAt time.Time
	// logIsMute says that the log lacked the last registration, as when slurmctld still writes to a rotated file.
	logIsMute bool
	// polled is the reason that logPolling last gave.
	polled string
}

func (a *agent) hear(u urgency) { a.news.urgency = max(a.news.urgency, u) }

// look takes in the news since the last look. It makes no call to slurmctld.
func (a *agent) look() {
	n := &a.news
	var seen signs.Seen
	if a.Signs != nil {
		seen = a.Signs.Look(signs.Sources{StateDir: a.rules.StateDir, LogFile: a.rules.InfoLog})
	}
	if seen.HasState != n.hasState { // Changes may have gone unseen, or will.
		seen.Changes |= signs.Jobs | signs.Nodes | signs.Reservations
	}
	if seen.HasLog != n.hasLog {
		seen.Changes |= signs.Nodes
	}
	n.hasState, n.hasLog = seen.HasState, seen.HasLog
	now := a.host.Now()
	if a.prologs.TakeJobNews() {
		seen.Changes, n.jobCalledAt = seen.Changes|signs.Jobs, now
	}
	for change, at := range map[signs.Changes]*time.Time{
		signs.Jobs: &n.jobsAt, signs.Reservations: &n.reservationsAt, signs.Settings: &n.settingsAt, signs.Registration: &n.registrationAt,
	} {
		if seen.Has(change) {
			*at = now
		}
	}
	if seen.Changes != 0 {
		a.hear(routine)
	}
	switch {
	case seen.Has(signs.Registration):
		n.logIsMute = false
		if a.Nodes.anyBooting() { // The site's own nodes register too.
			a.hear(registration)
		}
	case !a.registrationIsUnread() && seen.HasLog:
		n.noRegistrationAt = now
	}
}

// hearsOfChanges says that the hooks can call, and that slurmctld's saves can be seen.
func (a *agent) hearsOfChanges() bool { return a.news.hasState && a.troubles.disk[listening] == "" }

func (a *agent) hearsOfRegistrations() bool { return a.news.hasLog && !a.news.logIsMute }

// registrationIsUnread says that the log has told of one since the last good reading.
func (a *agent) registrationIsUnread() bool { return a.news.registrationAt.After(a.nodesReadAt) }

// readsOnTime says that a registration which this turn finds came only a moment ago.
func (a *agent) readsOnTime() bool {
	justTold := a.registrationIsUnread() && a.since(a.news.noRegistrationAt) < continuousWithin
	return justTold || a.since(a.nodesReadAt) < continuousWithin
}

// jobsChangedSince says whether a job may have come, started, changed or ended since a listing that began then.
func (a *agent) jobsChangedSince(t time.Time) bool { return a.changedSince(a.news.jobsAt, t) }

// reservationsChangedSince is the same for the reservations.
func (a *agent) reservationsChangedSince(t time.Time) bool {
	return a.changedSince(a.news.reservationsAt, t)
}

func (a *agent) changedSince(signAt, t time.Time) bool {
	return !a.hearsOfChanges() || t.IsZero() || signAt.After(t)
}

// logPolling says once why the agent calls slurmctld more often than it would.
func (a *agent) logPolling(booting bool) {
	var reason string
	switch {
	case a.rulesReadAt.IsZero():
	case !a.news.hasState:
		reason = "it can't see node_state in StateSaveLocation"
	case !a.hearsOfRegistrations() && booting:
		reason = "SlurmctldLogFile doesn't tell it of registrations"
	}
	if reason != "" && reason != a.news.polled {
		a.Log.Info("the agent polls slurmctld", "reason", reason)
		a.news.polled = reason
	}
}
