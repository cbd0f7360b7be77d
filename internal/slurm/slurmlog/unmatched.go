package slurmlog

import "time"

// longestTick is an upper bound on how long Slurm takes to start a job whose nodes are up.
const longestTick = time.Minute

// unmatchedStarts tracks the starts whose job has no allocation line in the log.
type unmatchedStarts struct {
	// unclaimed are the wakes of nodes that have just responded, with no known job.
	unclaimed []*wake
	// nodes counts, for each job that waited, the nodes whose only evidence of a wake is that wait.
	nodes map[jobID]int
	// unallocated counts such nodes for the jobs whose submission is in the log.
	unallocated int
}

func (h *unmatchedStarts) see(w *wake) {
	h.forget(w.registeredAt)
	if len(w.claims) == 0 && w.notRespondingAt == 0 {
		h.unclaimed = append(h.unclaimed, w)
	}
}

func (h *unmatchedStarts) forget(now instant) {
	for len(h.unclaimed) > 0 && now.since(h.unclaimed[0].registeredAt).Abs() > longestTick {
		h.unclaimed = h.unclaimed[1:]
	}
}

// matchUnknownJob handles the start of a job with no known allocation, by matching it to the nodes that have just responded.
func (t *tracker) matchUnknownJob() {
	e, h := t.now, &t.unmatched
	if s := t.submission(e.job); s.number == e.job.number && s.at != 0 && !s.allocated {
		t.matchUnallocatedJob(s)
		return
	}
	// Far into the log, an unknown job is one that was dropped because its node had over mostClaims.
	if e.at.since(e.clock.first) > longestBoot {
		return
	}
	h.forget(e.at)
	if !t.logs.responses && len(h.nodes) == 0 {
		h.nodes[e.job] = 1 // Its node's response is older than the log too.
	}
	for _, w := range h.unclaimed {
		if !w.certain {
			h.nodes[e.job]++
		} else if w.resumedAt.since(t.began) < longestTick {
			// Without the job, this would look like an admin's wake, and its start-up time would be too short.
			w.job, w.started = &job{id: e.job, startedAt: e.at}, true
		}
	}
	h.unclaimed = nil
}

// matchUnallocatedJob handles the start of a job whose submission Slurm logged, but not its allocation.
func (t *tracker) matchUnallocatedJob(s *submission) {
	e, h := t.now, &t.unmatched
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
