package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// standsBy says that an idle node stays up as a spare, or for a need that is ahead. The agent sees
// the queue, and so picks those nodes. Its word counts only while the policy in force allows it.
func (r *round) standsBy(n *record.Node) bool {
	standby, pool := &n.Slurm.Standby, r.pool(n)
	switch standby.Purpose {
	case "":
		return false
	case lifecycle.Spare:
		return pool.MostSpareNodes() > 0 && !r.givesWayToSpot(n)
	default:
		return pool.WakeAhead != policy.AheadOff && !r.reached(standby.Until.Add(standbyLeeway))
	}
}

func standbyReason(s lifecycle.Standby) string {
	name, at := oneLine(s.For), s.NeededAt.Format(time.RFC3339)
	switch s.Purpose {
	case lifecycle.Spare:
		return "spare node"
	case lifecycle.BeginTime:
		return fmt.Sprintf("up ahead of job %s, which begins at %s", name, at)
	case lifecycle.Reservation:
		return fmt.Sprintf("up ahead of reservation %s, which starts at %s", name, at)
	case lifecycle.Window:
		return "up ahead of a schedule's window, which opens at " + at
	case lifecycle.Dependency:
		return fmt.Sprintf("up ahead of job %s, whose dependency should end at about %s", name, at)
	case lifecycle.Licence:
		return fmt.Sprintf("up ahead of job %s, which should get its licence at about %s", name, at)
	}
	return "standing by" // A later agent knows more purposes.
}

// mergeStandbyUse keeps what an agent that has lost its state no longer reports.
func mergeStandbyUse(stored, reported lifecycle.StandbyUse) lifecycle.StandbyUse {
	return lifecycle.StandbyUse{
		WokenFor: cmp.Or(reported.WokenFor, stored.WokenFor), Unused: reported.Unused,
		SpareSeconds: max(stored.SpareSeconds, reported.SpareSeconds), AheadSeconds: max(stored.AheadSeconds, reported.AheadSeconds),
	}
}

// warmNodesAhead is the most that a window asks for which opens within boot_timeout.
func (r *round) warmNodesAhead(pool *policy.Pool) (count int) {
	if pool.WakeAhead == policy.AheadOff || pool.MostWarmNodes() == 0 {
		return 0
	}
	for at := pool.NextChange(r.now); !at.IsZero() && at.Sub(r.now) <= pool.BootTimeout; at = pool.NextChange(at) {
		count = max(count, pool.At(at).WarmNodes)
	}
	return count
}
