package standby

import (
	"slices"

	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// choice is some seats that a job could run on, and how many of them it takes.
type choice struct {
	seats []*seat
	nodes int
	// tooExpensive says that the job would wait for a cheaper pool before it woke this one.
	tooExpensive bool
}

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
	job    *slurm.ForecastJob
	need   lifecycle.Standby
	run    span
	barred map[lifecycle.NodeName]bool
	// groups has the seats of each task, or of several that share them.
	groups [][]*seat
}

// place plans a job's tasks as Slurm would place them: on nodes that are up, and then on the sleeping
// nodes of the lightest pool. It calls those seats that are due, and returns the run of the last task.
func (r *round) place(job *slurm.ForecastJob, need lifecycle.Standby, tasks int) (_ span, placed int) {
	p := placing{round: r, job: job, need: need, run: r.runFrom(job, need.NeededAt)}
	p.barred = r.barred(job, p.run)
	choices, last := r.choicesOf(job), p.run
	for _, most := range []effort{upAnyway, woken} {
		for _, c := range choices {
			for placed < tasks && (most == upAnyway || !c.tooExpensive) {
				seats, fit := p.pick(c, most)
				if fit == 0 {
					break
				}
				fit = min(fit, tasks-placed)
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

// choicesOf has none for a job that may also run in one of the site's own partitions.
func (r *round) choicesOf(job *slurm.ForecastJob) (choices []choice) {
	for _, partition := range job.Partitions {
		if r.byWeight[partition] == nil {
			return nil
		}
	}
	if len(job.Required) > 0 {
		return []choice{{seats: r.seatsNamed(job.Required), nodes: min(job.Needs.MinNodes, len(job.Required))}}
	}
	for _, partition := range job.Partitions {
		var cheapest *pool
		for _, p := range r.byWeight[partition] {
			nodes, seats := p.nodesFor(&job.Needs), r.bench(p).seats
			if nodes == 0 {
				continue
			}
			if cheapest == nil {
				cheapest = p
			}
			choices = append(choices, choice{r.inReservation(job, seats), nodes, placement.OverPriceLimit(p.Pool, cheapest.Pool)})
		}
	}
	return choices
}

func (r *round) seatsNamed(names []lifecycle.NodeName) (seats []*seat) {
	for _, name := range names {
		if s := r.seats[name]; s != nil {
			seats = append(seats, s)
		}
	}
	return seats
}

// inReservation narrows a pool's seats to those of the job's reservation, if it has one with nodes.
func (r *round) inReservation(job *slurm.ForecastJob, seats []*seat) []*seat {
	i := slices.IndexFunc(r.bookings, func(b slurm.Booking) bool { return b.Name == job.Reservation })
	switch {
	case job.Reservation == "" || len(seats) == 0:
		return seats
	case i < 0:
		return nil
	case len(r.bookings[i].Nodes) == 0:
		return seats
	}
	return slices.DeleteFunc(r.seatsNamed(r.bookings[i].Nodes), func(s *seat) bool { return s.bench != seats[0].bench })
}

// pick finds one task's seats, with the least effort, and says how many tasks fit on them.
func (p *placing) pick(c choice, most effort) (seats []*seat, tasks int) {
	for wanted := upAnyway; wanted <= most; wanted++ {
		for _, s := range c.seats {
			if p.effortFor(s) != wanted {
				continue
			}
			fit := s.tasksThatFit(s.bench.loadOf(p.job, c.nodes), p.run, p.need.Purpose)
			if fit == 0 {
				continue
			}
			if len(seats) == 0 || fit < tasks {
				tasks = fit
			}
			if seats = append(seats, s); len(seats) == c.nodes {
				return seats, tasks
			}
		}
	}
	return nil, 0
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
		load := s.bench.loadOf(p.job, len(seats))
		load = slurm.Resources{CPUs: load.CPUs * tasks, MemoryMiB: load.MemoryMiB * tasks, GPUs: load.GPUs * tasks}
		s.stays = append(s.stays, stay{span{p.need.NeededAt, run.end, run.limit}, load})
	}
	p.groups = append(p.groups, seats)
	return run
}
