package model

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

func (n *Node) toResume() bool {
	requested := n.Has(PowerUp) && !n.Has(PoweringDown)
	return n.Has(PoweredDown) && (n.allocated() || requested)
}

func (n *Node) toSuspend() bool {
	return n.Has(PowerDown) && len(n.Jobs) == 0 && !n.Has(PoweredDown|PoweringUp|PoweringDown)
}

// savePower is what one pass of power_save.c does to a node.
func (s *Slurm) savePower(n *Node) {
	n.passDue = false
	switch {
	case s.byName[n.Name] != n:
	case n.toResume():
		n.Flags = n.Flags&^(PowerUp|PoweredDown) | PoweringUp | NotResponding
		n.Reason, n.ResumedAt = "", s.clock.Now()
		s.expire(n, &n.ResumedAt, PoweringUp, n.line.partition.resumeTimeout, s.giveUpOn)
		s.hook(spool.Resume, n)
	case n.toSuspend():
		n.Flags = n.Flags&^(Drain|PowerDown|NotResponding) | PoweringDown
		if s.IdleOnSuspend {
			n.Flags &^= Down
		}
		n.available, n.SuspendedAt = false, s.clock.Now()
		s.expire(n, &n.SuspendedAt, PoweringDown, slurmconf.SuspendTimeout, s.endFence)
		s.hook(spool.Suspend, n)
	}
}

// expire runs do if the node stays in a state, which begins now, for longer than limit.
func (s *Slurm) expire(n *Node, since *time.Time, state Flags, limit time.Duration, do func(*Node)) {
	began := *since
	s.later(limit+time.Second, func() {
		if n.Has(state) && since.Equal(began) && s.byName[n.Name] == n {
			do(n)
		}
	})
}

func (s *Slurm) hook(kind spool.Kind, n *Node) {
	s.changed(n)
	if s.OnHook != nil {
		s.OnHook(kind, n)
	}
}

func (s *Slurm) endFence(n *Node) {
	n.Flags = n.Flags&^(PoweringDown|InvalidReg) | PoweredDown
	n.Slurmd, n.LastBusyAt = nil, time.Time{}
	if !n.Has(Down | Drain) {
		n.makeAvailable()
	}
	s.changed(n)
}

func (s *Slurm) giveUpOn(n *Node) {
	n.Flags = n.Flags&^(Drain|PowerDown|PoweringUp) | PoweredDown
	n.Reason = "ResumeTimeout reached"
	s.setDown(n)
	n.LastBusyAt = time.Time{}
	s.hook(spool.ResumeFail, n)
}

func (s *Slurm) setDown(n *Node) {
	n.Flags, n.available = n.Flags|Down, false
	s.evictFrom(n)
}

// Register is a slurmd's first call, which it repeats until slurmctld answers.
// Slurm ignores one behind the fence, and one whose boot is older than the
// node's resume. Any other brings the node up, even from powered down.
// A boot is taken to be as late as slurmd's start, as with slurmd -b.
func (s *Slurm) Register(d *Slurmd) {
	if s.away {
		s.overdue = append(s.overdue, func() { s.Register(d) })
		return
	}
	n := s.byName[d.Node]
	if n == nil || d.Silent || s.fencesOff(n, d) {
		return
	}
	if n.Has(PoweringUp) && d.StartedAt.Before(n.ResumedAt.Truncate(time.Second)) {
		return
	}
	if n.Has(PoweredDown) {
		n.Reason = ""
	}
	s.refuse(n, d)
	if n.Has(PoweringUp | PoweredDown | PoweringDown) {
		n.LastBusyAt = s.second()
	} else if n.Up() && n.Slurmd != d {
		s.failNode(n, "Node unexpectedly rebooted")
	}
	n.Flags, n.Slurmd = n.Flags&^(NotResponding|PoweringUp|PoweredDown|PoweringDown), d
	n.syncAvailable()
	s.changed(n)
	for _, j := range n.Jobs {
		s.later(s.StartDelay, func() { s.startIfReady(j) })
	}
}

// fencesOff is waiting_for_node_power_down, which goes by the global SuspendTimeout.
func (s *Slurm) fencesOff(n *Node, d *Slurmd) bool {
	return n.Has(PoweringDown) && d.StartedAt.Before(n.SuspendedAt.Add(s.SuspendTimeout))
}

// Silence says that a slurmd's machine has gone. Its jobs stay, and never end,
// until the node is set down.
func (s *Slurm) Silence(d *Slurmd) {
	d.Silent = true
	n := s.byName[d.Node]
	if n == nil || n.Slurmd != d || !n.Up() {
		return
	}
	s.later(slurmdTimeout/3, func() {
		if n.Slurmd == d && n.Up() {
			n.Flags, n.available = n.Flags|NotResponding, false
			s.changed(n)
		}
	})
	s.timeOut(n)
}

func (s *Slurm) timeOut(n *Node) {
	d := n.Slurmd
	s.later(slurmdTimeout, func() {
		if n.Slurmd == d && n.Has(NotResponding) && !n.Has(Down|PoweredDown|PoweringDown|PoweringUp) {
			s.failNode(n, "Not responding")
			s.changed(n)
		}
	})
}

func (s *Slurm) failNode(n *Node, reason string) {
	if n.Reason == "" {
		n.Reason = reason
	}
	s.setDown(n)
}

// ping marks a node as not responding until its slurmd answers, as Slurm does when a hold is lifted.
func (s *Slurm) ping(n *Node) {
	n.Flags |= NotResponding
	s.later(time.Second, func() {
		if !n.Up() || n.Slurmd.Silent {
			s.timeOut(n)
			return
		}
		n.Flags &^= NotResponding
		n.available = !n.Has(Down|Drain) && (!n.Has(PowerDown) || n.allocated())
		s.changed(n)
	})
}

// evictFrom is kill_running_job_by_node_name.
func (s *Slurm) evictFrom(n *Node) {
	for _, j := range slices.Clone(n.Jobs) {
		if j.State == slurm.JobCompleting {
			s.complete(j)
		} else {
			s.evict(j, j.Requeueable)
		}
	}
}
