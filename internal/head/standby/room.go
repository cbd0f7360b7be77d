package standby

import (
	"math"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// stay is what a job takes of a seat for its run.
type stay struct {
	span
	load slurm.Resources
}

// seatStarted puts a job that has its nodes on the timeline.
func (r *round) seatStarted(job *slurm.ForecastJob) {
	run := r.spanOf(job)
	r.licences.release(job.Licences, 1, run.end)
	if job.State == slurm.JobCompleting {
		run = span{end: r.Now, late: r.Now}
	}
	r.limits.hold(job, slurm.Footprint{Nodes: len(job.Nodes)}, 1, run)
	run.start = time.Time{} // A job that waits for a boot has its room already.
	for _, name := range job.Nodes {
		if s := r.seats[name]; s != nil {
			s.stays = append(s.stays, stay{run, r.loadOf(job, s.bench.pool, len(job.Nodes))})
		}
	}
}

func (p *pool) size() slurm.Resources {
	return slurm.Resources{CPUs: p.line.CPUs, MemoryMiB: p.line.MemoryMiB, GPUs: p.line.GPUs}
}

func (r *round) loadOf(job *slurm.ForecastJob, p *pool, nodes int) slurm.Resources {
	if job.WholeNodes || p.exclusive {
		return p.size()
	}
	load := fit.LoadOf(&job.Needs, nodes)
	load.CPUs = min(load.CPUs, p.line.CPUs)
	if job.AllMemory {
		load.MemoryMiB = p.line.MemoryMiB
	}
	if r.IgnoresMemory {
		load.MemoryMiB = 0
	}
	return load
}

// nodesFor is how many of the pool's nodes a job takes, or 0 if it can't use them.
func (p *pool) nodesFor(needs *slurm.Needs) int {
	allows, understood := fit.ReadConstraint(needs.Constraint)
	room := fit.RoomOn(p.line, *needs, allows)
	if !understood || room.CPUs == 0 || (needs.GPUs > 0 && room.GPUs == 0) {
		return 0
	}
	nodes := max(needs.MinNodes, (needs.CPUs+room.CPUs-1)/room.CPUs, (needs.GPUs+room.GPUs-1)/max(1, room.GPUs))
	if needs.MaxNodes > 0 && nodes > needs.MaxNodes {
		return 0
	}
	if needs.CPUs <= needs.MinNodes*needs.CPUsPerNode { // With a range and no count of tasks, Slurm takes the most nodes.
		return max(nodes, min(needs.MaxNodes, p.MaxNodes))
	}
	return nodes
}

// tasksThatFit is how many times a load fits beside the seat's other jobs throughout a run. For a need
// whose time is known, another job counts until its late end, so that a guess seldom makes that need wait.
func (s *seat) tasksThatFit(load slurm.Resources, run span, purpose lifecycle.Purpose) int {
	if s.state == busy && !slices.ContainsFunc(s.stays, func(other stay) bool { return other.start.IsZero() }) {
		return 0 // Its job came after the listing.
	}
	free := s.bench.size()
	for _, other := range s.stays {
		end := other.late
		if purpose.Guessed() {
			end = other.end
		}
		if end.After(run.start) && !other.start.After(run.end) {
			free.CPUs, free.MemoryMiB, free.GPUs = free.CPUs-other.load.CPUs, free.MemoryMiB-other.load.MemoryMiB, free.GPUs-other.load.GPUs
		}
	}
	within := func(free, each int) int {
		if each == 0 {
			return math.MaxInt
		}
		return max(0, free/each)
	}
	return min(within(free.CPUs, load.CPUs), within(free.MemoryMiB, load.MemoryMiB), within(free.GPUs, load.GPUs))
}

// goesAt is when a seat would be released, if it got no job after a moment.
func (r *round) goesAt(s *seat, after time.Time) time.Time {
	if s.In.Gating.Static || s.Kept || s.Call().Purpose == lifecycle.Spare {
		return r.never
	}
	idleAt := latest(s.readyAt, s.IdleClock())
	for _, other := range s.stays {
		if !other.start.After(after) {
			idleAt = latest(idleAt, other.end)
		}
	}
	return latest(idleAt.Add(s.bench.idleTimeout), s.call.Until)
}

// barredFor has the nodes that a job excludes, or that a reservation keeps it off during a run.
func (r *round) barredFor(job *slurm.ForecastJob, run span) map[lifecycle.NodeName]bool {
	barred := map[lifecycle.NodeName]bool{}
	lists := [][]lifecycle.NodeName{job.Excluded}
	for _, booking := range r.bookings {
		if booking.Name != job.Reservation && booking.StartAt.Before(run.start.Add(timeLimit(job))) && booking.EndAt.After(run.start) {
			lists = append(lists, booking.Nodes)
		}
	}
	for _, list := range lists {
		for _, name := range list {
			barred[name] = true
		}
	}
	return barred
}
