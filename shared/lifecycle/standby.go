package lifecycle

import "time"

// Purpose is what a node stands by for.
type Purpose string

// The purposes. All but Spare come from wake_ahead.
const (
	// Spare is a pool's spare_nodes.
	Spare Purpose = "spare"
	// BeginTime is a job's --begin.
	BeginTime Purpose = "begin-time"
	// Reservation is the start of a Slurm reservation.
	Reservation Purpose = "reservation"
	// Window is the start of a schedule's window in which the node is static.
	Window Purpose = "window"
	// Dependency is a job that depends on another.
	Dependency Purpose = "dependency"
	// Licence is a job that waits for another job's licence.
	Licence Purpose = "licence"
)

// Guessed says that the time of the need rests on a guess at when a job will end.
func (p Purpose) Guessed() bool { return p == Dependency || p == Licence }

// Standby is why a node that has no job is woken, or kept up.
type Standby struct {
	Purpose Purpose `json:"purpose"`
	// For is the job's id or the reservation's name, if there is one.
	For string `json:"for,omitempty"`
	// NeededAt is when the node is expected to be needed, and Until when the standby ends by itself. A spare node has neither.
	NeededAt time.Time `json:"needed_at,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	// From is since when the node would have been asleep or released without the standby.
	// It is zero while the node boots, and where idle_timeout is never.
	From time.Time `json:"from,omitzero"`
}

// StandbyUse is what standing by has added to a wake.
type StandbyUse struct {
	// WokenFor is set if the wake began as a standby. Unused then says that no job has had the node.
	WokenFor Purpose `json:"woken_for,omitempty"`
	Unused   bool    `json:"unused,omitempty"`
	// SpareSeconds and AheadSeconds add up the idle time of the standbys that have ended, each from its From.
	SpareSeconds float64 `json:"spare_s,omitempty"`
	AheadSeconds float64 `json:"ahead_s,omitempty"`
}

// With adds a standby that ends at a moment, or at its own Until if that is earlier.
func (u StandbyUse) With(s Standby, end time.Time) StandbyUse {
	if !s.Until.IsZero() && s.Until.Before(end) {
		end = s.Until
	}
	if s.From.IsZero() || !end.After(s.From) {
		return u
	}
	seconds := end.Sub(s.From).Round(time.Second).Seconds()
	if s.Purpose == Spare {
		u.SpareSeconds += seconds
	} else {
		u.AheadSeconds += seconds
	}
	return u
}
