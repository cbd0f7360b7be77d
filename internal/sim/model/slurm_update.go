package model

import (
	"context"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// UpdateNodes is `scontrol update`. It goes on past a node that refuses the
// state, and stops at an unknown one.
func (s *Slurm) UpdateNodes(_ context.Context, names []lifecycle.NodeName, u slurm.Update) (err error) {
	if s.away {
		return ErrSlurmAway
	}
	for _, name := range names {
		n := s.byName[name]
		if n == nil {
			return fmt.Errorf("invalid node name %s", name)
		}
		if !s.update(n, u) {
			err = fmt.Errorf("invalid state %s for node %s", u.State, name)
		}
		s.changed(n)
	}
	return err
}

func (s *Slurm) update(n *Node, u slurm.Update) (valid bool) {
	if u.SetComment {
		n.Comment = u.Comment
	}
	same := u.State == "" || u.State == slurm.SetDown && n.Has(Down) || u.State == slurm.SetDrain && n.Has(Drain)
	if same && n.Reason == u.Reason {
		return true
	}
	if u.Reason != "" {
		n.Reason = u.Reason
	}
	valid = true
	switch u.State {
	case slurm.SetPowerDown:
		s.noteRelease(n)
		n.powerDown()
		return true
	case slurm.SetPowerUp:
		n.powerUp()
		return true
	case slurm.SetDown:
		s.setDown(n)
	case slurm.SetDrain:
		if n.Has(PoweredDown | PoweringUp) {
			s.evictFrom(n)
		}
		n.Flags, n.available = n.Flags|Drain, false
	case slurm.SetUndrain:
		n.Flags &^= Drain
		if s.ping(n); !n.allocated() && !n.Has(Down) {
			s.setIdle(n)
		} else if n.Has(Down) {
			s.setDown(n)
		}
	case slurm.SetIdle:
		if valid = !n.allocated(); valid {
			s.setIdle(n)
		}
	case slurm.SetResume:
		if valid = n.Has(PoweringDown | Down | Drain); valid {
			s.resume(n)
		}
	}
	if !n.Has(Down | Drain) {
		n.Reason = ""
	}
	return valid
}

func (n *Node) powerDown() {
	if n.Has(PoweringDown) {
		return
	}
	if n.Has(Down) {
		n.Flags &^= PoweringUp
	}
	n.Flags = n.Flags&^PoweredDown | PowerDown
	n.available = n.available && n.allocated()
}

func (n *Node) powerUp() {
	if n.Has(PoweredDown | PoweringUp) {
		n.Flags |= PoweredDown | PowerUp
	}
}

func (s *Slurm) setIdle(n *Node) {
	n.Flags &^= Down | Drain
	if !n.Has(NotResponding) || n.Has(PoweredDown) {
		n.makeAvailable()
	}
	if n.LastBusyAt = s.second(); n.Has(PoweredDown) {
		n.LastBusyAt = time.Time{}
	}
}

func (s *Slurm) resume(n *Node) {
	if n.Has(PoweringDown) {
		n.Flags, n.Slurmd = n.Flags&^PoweringDown|PoweredDown, nil
	}
	if n.Has(Down | Drain) {
		s.ping(n)
	}
	if n.Flags &^= Drain; !n.allocated() {
		s.setIdle(n)
	}
}
