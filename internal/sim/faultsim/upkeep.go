package faultsim

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// rolloutTakes is how long an old node may wait for the successor of another.
const rolloutTakes = 10 * time.Minute

func (w *world) scheduleMaintenance() bool {
	n := w.aNodeUp(func(*model.Node) bool { return true })
	if n != nil {
		w.note("ec2: schedules maintenance of %s", n.Slurmd.Instance)
		w.notices = append(w.notices, record.Notice{Instance: n.Slurmd.Instance, Type: record.ScheduledEvent, At: w.clock.Now().Add(5 * day)})
	}
	return n != nil
}

func (c cloud) Notices(context.Context) ([]record.Notice, error) {
	return ask(c.process, "Notices", func() ([]record.Notice, error) { return slices.Clone(c.notices), nil })
}

func (c cloud) Console(context.Context, lifecycle.InstanceID) (string, error) {
	return ask(c.process, "Console", func() (string, error) { return "", nil })
}

func (w *world) pauseWithRelease() {
	w.note("admin: pauses with --release")
	w.order(func(o *record.Orders) { o.PausedAll, o.ReleaseAll = true, true })
}

func (w *world) releaseBriefly() {
	w.pauseWithRelease()
	w.clock.After(w.upTo(3*time.Minute), w.unpause)
}

// bringUpStaticNode says whether it is up yet.
func (w *world) bringUpStaticNode() bool {
	if w.admin.static == 0 {
		w.admin.static = 1
		w.pushPolicies()
	}
	return w.aNodeUp(w.static) != nil
}

func (w *world) ageStaticNode() bool {
	if !w.bringUpStaticNode() {
		return false
	}
	w.admin.maxAge = (w.spellLeft() / 3).Truncate(time.Minute)
	w.pushPolicies()
	return true
}

func (w *world) releaseForLong() bool {
	if !w.bringUpStaticNode() {
		return false
	}
	w.faults.staysPaused = true
	w.pauseWithRelease()
	return true
}

// orderedOff says that an admin wants a node's instance gone once it is empty, even if the node is drained.
func (w *world) orderedOff(n *model.Node) bool {
	orders := w.store.OrdersRecord
	return slices.Contains(orders.Recycle, n.Slurmd.Instance) || w.faults.tearsDown || (orders.ReleaseAll && !w.keptByAdmin(n))
}

func (w *world) hasMaintenance(n *model.Node) bool {
	return slices.ContainsFunc(w.notices, func(notice record.Notice) bool { return notice.Instance == n.Slurmd.Instance })
}

func (w *world) tooOld(n *model.Node) bool {
	return w.admin.maxAge != policy.Never && w.clock.Since(n.Slurmd.StartedAt) > w.admin.maxAge && !w.keptByAdmin(n)
}

// anotherDrains says that a node of the same pool has had its turn and still has jobs. The rest may then stay open.
func (w *world) anotherDrains(n *model.Node) bool {
	return slices.ContainsFunc(w.slurm.AllNodes(), func(other *model.Node) bool {
		return other.Pool == n.Pool && other.Has(model.Drain) && len(other.Jobs) > 0
	})
}

// checkUpkeep requires a node that is due for replacement to stop taking jobs.
func (w *world) checkUpkeep() {
	for _, n := range w.slurm.AllNodes() {
		closesWithin := releaseTakes
		switch takesJobs := n.Up() && n.Open(); {
		case takesJobs && (w.orderedOff(n) || w.hasMaintenance(n)):
		case takesJobs && w.tooOld(n) && !w.store.OrdersRecord.PausedAll && !w.anotherDrains(n):
			closesWithin += rolloutTakes
		default:
			delete(w.checker.dueAt, n.Slurmd)
			continue
		}
		w.stir()
		if _, known := w.checker.dueAt[n.Slurmd]; !known {
			w.checker.dueAt[n.Slurmd] = w.calmNow()
		}
		if w.calmSince(w.checker.dueAt[n.Slurmd]) > closesWithin && !n.Has(model.PowerDown) {
			w.violate(upkeepIsDone, string(n.Name), "%s still takes jobs on %s, %s after it was due to go", n.Name, n.Slurmd.Instance, closesWithin)
		}
	}
}
