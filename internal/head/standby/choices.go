package standby

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// choice is some seats that a job could run on, and how many of them it takes.
type choice struct {
	// required is the job's --nodelist, if it needs all of that.
	seats, required []*seat
	nodes           int
	// tooExpensive says that the job would wait for a cheaper pool before it woke this one.
	tooExpensive bool
	// Seats only fill up during a round. So for each effort, passed counts the first seats
	// that are of no more use, and exhausted says that too few are left.
	passed    [impossible]int
	exhausted [impossible]bool
}

// search is where the jobs of one shape can run.
type search struct {
	choices []*choice
	barred  map[lifecycle.NodeName]bool
}

// shape is all that a search depends on, for a job that names no node.
type shape struct {
	partitions, reservation string
	needs                   slurm.Needs
	wholeNodes, allMemory   bool
	purpose                 lifecycle.Purpose
	start, end, limit       int64
}

func (r *round) searchFor(job *slurm.ForecastJob, purpose lifecycle.Purpose, run span) *search {
	if len(job.Required)+len(job.Excluded) > 0 {
		return &search{r.choicesOf(job), r.barredFor(job, run)}
	}
	key := shape{
		strings.Join(job.Partitions, ","), job.Reservation, job.Needs, job.WholeNodes, job.AllMemory,
		purpose, run.start.UnixNano(), run.end.UnixNano(), int64(job.TimeLimit),
	}
	if r.searches[key] == nil {
		r.searches[key] = &search{r.choicesOf(job), r.barredFor(job, run)}
	}
	return r.searches[key]
}

// choicesOf has none for a job that may also run in one of the site's own partitions.
func (r *round) choicesOf(job *slurm.ForecastJob) (choices []*choice) {
	if slices.ContainsFunc(job.Partitions, func(partition string) bool { return r.byWeight[partition] == nil }) {
		return nil
	}
	for _, partition := range job.Partitions {
		all := r.choicesByPool(job, partition)
		if len(job.Required) > 0 {
			all = r.choicesByName(job, partition)
		}
		choices = append(choices, slices.DeleteFunc(all, func(c *choice) bool { return !r.queue.partitions[partition].Admits(job, c.nodes) })...)
	}
	return choices
}

func (r *round) choicesByPool(job *slurm.ForecastJob, partition string) (choices []*choice) {
	var cheapest *pool
	for _, p := range r.byWeight[partition] {
		nodes := p.nodesFor(&job.Needs)
		if nodes == 0 {
			continue
		}
		if cheapest == nil {
			cheapest = p
		}
		choices = append(choices, &choice{
			seats: r.inReservation(job, r.bench(p).seats), nodes: nodes, tooExpensive: placement.OverPriceLimit(p.Pool, cheapest.Pool),
		})
	}
	return choices
}

// choicesByName takes any further nodes that a job needs from the pool of the first that it names.
func (r *round) choicesByName(job *slurm.ForecastJob, partition string) []*choice {
	named := slices.DeleteFunc(r.seatsNamed(job.Required), func(s *seat) bool { return s.Partition != partition })
	if len(job.Required) > job.Needs.MinNodes {
		return []*choice{{seats: named, nodes: job.Needs.MinNodes}}
	}
	if len(named) < len(job.Required) {
		return nil
	}
	b := named[0].bench
	return []*choice{{seats: r.inReservation(job, b.seats), required: named, nodes: max(job.Needs.MinNodes, b.nodesFor(&job.Needs))}}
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
