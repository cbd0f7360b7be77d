package record

import (
	"cmp"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A cluster has one of each record in this file, in its state table.

// AgentSilentAfter is two missed snapshots and most of a third's wait. A sweep and
// CloudWatch each add up to a minute, so the alarm comes within 5 minutes.
const AgentSilentAfter = 160 * time.Second

// agentLateAfter is one missed snapshot and half of the next one's wait.
const agentLateAfter = 90 * time.Second

// Agent is what the head node's agent last said about itself.
type Agent struct {
	Meta
	Epoch          int64  `json:"epoch"`
	ProgramVersion string `json:"release,omitempty"`
	// Pong is the last ping that has come back from it.
	Pong string `json:"pong,omitempty"`
	// SentAt is by the head node's clock and SeenAt by the cloud's.
	SentAt time.Time          `json:"sent_at"`
	SeenAt time.Time          `json:"seen_at"`
	Config events.ConfigState `json:"config"`
	// Unused are the suspected orphans that no node used at SentAt.
	Unused []lifecycle.InstanceID `json:"unused,omitempty"`
	// Gates has, by partition, the At of the gate that Slurm's nodes follow.
	Gates map[string]time.Time `json:"gates,omitempty"`
	// SlurmError is why it can't read Slurm, which it last could at SlurmLostAt, by the cloud's clock.
	SlurmError  string    `json:"slurm_error,omitempty"`
	SlurmLostAt time.Time `json:"slurm_lost_at,omitzero"`
	// Outage is the last that is over, and EarlierOutages has a few before it, newest first.
	Outage         Outage   `json:"outage,omitzero"`
	EarlierOutages []Outage `json:"earlier_outages,omitempty"`
	// DiskErrors says what it can't do because it can't write its state folder.
	DiskErrors []string `json:"disk_errors,omitempty"`
	// Waiting is as of the last snapshot. Read it with WaitingAt.
	Waiting events.Waiting `json:"waiting,omitzero"`
}

// WaitingAt counts the jobs that wait. The count is unknown while the agent is out of touch.
func (a Agent) WaitingAt(now time.Time) events.Waiting {
	if a.OutOfTouch(now) {
		return events.Waiting{}
	}
	return a.Waiting
}

// Outage is a time in which the cloud didn't know what Slurm showed, by the cloud's clock.
type Outage struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// After is how much of the outage came after a moment.
func (o Outage) After(moment time.Time) time.Duration {
	return max(0, min(o.To.Sub(o.From), o.To.Sub(moment)))
}

// NoteOutage forgets all but the last few, so that an agent which keeps failing puts off no timeout for ever.
func (a *Agent) NoteOutage(o Outage) {
	const earlierKept = 4
	if !a.Outage.To.IsZero() {
		kept := a.EarlierOutages[:min(len(a.EarlierOutages), earlierKept-1)]
		a.EarlierOutages = append([]Outage{a.Outage}, kept...)
	}
	a.Outage = o
}

// OutagesAfter adds up the parts of the known outages that came after a moment.
func (a Agent) OutagesAfter(moment time.Time) time.Duration {
	total := a.Outage.After(moment)
	for _, o := range a.EarlierOutages {
		total += o.After(moment)
	}
	return total
}

// Late says that an outage may have begun: an agent that has reported before has missed a snapshot, or can't read Slurm.
func (a Agent) Late(now time.Time) bool {
	return a.Version > 0 && (!a.SlurmLostAt.IsZero() || now.Sub(a.SeenAt) > agentLateAfter)
}

// InTouchAt is the last moment at which the cloud knew what Slurm shows.
func (a Agent) InTouchAt() time.Time { return cmp.Or(a.SlurmLostAt, a.SeenAt) }

// OutOfTouch says that an agent has reported before, and is now silent or can't read Slurm.
func (a Agent) OutOfTouch(now time.Time) bool {
	return a.Version > 0 && now.Sub(a.InTouchAt()) > AgentSilentAfter
}

// Pace shares AWS's rate limits among all the functions that run at once.
type Pace struct {
	Meta
	// NextAt is the first turn at Route 53 that nobody has taken.
	NextAt time.Time `json:"next_at"`
	// RefilledAt is when Route 53 will have given back the tokens of all the changes that have a turn.
	RefilledAt time.Time `json:"refilled_at,omitzero"`
	// ReasonsPaidAt is when the questions to EC2 about why instances ended are back within their steady rate.
	ReasonsPaidAt time.Time `json:"reasons_paid_at,omitzero"`
}

// Watch is what the monitor has to remember between sweeps.
type Watch struct {
	Meta
	// CountedTo has, by partition, the newest beginning of a start-up that a sweep found past its
	// target. One that began by then has been counted against the SLO.
	CountedTo map[string]time.Time `json:"counted_to,omitempty"`
	// HeldUp has the jobs whose nodes are judged by their own boots, because some had to wait for a launch.
	HeldUp []lifecycle.JobID `json:"held_up,omitempty"`
	Waste  WasteReport       `json:"waste,omitzero"`
	// SweptAt is when a sweep last listed the instances, rounded down so that few sweeps need a write.
	SweptAt time.Time `json:"swept_at,omitzero"`
	// HeldSince is only in items that earlier versions stored. The next write drops it.
	HeldSince map[lifecycle.InstanceID]time.Time `json:"held_since,omitempty"`
}

// Deployed has the digest of each policy that the stack's settings last pushed.
type Deployed struct {
	Meta
	Digests map[string]string `json:"digests,omitempty"`
}
