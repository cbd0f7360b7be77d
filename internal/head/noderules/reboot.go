package noderules

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

// MayLookRebooted says whether Slurm could take the node for rebooted, and kill its jobs.
//
// slurmd -b, which a hibernated node needs, claims to have booted just now. Slurm works
// that time out anew at each registration, in whole seconds, and it can come out a second
// later. If that is after the node's last response, Slurm sees a reboot. An UNDRAIN
// moves the last response on, so one is sent once the node is UndrainAfter old.
func (n *Node) MayLookRebooted(shown slurm.Node) bool {
	inService := powerOf(shown, n.Power) == events.PoweredUp && !shown.Has(slurm.Drain, slurm.Down, slurm.Fail)
	claimsBoot := !shown.BootedAt.IsZero() && shown.SlurmdStartedAt.Sub(shown.BootedAt).Abs() < claimedBootWithin
	return n.Wake != "" && !n.UndrainSent && inService && claimsBoot
}

// UndrainAt is when a busy node needs that UNDRAIN, if it does. An idle node
// responds when it gets a job, and an UNDRAIN would move its LastBusyTime.
func (n *Node) UndrainAt(shown slurm.Node) (at time.Time, needed bool) {
	return n.RegisteredAt.Add(UndrainAfter), n.Busy && n.MayLookRebooted(shown)
}
