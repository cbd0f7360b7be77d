package faultsim

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// woken is the nodes that were asleep when one run of a job was given them.
type woken struct {
	job      *model.Job
	restarts int
	nodes    []*model.Node
}

func (k woken) waits() bool {
	return k.job.State == slurm.JobConfiguring && k.job.Restarts == k.restarts
}

// noteWoken runs after each change of a job.
func (w *world) noteWoken(j *model.Job) {
	w.checker.woken = slices.DeleteFunc(w.checker.woken, func(k woken) bool { return !k.waits() })
	known := slices.ContainsFunc(w.checker.woken, func(k woken) bool { return k.job == j })
	if known || j.State != slurm.JobConfiguring {
		return
	}
	// The agent may have begun a node's wake for an allocation that ended before Slurm resumed the node.
	asleep := slices.DeleteFunc(slices.Clone(j.On), func(n *model.Node) bool {
		return n.Flags != model.PoweredDown || len(n.Jobs) > 1 || w.checker.wakeOf[n.Name] != "" || w.checker.unresumed[n]
	})
	for _, n := range asleep {
		w.checker.unresumed[n] = true
	}
	w.checker.woken = append(w.checker.woken, woken{j, j.Restarts, asleep})
}

// jobKnownWithin is how long a launch waits for a listing of the jobs.
const jobKnownWithin = 30 * time.Second

// noteListing forgets the waiting jobs once every listing of them has failed for that long. Their nodes then launch singly.
func (w *world) noteListing(began time.Time, err error) {
	if err == nil {
		w.checker.unlistedSince = time.Time{}
		return
	}
	w.checker.unlistedSince = cmp.Or(w.checker.unlistedSince, began)
	if w.clock.Since(w.checker.unlistedSince) >= jobKnownWithin {
		w.checker.woken = nil
	}
}

// checkFleet runs as an attempt is first stored. If it has one of the nodes that a job woke, it must have all those of that pool.
func (w *world) checkFleet(a record.Attempt) {
	for _, k := range w.checker.woken {
		// Lost tables forget launches, and restored ones bring back those of earlier wakes.
		if !k.waits() || !w.checker.tablesLostAt.IsZero() {
			continue
		}
		var in, left []lifecycle.NodeName
		for _, n := range k.nodes {
			switch stored := w.store.NodeTable[n.Name]; {
			case n.Pool != a.Request.Pool:
			case stored.Wake.InstanceID != "": // They all had their fleet, and one has lost its instance since.
			case !slices.Contains(a.Nodes, n.Name):
				left = append(left, n.Name)
			case stored.Wake.Wake == w.checker.wakeOf[n.Name]: // Or the attempt is for an earlier wake.
				in = append(in, n.Name)
			}
		}
		w.count(fleetChecked, len(in) > 1)
		switch {
		case len(in) > 0 && len(left) > 0:
			w.violate(oneFleet, string(left[0]), "job %d woke %s and %s, and attempt %.6s has only the first", k.job.Number, in, left, a.ID)
		case len(in) > 1 && !a.Request.AllOrNothing:
			w.violate(oneFleet, string(in[0]), "attempt %.6s may give job %d only some of %s, or several zones", a.ID, k.job.Number, in)
		}
	}
}
