package standby

import (
	"math"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// effort is what it takes to have a seat up for a need.
type effort int

const (
	upAnyway effort = iota
	// kept also covers a sleeping node that another job is planned on.
	kept
	woken
	impossible
)

// placing is one job as it is being planned.
type placing struct {
	*round
	job  *slurm.ForecastJob
	need lifecycle.Standby
	run  span
	*search
	// groups has the seats of each task, or of several that share them.
	groups [][]*seat
}

// place plans a job's tasks as Slurm would place them: on nodes that are up, and then on the sleeping
// nodes of the lightest pool. It calls those seats that are due, and returns the run of the last task.
func (r *round) place(job *slurm.ForecastJob, need lifecycle.Standby, tasks int) (_ span, placed int) {
	p := placing{round: r, job: job, need: need, run: r.runFrom(job, need.NeededAt)}
	p.search = r.searchFor(job, need.Purpose, p.run)
	last := p.run
	for _, most := range []effort{upAnyway, woken} {
		for _, c := range p.choices {
			for placed < tasks && (most == upAnyway || !c.tooExpensive) {
				seats, fit := p.pick(c, most)
				if fit > 0 {
					fit = min(fit, tasks-placed, r.limits.tasksAllowed(job, p.footprintOn(seats), need))
				}
				if fit == 0 {
					break
				}
				placed += fit
				if run := p.take(seats, fit); run.start.After(last.start) {
					last = run
				}
			}
		}
	}
	p.call()
	return last, placed
}

// pick finds one task's seats, with the least effort, and says how many tasks fit on them.
func (p *placing) pick(c *choice, most effort) (seats []*seat, tasks int) {
	if c.exhausted[most] {
		return nil, 0
	}
	tasks = math.MaxInt
	try := func(s *seat, allowed effort) bool {
		fit := 0
		if p.effortFor(s) <= allowed {
			fit = s.tasksThatFit(p.loadOf(p.job, s.bench.pool, c.nodes), p.run, p.need.Purpose)
		}
		if fit > 0 && !s.picked {
			seats, tasks, s.picked = append(seats, s), min(tasks, fit), true
		}
		return fit > 0
	}
	hasRequired := !slices.ContainsFunc(c.required, func(s *seat) bool { return !try(s, most) })
	for allowed := upAnyway; allowed <= most && hasRequired; allowed++ {
		for i := c.passed[allowed]; i < len(c.seats) && len(seats) < c.nodes; i++ {
			if !try(c.seats[i], allowed) && i == c.passed[allowed] {
				c.passed[allowed]++
			}
		}
	}
	for _, s := range seats {
		s.picked = false
	}
	if len(seats) < c.nodes {
		c.exhausted[most] = true
		return nil, 0
	}
	return seats, tasks
}

func (p *placing) effortFor(s *seat) effort {
	if p.barred[s.Name()] {
		return impossible
	}
	if s.readyAt.IsZero() && s.state == asleep {
		return woken
	}
	switch goesAt := p.goesAt(s, p.need.NeededAt); {
	case s.state != asleep && !goesAt.Before(p.need.NeededAt):
		return upAnyway
	case s.bench.worthKeeping(goesAt, p.need):
		return kept
	}
	return impossible
}

func (p *placing) footprintOn(seats []*seat) slurm.Footprint {
	return slurm.Footprint{Nodes: len(seats), Load: p.loadOf(p.job, seats[0].bench.pool, len(seats))}
}

// take puts some tasks on seats, from when the last of those is up.
func (p *placing) take(seats []*seat, tasks int) span {
	start := p.need.NeededAt
	for _, s := range seats {
		if s.state == asleep && s.readyAt.IsZero() {
			s.readyAt = latest(p.need.NeededAt, p.Now.Add(s.bench.usual))
			if !s.bench.wakesFor(p.need.Purpose) {
				s.readyAt = p.need.NeededAt.Add(s.bench.usual)
			}
		}
		start = latest(start, s.readyAt)
	}
	run := p.runFrom(p.job, start)
	for _, s := range seats {
		load := p.loadOf(p.job, s.bench.pool, len(seats))
		load = slurm.Resources{CPUs: load.CPUs * tasks, MemoryMiB: load.MemoryMiB * tasks, GPUs: load.GPUs * tasks}
		s.stays = append(s.stays, stay{span{p.need.NeededAt, run.end, run.late}, load})
	}
	p.limits.hold(p.job, p.footprintOn(seats), tasks, run)
	p.groups = append(p.groups, seats)
	return run
}
