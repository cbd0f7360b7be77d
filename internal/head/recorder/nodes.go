package recorder

import (
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// nodeWatch has what the agent's readings of nodes say of jobs. With it, a quiet cluster's jobs needn't be listed.
type nodeWatch struct {
	mu    sync.Mutex
	nodes map[lifecycle.NodeName]watchedNode
	// changed says that a job has come or gone since it was last cleared.
	changed bool
	anyUp   bool
	// There was no sign of a change in any job between the readings that began at these times.
	quietFrom, quietUntil time.Time
}

type watchedNode struct {
	load       slurm.Resources
	lastBusyAt time.Time
	// bootedFrom and bootedUntil are the first and last readings of the node's latest boot.
	bootedFrom, bootedUntil time.Time
	booting                 bool
}

// SawNodes takes a reading of our nodes that began at some time, and whether jobs may have changed since the last. It returns at once.
func (r *Recorder) SawNodes(shown map[lifecycle.NodeName]slurm.Node, began time.Time, jobsChanged bool) {
	w := &r.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if jobsChanged || w.quietFrom.IsZero() {
		w.quietFrom = began
	}
	w.anyUp, w.quietUntil = false, began
	for name, n := range shown {
		was, seen := w.nodes[name]
		if !seen && n.Has(slurm.PoweredDown) {
			continue
		}
		is := was
		is.load, is.lastBusyAt, is.booting = n.Load, n.LastBusyAt, n.Has(slurm.PoweringUp)
		if is.booting {
			is.bootedUntil = began
			if !was.booting {
				is.bootedFrom = began
			}
		}
		w.changed = w.changed || is.load != was.load || is.booting != was.booting || (n.Up() && !is.lastBusyAt.Equal(was.lastBusyAt))
		w.anyUp = w.anyUp || n.Up()
		w.nodes[name] = is
	}
}

// news says whether jobs have come or gone since the last call, and whether any could.
func (w *nodeWatch) news() (changed, anyUp bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed, w.changed = w.changed, false
	return changed, w.anyUp
}

// unchangedUntil is the last reading up to which a listing that began at some time still holds, or zero.
func (w *nodeWatch) unchangedUntil(listedAt time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.quietFrom.After(listedAt) {
		return time.Time{}
	}
	return w.quietUntil
}

// onlyWaited recognises a job that was cancelled or requeued while its nodes
// booted. Slurm gives such a job the time of its allocation as its start.
func (w *nodeWatch) onlyWaited(run jobrun.Run) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	nextSecond := run.Start.Add(time.Second)
	return slices.ContainsFunc(run.Nodes, func(a jobrun.Allocation) bool {
		n := w.nodes[a.Node]
		return n.bootedFrom.Before(run.End) && n.bootedUntil.After(nextSecond)
	})
}
