package placement

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/fit"
)

// Favour is what a requeued job was given so that it keeps its place. It is good for one start.
type Favour struct {
	Nice    int    `json:"nice,omitempty"`
	OwnNice int    `json:"own_nice,omitempty"`
	Prefer  string `json:"prefer,omitempty"`
	// Restarts is the job's count at the time.
	Restarts int       `json:"restarts,omitempty"`
	At       time.Time `json:"at"`
}

// Favours has the jobs that still have something of a Reentry.
type Favours map[slurm.JobKey]Favour

// Reentry says how a job that we had requeued goes back into the queue, if that changes it. pending is its request now.
func (p *Placer) Reentry(pending slurm.Request, now time.Time) (_ slurm.Reentry, changes bool) {
	return p.reentry(p.jobs[pending.Key], pending, now)
}

// Return is Reentry for a job that had been running, with the given priority. It has no destination.
func (p *Placer) Return(pending slurm.Request, priority int, now time.Time) (_ slurm.Reentry, changes bool) {
	return p.reentry(&history{request: slurm.Request{Priority: priority}}, pending, now)
}

func (p *Placer) reentry(h *history, pending slurm.Request, now time.Time) (_ slurm.Reentry, changes bool) {
	f := p.Favours[pending.Key]
	if h == nil || pending.Priority == 0 || pending.State != slurm.JobPending { // A held job has no place.
		return slurm.Reentry{}, false
	}
	if pending.Nice != f.Nice {
		f.OwnNice = pending.Nice
	}
	reentry := slurm.Reentry{Nice: pending.Nice - lostPriority(h.request.Priority, pending.Priority), NotBefore: h.deferredUntil}
	f.Nice, f.Restarts, f.At = reentry.Nice, pending.Restarts, now
	if ownPreference := pending.Prefer != "" && pending.Prefer != f.Prefer; !ownPreference {
		f.Prefer = preference(h.destination, pending)
		h.preferred = f.Prefer
		if f.Prefer != pending.Prefer {
			reentry.Prefer, reentry.ClearPrefer = f.Prefer, f.Prefer == ""
		}
	}
	p.Favours[pending.Key] = f
	return reentry, reentry != slurm.Reentry{Nice: pending.Nice}
}

// preference names all of a pool's features, if they meet the constraint of a pending job. Slurm tries
// a preference in place of the constraint, and any node that has them all meets it as the pool does.
func preference(pool *Pool, pending slurm.Request) string {
	allows, understood := fit.ReadConstraint(pending.Needs.Constraint)
	if pool == nil || !understood || !allows(pool.Node) {
		return ""
	}
	return strings.Join(pool.Features, "&")
}

// lostPriority is what puts a requeued job back ahead of those that were behind it. A requeue resets
// the job's age, and its time of submission, which breaks ties. Slurm shows a priority of 0 as 1.
func lostPriority(before, after int) int {
	if after == 1 {
		after = 0
	}
	return max(0, before+1-after)
}

// Favoured lists the jobs for TakeBack.
func (p *Placer) Favoured() []slurm.JobKey { return slices.Sorted(maps.Keys(p.Favours)) }

// TakeBack gives the updates that end the favours which have done their work. requests has those
// of Favoured that haven't ended. A favour is kept in mind until a reading shows that it is gone.
func (p *Placer) TakeBack(requests []slurm.Request, now time.Time) map[slurm.JobKey]slurm.Reentry {
	left, updates := Favours{}, map[slurm.JobKey]slurm.Reentry{}
	for _, job := range requests {
		f := p.Favours[job.Key]
		pending := job.State == slurm.JobPending
		hasNice := job.Nice == f.Nice && f.Nice != f.OwnNice
		hasPrefer := f.Prefer != "" && (job.Prefer == f.Prefer || !pending) // Only a pending job shows it, or can lose it.
		if !hasNice && !hasPrefer {
			continue
		}
		left[job.Key] = f
		ranAgain := job.Restarts > f.Restarts
		update := slurm.Reentry{Nice: job.Nice, ClearPrefer: hasPrefer && pending && (ranAgain || now.Sub(f.At) >= preferredFor)}
		if hasNice && (job.State == slurm.JobRunning || ranAgain) {
			update.Nice = f.OwnNice
		}
		if update != (slurm.Reentry{Nice: job.Nice}) {
			updates[job.Key] = update
		}
	}
	clear(p.Favours)
	maps.Copy(p.Favours, left)
	return updates
}
