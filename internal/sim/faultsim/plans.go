package faultsim

import (
	"context"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/head/signs"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A plan is something that users or an admin tell Slurm ahead of time. Some are called off, and some run late.

const (
	licence = "solver"
	// usualStage is how long a stage of a pipeline mostly runs.
	usualStage = 100 * time.Second
)

func (w *world) makePlan() {
	pick(w, w.planTimedJob, w.planReservation, w.planPipeline, w.planPipeline, w.planLicensedJobs)()
}

// aShape picks a job that the cluster has nodes for.
func (w *world) aShape(runtime time.Duration) model.JobSpec {
	spec := batchJob(pick(w, 1, 1, 2), pick(w, 1, 2, 2, 4), runtime)
	if w.slurm.Node("q-c-1") != nil && w.oneIn(3) {
		spec.Partition = "q"
	}
	if !w.slurm.Fits(spec.Request) {
		spec.CPUs = 2
	}
	return spec
}

// submitPlanned returns nil if Slurm doesn't take the job.
func (w *world) submitPlanned(spec model.JobSpec) *model.Job {
	j := w.submitJob(spec)
	if j != nil {
		w.admin.planned = append(w.admin.planned, j)
		w.noteCauses()
		w.note("user: job %d %q in %s waits for %q %s", j.Number, j.Name, j.Partition, j.Wait, when(!j.BeginAt.IsZero(), j.BeginAt.Sub(w.began).String()))
	}
	return j
}

func (w *world) perhapsCancel(j *model.Job, within time.Duration) {
	if j != nil && w.oneIn(4) {
		w.clock.After(w.upTo(within), func() { w.count(planCalledOff, j.Wait != "" && w.slurm.Cancel(j)) })
	}
}

// inWholeSeconds is a time ahead, as Slurm would store it.
func (w *world) inWholeSeconds(wait time.Duration) time.Time {
	return w.clock.Now().Add(wait).Truncate(time.Second)
}

func (w *world) planTimedJob() {
	spec, wait := w.aShape(w.upTo(time.Minute)), w.upTo(pick(w, time.Minute, 5*time.Minute))
	spec.BeginAt = w.inWholeSeconds(wait)
	w.perhapsCancel(w.submitPlanned(spec), wait+time.Second)
}

// book reserves one or two nodes of pool a, and says whether Slurm has taken that.
func (w *world) book(wait time.Duration, forJobs bool) (slurm.Booking, bool) {
	w.admin.booked++
	b := slurm.Booking{Name: fmt.Sprint("r", w.admin.booked), StartAt: w.inWholeSeconds(wait), ForJobs: forJobs}
	b.EndAt = w.inWholeSeconds(wait + 20*time.Second + w.upTo(6*time.Minute))
	b.Nodes = pick(w, []lifecycle.NodeName{"p-a-1"}, []lifecycle.NodeName{"p-a-2"}, []lifecycle.NodeName{"p-a-1", "p-a-2"})
	if w.slurm.Book(b) != nil {
		return b, false
	}
	w.leaveSign(signs.Reservations)
	w.note("admin: books %s as %s from %s to %s %s", b.Nodes, b.Name, b.StartAt.Sub(w.began), b.EndAt.Sub(w.began), when(!forJobs, "for maintenance"))
	w.count(maintenanceBooked, !forJobs)
	w.runUntil(b.EndAt)
	return b, true
}

func (w *world) planReservation() {
	wait := w.upTo(4 * time.Minute)
	b, booked := w.book(wait, !w.oneIn(3))
	if booked && b.ForJobs && w.oneIn(2) {
		spec := batchJob(len(b.Nodes), 2, w.upTo(time.Minute))
		spec.Reservation = b.Name
		w.submitPlanned(spec)
	}
	if booked && w.oneIn(4) {
		w.clock.After(w.upTo(wait+time.Minute), func() {
			w.count(planCalledOff, w.slurm.DeleteReservation(context.Background(), b.Name) == nil)
			w.leaveSign(signs.Reservations)
		})
	}
}

// aStage is a job whose end can be guessed, by its time limit or by the earlier stages. It may end early, overrun both, or fail.
// The first takes one node and the others mostly two, so that they need a node which it won't leave them.
func (w *world) aStage(first bool) model.JobSpec {
	spec := w.aShape(pick(w, usualStage, usualStage, usualStage, w.upTo(usualStage), usualStage+w.upTo(5*time.Minute)))
	spec.Nodes = 1
	if !first && !w.oneIn(4) {
		spec.Nodes = 2
	}
	spec.Name, spec.TimeLimit, spec.Fails = "stage", pick(w, usualStage+10*time.Second, usualStage+10*time.Second, 5*time.Minute), w.oneIn(6)
	return spec
}

func (w *world) planPipeline() {
	last := w.submitJob(w.aStage(true))
	for stages := pick(w, 1, 1, 2); stages > 0 && last != nil; stages-- {
		spec := w.aStage(false)
		if w.oneIn(3) {
			spec.AfterAny = []*model.Job{last}
		} else {
			spec.AfterOK = []*model.Job{last}
		}
		last = w.submitPlanned(spec)
		w.perhapsCancel(last, 2*usualStage)
	}
}

func (w *world) planLicensedJobs() {
	for i := range pick(w, 2, 2, 3) {
		spec := w.aStage(i == 0)
		spec.Licences = map[string]int{licence: 1}
		w.perhapsCancel(w.submitPlanned(spec), 2*usualStage)
	}
}

// waitChanged runs as a pending job begins or ceases to wait for something but nodes.
func (w *world) waitChanged(j *model.Job) {
	w.note("slurm: job %d waits for %q", j.Number, j.Wait)
	w.count(predecessorFailed, j.Wait == model.ForEver)
	w.demandChanged()
	w.stir()
	w.notifyAgent()
}

// cancelHopelessJobs is what their owners do in the end.
func (w *world) cancelHopelessJobs() {
	for _, j := range w.admin.planned {
		if j.Wait == model.ForEver {
			w.slurm.Cancel(j)
		}
	}
}

func (w *world) runUntil(t time.Time) {
	if t.After(w.runsUntil) {
		w.runsUntil = t
	}
}
