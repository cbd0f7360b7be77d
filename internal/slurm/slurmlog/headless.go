package slurmlog

import (
	"slices"
	"time"
)

// longestTick is more than Slurm takes to start a job whose nodes are up.
const longestTick = time.Minute

// headless gathers the starts whose allocation the log lacks.
type headless struct {
	// unclaimed are the nodes that have just responded with no job known.
	unclaimed []*wake
	// nodes counts, for each job that waited, those that nothing else shows to have woken.
	nodes map[jobID]int
	// unallocated counts the like for jobs whose submission the log has.
	unallocated int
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
	if s := t.submission(e.job); s.number == e.job.number && s.at != 0 && !s.allocated {
		t.adoptUnallocated(s)
		return
	}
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

// adoptUnallocated takes the end of a wait by a job that Slurm started without a word.
func (t *tracker) adoptUnallocated(s *submission) {
	e, h := t.now, &t.headless
	h.forget(e.at)
	for _, w := range h.unclaimed {
		if w.certain {
			w.job, w.started = &job{id: e.job, submittedAt: s.at, startedAt: e.at}, true
		} else {
			h.unallocated++
		}
	}
	h.unclaimed = nil
}
