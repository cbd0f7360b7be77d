package makeroom

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// maxKinds bounds the work of one decision, where many kinds of job at the front of the queue can't be helped.
const maxKinds = 100

// Queue is one partition's waiting jobs. Its zero value is ready, and losing it only restarts two clocks.
type Queue struct {
	// waiting has, in Slurm's order, the jobs that only lack nodes and that the budget could ever pay for.
	waiting []waiter
	first   turn
	// passedOver has the jobs that Slurm didn't start on the nodes chosen for them, and until when.
	passedOver map[slurm.JobKey]time.Time
	// helped is the last pending job for which a decision acted.
	helped slurm.JobKey
}

// turn follows the job that is first in line.
type turn struct {
	job   slurm.JobKey
	since time.Time
	// overtaken is set once a later job has started ahead of it.
	overtaken bool
	// fundedAt is since when it has had room and free nodes.
	fundedAt time.Time
}

// Read takes in the partition's jobs, highest priority first. It gives the reason for each that can never fit.
func (q *Queue) Read(jobs []*slurm.RankedJob, s *Spending, now time.Time) (never map[lifecycle.JobID]string) {
	maps.DeleteFunc(q.passedOver, func(_ slurm.JobKey, until time.Time) bool { return !now.Before(until) })
	q.waiting, never = nil, map[lifecycle.JobID]string{}
	offers, least := s.offers(freeEver), map[jobKind]float64{}
	for _, job := range waiters(jobs) {
		waitsFor := job.waitsFor()
		if waitsFor == slurm.WaitsForLimit && job.key() == q.first.job {
			// Slurm checks most limits only once a job has nodes, and hides them again when those close.
			q.passOver(job.key(), now.Add(limitedFor))
		}
		if waitsFor != slurm.WaitsForNodes && waitsFor != slurm.WaitsForBegin {
			continue
		}
		s.excludeBlocks(job, now)
		k := job.kind()
		usd, measured := least[k]
		if !measured {
			c, _ := job.cheapest(offers) // If no nodes would do, Slurm gives its own reason.
			usd, least[k] = c.usd, c.usd
		}
		if !pays(s.withoutStatic(), usd) {
			for _, component := range job {
				never[component.ID] = s.neverFits(usd)
			}
		} else if waitsFor == slurm.WaitsForNodes || job.isBouncing(now) {
			q.waiting = append(q.waiting, job)
		}
	}
	for _, w := range s.unfundedWakes() {
		if !pays(s.withoutStatic(), w.usd) {
			never[w.job] = s.neverFits(w.usd)
		}
	}
	q.first.overtaken = q.first.overtaken || q.isOvertaken(jobs)
	return never
}

// excludeBlocks keeps a job from counting on the nodes of a Capacity Block that would end before it.
func (s *Spending) excludeBlocks(job waiter, now time.Time) {
	for _, pool := range slices.Sorted(maps.Keys(s.gate.Blocks)) {
		for _, component := range job {
			if s.gate.Blocks[pool].Admits(component.TimeLimit, now) {
				continue
			}
			component.Excluded = slices.Clip(component.Excluded)
			for _, n := range s.nodes {
				if n.pool == pool {
					component.Excluded = append(component.Excluded, n.name)
				}
			}
		}
	}
}

// isOvertaken ignores what the backfill scheduler starts around a job that it keeps nodes for.
// It keeps none where jobs have no time limits, and small jobs then keep every node busy.
func (q *Queue) isOvertaken(jobs []*slurm.RankedJob) bool {
	i := slices.IndexFunc(jobs, func(job *slurm.RankedJob) bool { return job.Key == q.first.job })
	if i < 0 || jobs[i].Planned {
		return false
	}
	return slices.ContainsFunc(jobs[i+1:], func(later *slurm.RankedJob) bool { return later.StartedAt.After(q.first.since) })
}

// Forget drops a job that has been found to wait no longer.
func (q *Queue) Forget(key slurm.JobKey) {
	q.waiting = slices.DeleteFunc(q.waiting, func(job waiter) bool { return job.key() == key })
}

// Decide makes room for the first job that room can be made for. A job that Slurm has
// already given nodes comes before any that is pending. It uses up s.
func (q *Queue) Decide(s *Spending, now time.Time) Decision {
	d := newDecision(s)
	for _, w := range s.unfundedWakes() {
		switch {
		case pays(s.free, w.usd):
			s.free -= w.usd
		case pays(s.withBusy(), w.usd):
			d.For = w.job
			d.makeRoom(choice{usd: w.usd}, !pays(s.withoutBusy(), w.usd))
			return d.finish()
		default:
			for _, n := range w.nodes {
				s.stranded[n.pool]++
			}
		}
	}
	q.decidePending(d, now)
	decision := d.finish()
	if decision.Pending != "" && decision.Acts() {
		q.helped = decision.Pending
	}
	return decision
}

// OwesRoom says that a job for which room has been made still waits. A node that took that room would have to leave again.
func (q *Queue) OwesRoom() bool {
	return q.helped != "" && slices.ContainsFunc(q.waiting, func(job waiter) bool { return job.key() == q.helped })
}

func (q *Queue) decidePending(d *deciding, now time.Time) {
	ways, tried := d.s.ways(), map[jobKind]bool{}
	for _, job := range q.waiting {
		k := job.kind()
		if _, passed := q.passedOver[job.key()]; passed || tried[k] {
			continue
		}
		if q.serve(d, job, ways, now) {
			return
		}
		if tried[k] = true; len(tried) == maxKinds {
			break
		}
	}
	q.first = turn{}
}

// way is one way to get a job its nodes.
type way struct {
	offers func() []offer
	room   float64
	// leftToSlurm relies on Slurm to keep busy nodes for the job, and drains empties them itself.
	leftToSlurm, drains bool
}

// ways lists them from the least disruptive to the most.
func (s *Spending) ways() []way {
	offers := func(t terms) func() []offer { return sync.OnceValue(func() []offer { return s.offers(t) }) }
	return []way{
		{offers: offers(freeNow)},
		{offers: offers(freeAfterWakes), room: s.withoutBusy()},
		{offers: offers(freeAfterJobs), room: s.withoutBusy(), leftToSlurm: true},
		{offers: offers(freeAfterDrains), room: s.withBusy(), drains: true},
	}
}

// serve takes the first way that gets a job its nodes. It says whether there was one.
func (q *Queue) serve(d *deciding, job waiter, ways []way, now time.Time) bool {
	t := q.first
	if t.job != job.key() {
		t = turn{job: job.key(), since: now}
	}
	for _, w := range ways {
		if w.leftToSlurm && t.overtaken {
			continue
		}
		c, found := job.cheapest(w.offers())
		if !found || !pays(w.room, c.usd) {
			continue
		}
		d.For, d.Pending = job[0].ID, job.key()
		c.usd = c.toWake()
		delayed := job.waitsFor() == slurm.WaitsForBegin && job[0].EligibleAt.After(now)
		funded := !w.drains && !delayed && pays(d.s.free, c.usd)
		penalty := passedOverFor
		if funded && d.s.gateAllows(c) {
			d.open(c)
		} else {
			d.makeRoom(c, w.drains)
			penalty = limitedFor // Its nodes are still closed, so it has had no chance to start.
		}
		q.first = t
		q.watchStart(funded && !w.leftToSlurm, penalty, now)
		return true
	}
	return false
}

// watchStart passes over a job that Slurm doesn't start although it has all that we know it
// to need. It may want a reservation, or a constraint that we can't read, and mustn't block the rest.
func (q *Queue) watchStart(shouldStart bool, penalty time.Duration, now time.Time) {
	switch {
	case !shouldStart:
		q.first.fundedAt = time.Time{}
	case q.first.fundedAt.IsZero():
		q.first.fundedAt = now
	case now.Sub(q.first.fundedAt) >= startsWithin:
		q.passOver(q.first.job, now.Add(penalty))
	}
}

func (q *Queue) passOver(job slurm.JobKey, until time.Time) {
	if q.passedOver == nil {
		q.passedOver = map[slurm.JobKey]time.Time{}
	}
	q.passedOver[job] = until
}
