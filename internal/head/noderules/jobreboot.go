package noderules

import (
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

// AwaitsReboot says that a job's --reboot, asked for at some time, has Slurm wait for a boot that the
// node's instance had already begun or finished. before is the node as of the previous reading.
// Such a job takes whole nodes, so no other is running there.
func (n *Node) AwaitsReboot(before Node, askedAt time.Time) bool {
	registered := !before.RegisteredAt.IsZero() && before.RegisteredAt.Before(askedAt)
	booting := !before.ResumedAt.IsZero() && askedAt.Sub(before.ResumedAt) > kernelStartsAfter
	sameInstance := !before.Power.Released() && n.Replaces != before.Wake
	return n.Power == events.PoweringUp && n.Hold.By == "" && sameInstance && (registered || booting)
}

// CloseAfterReboot has the cloud replace the instance of such a node.
func CloseAfterReboot() slurm.Update {
	return slurm.Update{State: slurm.SetDrain, Reason: ourMark + "a job asked to reboot it"}
}

// heldForReboot recognises a node that `scontrol reboot` has set down, for as long as it may yet come back.
func (n *Node) heldForReboot(shown slurm.Node) bool {
	return shown.Has(slurm.Rebooting) || shown.RebootAwaited || n.rebootTimedOutUnderHold(shown)
}

// backFromSlowReboot finds a node that registered after Slurm had given up on its reboot. Slurm leaves such a node down.
func (n *Node) backFromSlowReboot(in *Input) bool {
	shown := in.Shown
	if !shown.RebootAwaited || in.ShownStale || shown.Has(slurm.NotResponding, slurm.InvalidReg) {
		return false
	}
	if in.Now.Sub(shown.BootedAt) < UndrainAfter {
		return false // A RESUME has it register again, which could look like another reboot. See MayLookRebooted.
	}
	registeredSince := shown.SlurmdStartedAt.After(shown.RebootTimedOutAt.Add(-slurmdRegistersWithin))
	wantedDown := n.DownAfterReboot || n.rebootTimedOutUnderHold(shown)
	return n.bootedAgain(shown) && registeredSince && !wantedDown
}

func (n *Node) bootedAgain(shown slurm.Node) bool {
	return shown.BootedAt.After(n.RegisteredAt.Add(claimedBootWithin))
}

// rebootTimedOutUnderHold finds an admin's hold. Slurm appends its words to the admin's reason, and 22.05 drops the drain.
func (n *Node) rebootTimedOutUnderHold(shown slurm.Node) bool {
	reason, timedOut := strings.CutSuffix(shown.Reason, " : reboot issued : reboot timed out")
	bySlurm := reason == "reboot requested" || reason == "Reboot ASAP"
	leftOver := reason == n.OldReason && !shown.Has(slurm.Drain)
	return timedOut && !bySlurm && !leftOver
}
