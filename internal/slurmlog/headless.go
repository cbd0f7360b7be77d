package slurmlog

import (
	"slices"
	"time"
)

// longestTick is more than Slurm takes to start a job whose nodes are up.
const longestTick = time.Minute

// headless gathers the starts whose allocation is older than the log.
type headless struct {
	// unclaimed are the nodes that have just responded with no job known.
	unclaimed []*wake
	// nodes counts, for each job that waited, those that nothing else shows to have woken.
	nodes map[jobID]int
}

func (h *headless) see(w *wake) {
	h.forget(w.registeredAt)
	if len(w.claims) == 0 && w.silentAt == 0 {
		h.unclaimed = append(h.unclaimed, w)
	}
}

func (h *headless) forget(now instant) {
	for len(h.unclaimed) > 0 && now.since(h.unclaimed[0].registeredAt).Abs() > longestTick {
		h.unclaimed = h.unclaimed[1:]
	}
}

// adopt takes the end of a wait by a job that the log doesn't know.
func (t *tracker) adopt() {
	e, h := t.now, &t.headless
	// Later on, an unknown job is one of many that were packed on a node.
	if e.at.since(e.clock.first) > longestBoot {
		return
	}
	h.forget(e.at)
	if h.nodes == nil {
		h.nodes = map[jobID]int{}
	}
	if !t.logs.responses && len(h.nodes) == 0 {
		h.nodes[e.job] = 1 // Its node's response is older than the log too.
	}
	h.unclaimed = slices.DeleteFunc(h.unclaimed, func(w *wake) bool {
		switch {
		case !w.certain:
			h.nodes[e.job]++
		case w.resumedAt.since(t.began) < longestTick:
			// Without the job, this would pass for an admin's wake, with a time that is too short.
			w.job, w.started = &job{id: e.job, startedAt: e.at}, true
		}
		return true
	})
}
