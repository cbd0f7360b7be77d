package agent

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

// move is the one next step for a node. Slurm is read again before another.
type move struct {
	update slurm.Update
	// finish ends the wake: nothing of it is left in Slurm or EC2.
	finish bool
	// warn tells the node's jobs that its instance is about to go.
	warn bool
}

// steer picks the next step towards a desired state.
func steer(t tracked, n slurm.Node, d events.Desire, rest repose) move {
	if reason := erasedDrain(n, t); reason != "" {
		return move{update: slurm.Update{State: slurm.SetDrain, Reason: reason}}
	}
	if t.Wake == "" {
		return move{update: steerSleeping(t, n, rest)}
	}
	// A wake never changes its instance. A desire that names another is from lost or restored tables.
	if d.Wake != t.Wake || d.State == events.Closed && d.Instance != "" && t.Instance != "" && d.Instance != t.Instance {
		return move{}
	}
	switch {
	case d.State == events.Up && d.Instance != "" && t.Instance == "":
		return move{update: slurm.Update{SetComment: true, Comment: comment(t.Wake, d.Instance)}}
	case d.State == events.Off && d.InstanceGone && t.Power.Released() && !t.Unsaved:
		return liftFence(t, n, rest)
	case d.Interrupted && d.Instance == t.Instance && t.Hold.By != "" && t.Power == events.PoweredUp && !t.JobsWarned:
		return move{warn: true} // It is drained by now, so no job comes after.
	case t.Hold.By == events.HeldByAdmin:
		return move{} // Powering down would erase the hold.
	case d.State == events.Off:
		return powerDown(t, d)
	case d.State == events.Closed && !t.Power.Released():
		return closeNode(t, n, d)
	}
	return move{}
}

// powerDown asks for the plain kind, which Slurm holds until the node is
// empty. That request can't be withdrawn, so it isn't made once a job has come.
func powerDown(t tracked, d events.Desire) move {
	sameSpell := d.IdleAt.IsZero() || d.IdleAt.Equal(t.IdleAt)
	if t.Busy || t.Leaving || !sameSpell || t.Power == events.PoweringDown || t.Power == events.PoweringUp {
		return move{}
	}
	if t.Power == events.PoweredDown && t.Hold.By == "" {
		// If a job came just before the POWER_DOWN, Slurm would neither resume the node nor suspend it.
		return move{update: slurm.Update{State: slurm.SetDrain, Reason: ourMark + "its last instance is being ended"}}
	}
	return move{update: slurm.Update{State: slurm.SetPowerDown}}
}

// closeNode drains a node and powers it down once it is empty. A drain
// requeues the jobs that wait for a booting node, and harms none that runs.
func closeNode(t tracked, n slurm.Node, d events.Desire) move {
	reason := ourMark + d.Reason
	down := move{update: slurm.Update{State: slurm.SetDown, Reason: reason}}
	switch {
	case t.Hold.By != events.HeldByNodewake && d.WhileBooting && t.Power != events.PoweringUp:
		return move{} // It registered after all.
	case t.Hold.By != events.HeldByNodewake && d.IfRequeueable && !t.Requeueable:
		return move{} // A job has come that would die of it.
	case t.Hold.By != events.HeldByNodewake:
		return move{update: slurm.Update{State: slurm.SetDrain, Reason: reason}}
	case t.Busy && d.InstanceGone && d.Instance != "" && d.Instance == t.Instance && !n.Has(slurm.Down):
		return down // Its jobs died with the instance; this only lets Slurm requeue them now.
	case t.Busy:
		return move{}
	case n.Has(slurm.PoweringUp) && !n.Has(slurm.Down):
		return down // Drained and empty. Only a node that is down gives up on its boot.
	case !t.Leaving || n.Has(slurm.PoweringUp):
		return move{update: slurm.Update{State: slurm.SetPowerDown}}
	}
	return move{}
}

// liftFence returns a released node to the sleeping ones. RESUME would erase an
// admin's hold, so such a node is left to Slurm's SuspendTimeout. So is one that
// is to be closed, which a waiting job would take the moment that it was open.
func liftFence(t tracked, n slurm.Node, rest repose) move {
	if t.Leaving {
		return move{}
	}
	var u slurm.Update
	if wake, _ := readComment(n.Comment); wake != "" {
		u.SetComment = true
	}
	switch {
	case t.Hold.By == events.HeldByAdmin:
	case rest.closed != "":
		if t.Hold.By != events.HeldByNodewake || !n.Has(slurm.Drain) {
			u.State, u.Reason = slurm.SetDrain, ourMark+rest.closed
		}
	case t.Hold.By != "" && !t.Busy:
		u.State = slurm.SetIdle
	case t.Power == events.PoweringDown || t.Hold.By != "":
		u.State = slurm.SetResume
	}
	return move{update: u, finish: u == slurm.Update{}}
}
