package lifecycle

import "time"

// Phase is one part of a start-up.
type Phase string

// The phases. Each of the first seven ends where the next begins.
const (
	// PhaseSlurm runs from allocated_at to resumed_at.
	PhaseSlurm Phase = "slurm"
	// PhaseNodewake ends at launch_requested_at.
	PhaseNodewake Phase = "nodewake"
	// PhaseLaunch ends at running_at, and so includes every attempt.
	PhaseLaunch Phase = "launch"
	// PhaseFirmware ends at kernel_started_at. A hibernated instance records
	// that as it resumes, so this phase includes restoring its memory.
	PhaseFirmware Phase = "firmware"
	// PhaseOS ends at setup_started_at. For a warm instance with no kernel
	// stamp from this wake, it is all the time since running_at.
	PhaseOS Phase = "os"
	// PhaseSetup ends at slurmd_started_at.
	PhaseSetup Phase = "setup"
	// PhaseRegistration ends at registered_at.
	PhaseRegistration Phase = "registration"
	// PhaseUntilRegistered stands in for PhaseNodewake to PhaseRegistration
	// where none of them is known, as in a start read from Slurm's log. Without
	// resumed_at it includes Slurm's delay too.
	PhaseUntilRegistered Phase = "until_registered"
	// PhaseJobLaunch runs from registered_at to job_started_at.
	PhaseJobLaunch Phase = "job_launch"
	// PhaseUnattributed is what the known phases leave of the start-up time.
	PhaseUnattributed Phase = "unattributed"
)

// AllPhases lists the phases in the order they happen, the remainder last.
func AllPhases() []Phase {
	return []Phase{
		PhaseSlurm, PhaseNodewake, PhaseLaunch, PhaseFirmware, PhaseOS, PhaseSetup, PhaseRegistration,
		PhaseUntilRegistered, PhaseJobLaunch, PhaseUnattributed,
	}
}

// Title names the phase for people.
func (p Phase) Title() string {
	switch p {
	case PhaseSlurm:
		return "Slurm's delay"
	case PhaseNodewake:
		return "nodewake's delay"
	case PhaseLaunch:
		return "EC2 launch"
	case PhaseOS:
		return "kernel and OS"
	case PhaseSetup:
		return "set-up"
	case PhaseUntilRegistered:
		return "until the node registered"
	case PhaseJobLaunch:
		return "job launch"
	case PhaseFirmware, PhaseRegistration, PhaseUnattributed:
	}
	return string(p)
}

// Span is how long one phase took. Duration is never negative, and means
// nothing unless Known.
type Span struct {
	Phase    Phase
	Duration time.Duration
	Known    bool
}

// Phases gives one span for each of AllPhases, in that order. If Startup is
// known, the known spans add up to it exactly; if not, the remainder is unknown.
//
// A phase is unknown if it lacks a timestamp, if it depends on a clock that is
// evidently wrong, or if it is no part of this start-up: Slurm's delay and the job
// launch where no job woke the node, and whatever was over before a job joined
// a wake that was under way.
func (l Lifecycle) Phases() []Span {
	s := l.measure()
	s.dropSkewed()
	total, known := l.Startup()
	// If the phases add up to more than the total, some timestamp is wrong. Drop
	// the phases that use other clocks first: the total is by the head node's.
	if known && s.remainder(total) < 0 {
		s.drop(PhaseNodewake, PhaseLaunch, PhaseFirmware, PhaseOS, PhaseSetup, PhaseRegistration)
	}
	if s.detailed() {
		s.drop(PhaseUntilRegistered)
	}
	if !known {
		return s
	}
	if s.remainder(total) < 0 {
		s.drop(AllPhases()...)
	}
	s[len(s)-1] = Span{PhaseUnattributed, s.remainder(total), true}
	return s
}

// measure subtracts the stamps as they are, so a span may come out negative.
func (l Lifecycle) measure() spans {
	if !l.JobWaited() {
		l.AllocatedAt, l.JobStartedAt = time.Time{}, time.Time{}
	}
	joined := !l.ResumedAt.IsZero() && l.AllocatedAt.After(l.ResumedAt)
	between := func(p Phase, from, to time.Time) Span {
		if from.IsZero() || to.IsZero() {
			return Span{Phase: p}
		}
		if joined && from.Before(l.AllocatedAt) && !to.Before(from) {
			if !to.After(l.AllocatedAt) {
				return Span{Phase: p}
			}
			from = l.AllocatedAt
		}
		return Span{p, to.Sub(from), true}
	}
	running := l.bestRunningAt()
	kernel, osFrom := l.KernelStartedAt, l.KernelStartedAt
	if l.Warm && (kernel.IsZero() || kernel.Before(l.LaunchRequestedAt)) {
		kernel, osFrom = time.Time{}, running
	}
	woken := l.ResumedAt
	if woken.IsZero() {
		woken = l.AllocatedAt
	}
	return spans{
		between(PhaseSlurm, l.AllocatedAt, l.ResumedAt),
		between(PhaseNodewake, l.ResumedAt, l.LaunchRequestedAt),
		between(PhaseLaunch, l.LaunchRequestedAt, running),
		between(PhaseFirmware, running, kernel),
		between(PhaseOS, osFrom, l.SetupStartedAt),
		between(PhaseSetup, l.SetupStartedAt, l.SlurmdStartedAt),
		between(PhaseRegistration, l.SlurmdStartedAt, l.RegisteredAt),
		between(PhaseUntilRegistered, woken, l.RegisteredAt),
		between(PhaseJobLaunch, l.RegisteredAt, l.JobStartedAt),
		{Phase: PhaseUnattributed},
	}
}

// bestRunningAt estimates when the instance was running. EC2 rounds running_at down to a
// second, and if that is before launched_at, launched_at is stored instead. The estimate is
// the middle of the part of that second that the other timestamps allow.
func (t Timestamps) bestRunningAt() time.Time {
	from := t.RunningAt.Truncate(time.Second)
	rounded := t.RunningAt.Equal(from) || t.RunningAt.Equal(t.LaunchedAt)
	if t.RunningAt.IsZero() || !rounded {
		return t.RunningAt
	}
	to := from.Add(time.Second)
	if t.LaunchRequestedAt.After(from) && t.LaunchRequestedAt.Before(to) {
		from = t.LaunchRequestedAt
	}
	if !t.KernelStartedAt.Before(from) && t.KernelStartedAt.Before(to) {
		to = t.KernelStartedAt
	}
	return from.Add((to.Sub(from) / 2).Truncate(time.Millisecond))
}
