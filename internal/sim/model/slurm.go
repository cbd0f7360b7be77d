package model

import (
	"errors"
	"time"

	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// slurmdTimeout is how long a silent node keeps its jobs.
	slurmdTimeout = 5 * time.Minute
	// requeueDelay is how long a requeued job may not start.
	requeueDelay = 121 * time.Second
	// minJobAge is how long an ended job can still be listed.
	minJobAge = 5 * time.Minute
)

// ErrSlurmAway is every command's answer while slurmctld doesn't run.
var ErrSlurmAway = errors.New("unable to contact slurm controller")

// Slurm is slurmctld 22.05, with the settings that nodewake asks for. As from
// 23.02, it honours the weights of sleeping nodes.
type Slurm struct {
	// PowerSaveDelay is how long a request to wake or suspend a node waits.
	PowerSaveDelay time.Duration
	// ResumesAtOnce makes Slurm's settings promise the agent a resume within a second.
	ResumesAtOnce bool
	// StartDelay is from the registration of a job's last node to its start.
	StartDelay time.Duration
	// CompletingTime is how long a job that has ended keeps its nodes.
	CompletingTime time.Duration
	// NoticeDelay is how long the scheduler takes to see that a begin time or a reservation has come, unless it is prompted.
	NoticeDelay time.Duration
	// Licences has how many copies there are of each.
	Licences map[string]int
	// CPUsOnly is CR_CPU, under which scontrol shows no memory as allocated. Start reads it.
	CPUsOnly bool
	// SuspendTimeout is the global one. It is the partitions' own, unless a site keeps a shorter one.
	SuspendTimeout time.Duration
	// IdleOnSuspend is idle_on_node_suspend, under which a suspended node is no longer down.
	IdleOnSuspend bool
	// Exemptions are only shown. No node here is suspended but on request.
	Exemptions slurm.Exemptions

	// OnNode follows each change of a node, its jobs included, and OnJob each
	// change of a job's state.
	OnNode func(*Node)
	OnJob  func(*Job)
	// OnWait follows each change of a pending job's Wait, and OnBooking the making and the end of an admin's reservation.
	OnWait    func(*Job)
	OnBooking func(slurm.Booking)
	// OnHook stands for ResumeProgram, SuspendProgram and ResumeFailProgram.
	OnHook func(spool.Kind, *Node)
	// OnEviction comes before a job loses its nodes ahead of its end.
	OnEviction func(*Job)

	clock     *Clock
	away      bool
	stoppedAt time.Time
	// overdue is what fell due while slurmctld was away.
	overdue []func()

	nodes        []*Node
	byName       map[lifecycle.NodeName]*Node
	partitions   []*partition
	reservations []slurm.Reservation
	bookings     []*booking

	jobs    map[slurm.JobKey]*Job
	lastJob int
	// ended has the jobs to forget, oldest first.
	ended        []*Job
	schedulerDue bool
	// unnoticed has the jobs in their NoticeDelay, and licenceSeekers those that lack only licences or nodes.
	unnoticed, licenceSeekers []*Job
	licencesHeld              map[string]int
}

// NewSlurm returns a controller that has no nodes until Start gives it some.
func NewSlurm(clock *Clock) *Slurm {
	return &Slurm{SuspendTimeout: slurmconf.SuspendTimeout, clock: clock, away: true, jobs: map[slurm.JobKey]*Job{}, licencesHeld: map[string]int{}}
}

// Node finds a node, or returns nil.
func (s *Slurm) Node(name lifecycle.NodeName) *Node { return s.byName[name] }

// AllNodes lists the nodes in the config's order.
func (s *Slurm) AllNodes() []*Node { return s.nodes }

// Away says that slurmctld doesn't run.
func (s *Slurm) Away() bool { return s.away }

// AwayFor is how long slurmctld has been stopped, or zero.
func (s *Slurm) AwayFor() time.Duration {
	if !s.away || s.stoppedAt.IsZero() {
		return 0
	}
	return s.clock.Since(s.stoppedAt)
}

// Stop ends slurmctld in good order. Running jobs carry on.
func (s *Slurm) Stop() {
	if !s.away {
		s.stoppedAt = s.clock.Now()
	}
	s.away = true
	for _, n := range s.nodes {
		n.unsaved = nil
	}
}

// later is Clock.After for what only a running slurmctld does.
func (s *Slurm) later(wait time.Duration, do func()) {
	s.clock.After(wait, func() {
		if s.away {
			s.overdue = append(s.overdue, do)
			return
		}
		do()
	})
}

// second is the time as Slurm stamps it.
func (s *Slurm) second() time.Time { return s.clock.Now().Truncate(time.Second) }

func (s *Slurm) partition(name string) *partition {
	for _, p := range s.partitions {
		if p.name == name || (name == "" && p.isDefault) {
			return p
		}
	}
	return nil
}
