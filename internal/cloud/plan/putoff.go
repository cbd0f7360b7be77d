package plan

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// followPutOff notes when a wake's launch is put off, and when that ends. A wake that
// is put off costs nothing, holds no share of the budget, and can't time out.
func (r *round) followPutOff(n *record.Node) {
	w := &n.Wake
	was := w.PutOff
	w.PutOff = ""
	if n.Phase().AwaitsLaunch() {
		w.PutOff = r.whyPutOff(n)
	}
	if was != "" && w.PutOff == "" {
		w.AdmittedAt = r.now
	}
}

func (r *round) whyPutOff(n *record.Node) string {
	switch {
	case !r.pool(n).known:
		return ""
	case n.Slurm.Withheld != "" && !r.static(n):
		return oneLine(n.Slurm.Withheld)
	case n.Slurm.Fleet.Awaits != "":
		return oneLine(n.Slurm.Fleet.Awaits)
	}
	if shortage, found := r.waitsOutShortage(n); found {
		return "waiting for capacity: " + shortage
	}
	return ""
}

// waitsOutShortage finds a wake that has no launch option until a cool-down ends, and whose jobs
// have nowhere else to go. A job that can't be requeued is first tried more often, for
// boot_timeout, because someone may be waiting at its terminal.
func (r *round) waitsOutShortage(n *record.Node) (string, bool) {
	if !r.mayWaitForCapacity(n) {
		return "", false
	}
	if !n.Slurm.Requeueable && !r.reached(n.Wake.ResumedAt.Add(r.pool(n).BootTimeout)) {
		return "", false
	}
	_, obstacles, hasOption := r.nextOption(r.searchFor(n))
	if hasOption || r.warmFor(n, nil) != "" || r.waitedLongEnough(n) {
		return "", false
	}
	return describeObstacles(obstacles), true
}

// mayWaitForCapacity leaves out a Capacity Block, where a job that started late would run into the end.
// A used-up month closes only the nodes whose jobs can be requeued, so any other must stop waiting.
func (r *round) mayWaitForCapacity(n *record.Node) bool {
	if !n.Slurm.Stays || r.pool(n).Prepaid() {
		return false
	}
	if n.Slurm.Requeueable {
		return true
	}
	_, usedUp := r.nodeAfterMonthUsedUp(n)
	return !n.Slurm.JobHasInstance && !usedUp
}

// waitedLongEnough ends the wait of a job that holds other instances as soon as they
// would have gone idle, and at boot_timeout if they are static or have other work.
func (r *round) waitedLongEnough(n *record.Node) bool {
	if !n.Slurm.JobHasInstance {
		return r.reached(n.Wake.ResumedAt.Add(longestShortage))
	}
	return r.reached(n.Wake.ResumedAt.Add(r.pool(n).BootTimeout)) || r.outstayedWhileWaiting(r.state.Nodes.Get(n.Slurm.Job.Peer))
}

// putOff tells the agent of a shortage, so that it can look for other places for the node's jobs.
func (r *round) putOff(n *record.Node) decision {
	d := decide(lifecycle.Waking, events.Up, n.Wake.PutOff)
	if n.Slurm.Withheld == "" {
		d.desire.Shortage, _ = r.waitsOutShortage(n)
	}
	return d
}

func isPutOff(p record.Phase) bool { return p == record.PutOff }

// abandoned finds a withheld node whose jobs have all moved or been cancelled.
func (r *round) abandoned(n *record.Node) (string, bool) {
	return "its jobs left before it had an instance", !n.Slurm.Busy && n.Slurm.Requeueable
}
