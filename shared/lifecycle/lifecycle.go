package lifecycle

import "time"

// Outcome says how a wake's start-up ended.
type Outcome string

// The outcomes of a start-up.
const (
	Started    Outcome = "started"
	Failed     Outcome = "failed"
	Unfinished Outcome = "unfinished"
)

// Timestamps are the moments of one wake. Each is in UTC, is taken at its
// source, and is zero (absent in JSON) when unknown.
type Timestamps struct {
	SubmittedAt       time.Time `json:"submitted_at,omitzero"`
	AllocatedAt       time.Time `json:"allocated_at,omitzero"`
	ResumedAt         time.Time `json:"resumed_at,omitzero"`
	LaunchRequestedAt time.Time `json:"launch_requested_at,omitzero"`
	LaunchedAt        time.Time `json:"launched_at,omitzero"`
	RunningAt         time.Time `json:"running_at,omitzero"`
	KernelStartedAt   time.Time `json:"kernel_started_at,omitzero"`
	SetupStartedAt    time.Time `json:"setup_started_at,omitzero"`
	SlurmdStartedAt   time.Time `json:"slurmd_started_at,omitzero"`
	RegisteredAt      time.Time `json:"registered_at,omitzero"`
	JobStartedAt      time.Time `json:"job_started_at,omitzero"`
	IdleAt            time.Time `json:"idle_at,omitzero"`
	ReleasedAt        time.Time `json:"released_at,omitzero"`
	TerminatedAt      time.Time `json:"terminated_at,omitzero"`
}

// Moment is one timestamp with its JSON name.
type Moment struct {
	Name string
	At   time.Time
}

// Moments lists every timestamp, known or not, in the order they happen.
func (t Timestamps) Moments() []Moment {
	return []Moment{
		{"submitted_at", t.SubmittedAt},
		{"allocated_at", t.AllocatedAt},
		{"resumed_at", t.ResumedAt},
		{"launch_requested_at", t.LaunchRequestedAt},
		{"launched_at", t.LaunchedAt},
		{"running_at", t.RunningAt},
		{"kernel_started_at", t.KernelStartedAt},
		{"setup_started_at", t.SetupStartedAt},
		{"slurmd_started_at", t.SlurmdStartedAt},
		{"registered_at", t.RegisteredAt},
		{"job_started_at", t.JobStartedAt},
		{"idle_at", t.IdleAt},
		{"released_at", t.ReleasedAt},
		{"terminated_at", t.TerminatedAt},
	}
}

// Attempt is one try at launching a wake's instance.
type Attempt struct {
	ID           AttemptID `json:"id"`
	RequestedAt  time.Time `json:"requested_at"`
	InstanceType string    `json:"instance_type"`
	Market       Market    `json:"market"`
	// Warm marks the start of a warm instance, whose id is then ID.
	Warm bool `json:"warm,omitempty"`
	// Error is empty for the attempt that gave the instance.
	Error string `json:"error,omitempty"`
}

// Step is a part of the admin's set-up script that the script marked.
type Step struct {
	Name      string    `json:"name"`
	StartedAt time.Time `json:"started_at"`
	Seconds   float64   `json:"seconds"`
}

// Unit is one of a boot's slowest systemd units.
type Unit struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Lifecycle is everything known about one wake of one node.
type Lifecycle struct {
	Node      NodeName `json:"node"`
	Wake      WakeID   `json:"wake"`
	Partition string   `json:"partition"`
	Pool      string   `json:"pool"`
	// Job woke the node. It is empty when an admin did.
	Job          JobID      `json:"job"`
	Outcome      Outcome    `json:"outcome"`
	InstanceID   InstanceID `json:"instance_id,omitempty"`
	InstanceType string     `json:"instance_type,omitempty"`
	Zone         string     `json:"zone,omitempty"`
	Market       Market     `json:"market,omitempty"`
	Image        string     `json:"image,omitempty"`
	Label        string     `json:"label,omitempty"`
	// HourlyUSD is what the instance cost an hour, by the prices known at its launch. It is 0 if none was.
	// OnDemandUSD is, for spot, what the pool would have paid on demand.
	HourlyUSD   float64 `json:"hourly_usd,omitempty"`
	OnDemandUSD float64 `json:"on_demand_usd,omitempty"`
	// Warm says that the instance had booted before, and was started again.
	Warm     bool      `json:"warm,omitempty"`
	Attempts []Attempt `json:"attempts,omitempty"`
	// Steps and Units are reported by the instance, so their text is untrusted.
	Steps []Step `json:"steps,omitempty"`
	Units []Unit `json:"units,omitempty"`
	// IdledSeconds is the idle time between jobs, before the last idle period, which starts at idle_at.
	IdledSeconds float64 `json:"idled_s,omitempty"`
	// Standby is set while the node stands by.
	Standby    Standby    `json:"standby,omitzero"`
	StandbyUse StandbyUse `json:"standby_use,omitzero"`
	// InterruptedAt is when EC2 warned that it would reclaim the instance.
	InterruptedAt time.Time `json:"interrupted_at,omitzero"`
	// Reason says why the wake failed or why the node was released.
	Reason string `json:"reason,omitempty"`
	Timestamps
}

// JobWaited says that Job was given the node before the node was up. A job that the node was woken ahead of wasn't.
func (l Lifecycle) JobWaited() bool {
	wokenAhead := l.StandbyUse.WokenFor != "" && l.AllocatedAt.IsZero()
	return l.Job != "" && !wokenAhead
}

// Startup is the time from allocation to the job's start, or from the wake to
// slurmd's registration where no job waited for the node. It is unknown while either
// end is missing, and when a clock step put them out of order.
func (l Lifecycle) Startup() (d time.Duration, known bool) {
	from, to := l.AllocatedAt, l.JobStartedAt
	if !l.JobWaited() {
		from, to = l.ResumedAt, l.RegisteredAt
	}
	if from.IsZero() || to.IsZero() || to.Before(from) {
		return 0, false
	}
	return to.Sub(from), true
}
