package reclaim

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// requeueSignal is the one that Slurm sends when it requeues a job.
const requeueSignal = "TERM"

// Verb is a thing to do to a job.
type Verb string

// The verbs.
const (
	// Wait does nothing yet.
	Wait Verb = ""
	// Signal sends Action.Signal. Once it is sent, set Told to Signalled.
	Signal Verb = "signal"
	// Requeue ends the job's run, and Revive has a job that has ended run again.
	Requeue Verb = "requeue"
	Revive  Verb = "revive"
	// Unwedge cancels a pending job and revives it.
	Unwedge Verb = "unwedge"
	// Return gives the job its place in the queue back, and lifts Slurm's requeue delay. Then forget it.
	Return Verb = "return"
	// Forget drops the record.
	Forget Verb = "forget"
)

// Action is the one next thing to do for a job.
type Action struct {
	Do     Verb
	Signal string
	// Counts is set once for each run that a reclaim has sent back to the queue, or is about to.
	Counts bool
	// GuardsDependants asks to hold them before anything else, because the job may show as ended until it is revived.
	GuardsDependants bool
	// LookAgainAt, when set, is when a rule that waits only for time can go on.
	LookAgainAt time.Time
}

// Step picks the next action, and notes it in the record. Store that before carrying the action out.
func (j *Job) Step(in *Input) Action {
	action := j.stepPhase(in)
	requeued := slices.ContainsFunc(in.Components, func(r slurm.Run) bool { return r.Restarts > j.Restarts })
	if !j.Counted && (requeued || slices.Contains([]Verb{Requeue, Revive, Unwedge}, action.Do)) {
		j.Counted, action.Counts = true, true
	}
	action.GuardsDependants = j.Told != Untold && !requeued && action.Do != Forget && in.Components[0].Requeueable
	return action
}

func (j *Job) stepPhase(in *Input) Action {
	if len(in.Components) > 0 && j.Priority == 0 && in.Components[0].Restarts == j.Restarts {
		j.Priority = in.Components[0].Priority
	}
	switch j.Phase(in) {
	case Unsorted:
		return Action{LookAgainAt: j.FoundAt.Add(noKillKnownWithin)}
	case Spared, Lost, Stopping:
	case RunningOn:
		return j.stepRunningOn(in)
	case Warned:
		return j.stepWarned(in)
	case Checkpointing:
		return j.stepCheckpointing(in)
	case Exited:
		return Action{Do: Revive}
	case Broken:
		return Action{Do: Requeue}
	case Wedged:
		j.Restarts, j.Told = in.Components[0].Restarts, Cancelling
		return Action{Do: Unwedge}
	case Requeued:
		return j.stepRequeued(in)
	case Over:
		return Action{Do: Forget}
	}
	return Action{}
}

func (j *Job) stepRunningOn(in *Input) Action {
	notice, _ := j.firstNotice(in)
	switch at := notice.At.Add(-LastCall); {
	case j.Told == Signalled || !takesSignals(in):
		return Action{}
	case in.Now.Before(at):
		return Action{LookAgainAt: at}
	}
	return Action{Do: Signal, Signal: notice.Signal}
}

func (j *Job) stepWarned(in *Input) Action {
	notice, _ := j.firstNotice(in)
	// An array remembers its worst exit status for good, even that of a task which is then revived.
	wouldFailArray := slices.ContainsFunc(in.Dependants, func(d slurm.Dependant) bool { return d.JudgesArray })
	tooLate := !in.Now.Before(notice.At.Add(-requeueLead))
	if notice.Signal == requeueSignal || wouldFailArray || tooLate || !takesSignals(in) {
		return Action{Do: Requeue}
	}
	j.Told = Signalling
	return Action{Do: Signal, Signal: notice.Signal}
}

func (j *Job) stepCheckpointing(in *Input) Action {
	notice, _ := j.firstNotice(in)
	if at := notice.At.Add(-requeueLead); in.Now.Before(at) {
		return Action{LookAgainAt: at}
	}
	return Action{Do: Requeue}
}

// stepRequeued leaves a job alone that someone has held, or given a begin time. Slurm's own hold outlasts an unwedging that was cut short.
func (j *Job) stepRequeued(in *Input) Action {
	for _, r := range in.Components {
		// A requeue sets both times. It adds a second to that of submission if it would stay the same.
		delay := r.EligibleAt.Sub(r.SubmittedAt)
		setBySlurm := delay == in.RequeueDelay || delay == in.RequeueDelay-time.Second
		if (r.Priority == 0 && !r.FitsNoNode) || (r.EligibleAt.After(in.Now) && !setBySlurm) {
			return Action{Do: Forget}
		}
		if at := r.SubmittedAt.Add(credentialGap); !j.OneNode && in.Now.Before(at) {
			return Action{LookAgainAt: at}
		}
	}
	return Action{Do: Return}
}

// takesSignals is false for a job that is suspended, or has yet to start.
func takesSignals(in *Input) bool {
	return !slices.ContainsFunc(in.Components, func(r slurm.Run) bool { return r.State == slurm.JobSuspended || r.State == slurm.JobConfiguring })
}

// MayShowAsEnded says that the job may have to be revived, so that Step needs its dependants.
func (j *Job) MayShowAsEnded(components []slurm.Run) bool {
	if j.Told == Cancelling || slices.ContainsFunc(components, slurm.Run.Wedged) {
		return true
	}
	return j.anyNotice(func(n Notice) bool { return n.Signal != "" && n.Signal != requeueSignal })
}

// Sort takes in Slurm's answer for an Unsorted job, if it has one for each component.
func (j *Job) Sort(components []slurm.Run, noKill map[slurm.JobKey]bool) {
	survival := Shrinks
	for _, r := range components {
		shrinks, known := noKill[r.Key]
		if !known {
			return
		}
		if !shrinks {
			survival = EndsWhole
		}
	}
	j.Survival = survival
}
