package faultsim

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/policy"
)

// These functions say what a node may be up for. They go by the models and the admin's policies, and use no rule of nodewake's.

const (
	// longestLead is how long before a need a node may be called: the slowest boot, and the time that a release would take.
	longestLead = bootTimeout + 20*time.Second
	// standsByPast is how long a node may wait for a job or a window whose time has come.
	standsByPast = 30 * time.Second
)

// within says that now is neither too long before a need, nor too long after.
func (w *world) within(at time.Time, past time.Duration) bool {
	late := w.clock.Since(at)
	return late >= -longestLead && late <= past
}

// hasTimedNeed says that a node may be up for a window, a reservation or a job whose time is known.
func (w *world) hasTimedNeed(n *model.Node) bool {
	if !w.wakesAhead(n.Pool) {
		return false
	}
	if w.soonStatic(n) {
		return true
	}
	for _, b := range w.checker.bookings {
		past := min(max(w.admin.idleTimeout, standsByPast), b.EndAt.Sub(b.StartAt))
		if b.ForJobs && slices.Contains(b.Nodes, n.Name) && w.within(b.StartAt, past) {
			return true
		}
	}
	return slices.ContainsFunc(w.admin.planned, func(j *model.Job) bool { return suits(n, j) && w.within(j.BeginAt, standsByPast) })
}

// soonStatic says that a node may be up for a window that opens or closes, by the head node's clock.
func (w *world) soonStatic(n *model.Node) bool {
	win, now := w.admin.standby.window, w.clock.Now().Add(w.head.skew)
	opens := n.Name.Index() <= win.static && win.covers(now, longestLead, standsByPast-win.lasts)
	closes := win.static < n.Name.Index() && n.Name.Index() <= w.admin.static && win.covers(now.Add(-win.lasts), longestLead, standsByPast-win.lasts)
	return n.Pool == "a" && w.wakesAhead(n.Pool) && (opens || closes)
}

// guessesFor lists the jobs that wait for another's end, and that a node may be up for.
func (w *world) guessesFor(n *model.Node) (jobs []*model.Job) {
	if w.admin.standby.of(n.Pool).ahead != policy.AheadPredicted {
		return nil
	}
	for _, j := range w.admin.planned {
		if suits(n, j) && (j.Wait == model.ForDependency || j.Wait == model.ForLicence) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

func suits(n *model.Node, j *model.Job) bool {
	return len(j.On) == 0 && !j.Ended() && j.Partition == n.Partition && j.CPUs <= n.Size().CPUs
}

// mostSpareNodes is how many a pool may have now. Where the count is about to rise, they may boot ahead. The head node's clock says when.
func (w *world) mostSpareNodes(pool string) int {
	now := w.clock.Now().Add(w.head.skew)
	most := w.spareNodesAt(pool, now)
	for ahead := time.Duration(0); w.wakesAhead(pool) && ahead < longestLead; {
		ahead = min(ahead+time.Minute, longestLead) // No window is shorter.
		most = max(most, w.spareNodesAt(pool, now.Add(ahead)))
	}
	return most
}

// free says that a node could take anyone's job.
func free(n *model.Node) bool { return len(n.Jobs) == 0 && inService(n) && n.Reservation() == "" }

func awake(n *model.Node) bool { return n.Up() || n.Has(model.PoweringUp|model.PowerUp) }

// barred says that no node of a pool may be woken: under a pause or a teardown, while the pool is closed, or in a month that is used up.
func (w *world) barred(n *model.Node) bool {
	m := &w.checker.month
	usedUp := w.inSpell() && !m.usedUpAt.IsZero() && w.calmSince(m.calmUsedUpAt) > resources.SweepInterval && w.checker.tablesLostAt.IsZero()
	closure := w.store.LedgerTable[n.Partition].Closures[n.Pool]
	return w.store.OrdersRecord.PausedAll || w.faults.tearsDown || (usedUp && n.Partition == "p") || w.clock.Now().Before(closure.Until)
}

func (w *world) bookingChanged() {
	w.checker.bookings, _ = w.slurm.Bookings(context.Background()) // Only a running slurmctld changes them.
	w.demandChanged()
	w.stir()
	w.notifyAgent()
}
