// Package reclaim decides what becomes of a job whose instance EC2 takes back. It
// has no I/O and no clock, so the agent and the replay of a job history can both run it.
//
// When a node's rules ask to warn or to clear its jobs, call Jobs.Find. Then, until no job is left, read the
// jobs again, call Job.Step for each, store the records, and carry out the actions.
//
// Slurm can't be told to requeue a job when it exits. So with TERM, which a requeue sends, the job is requeued
// first and saves its work within KillWait. Any other signal has to come first, and the job is revived once it has ended.
package reclaim

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Notice is what is known of the end of one node's instance.
type Notice struct {
	// At is when EC2 takes the instance, by the head node's clock.
	At time.Time `json:"at"`
	// Signal is the pool's spot_signal. It is empty if no warning came.
	Signal string `json:"signal,omitempty"`
	// Gone says that EC2 has taken the instance, and that its node is about to be set down.
	Gone bool `json:"gone,omitempty"`
	// ShuttingDown names the instance until it has ended. Slurm has given it up, but the job may still run there.
	ShuttingDown lifecycle.InstanceID `json:"shutting_down,omitempty"`
}

// Loss is the notice for a node whose desire says that its instance has gone.
func Loss(desire events.Desire, now time.Time) Notice {
	notice := Notice{At: now, Gone: true}
	if desire.InstanceShuttingDown {
		notice.ShuttingDown = desire.Instance
	}
	return notice
}

// Job is the record of one run of a job, with all its components. Its JSON is stored in the agent's state file.
type Job struct {
	// Restarts is the job's count during that run, and Priority what it had then.
	Restarts int                           `json:"restarts"`
	Priority int                           `json:"priority,omitempty"`
	FoundAt  time.Time                     `json:"found_at"`
	Notices  map[lifecycle.NodeName]Notice `json:"notices"`
	// OneNode says that no node of the run outlives the reclaim.
	OneNode  bool     `json:"one_node,omitempty"`
	Survival Survival `json:"survival,omitempty"`
	Told     Told     `json:"told,omitempty"`
	// Counted says that an Action has had Counts.
	Counted bool `json:"counted,omitempty"`
}

// Survival is what Slurm does to a job of several nodes when one fails.
type Survival string

// The survivals.
const (
	SurvivalUnknown Survival = ""
	EndsWhole       Survival = "ends-whole"
	Shrinks         Survival = "shrinks"
)

// Told is what has been done to a job that could make it end.
type Told string

// Signalling and Cancelling are stored before the command is sent, so that the next agent too revives a job that it ended.
const (
	Untold     Told = ""
	Signalling Told = "signalling"
	Signalled  Told = "signalled"
	Cancelling Told = "cancelling"
)

// Jobs has the records, by the key of each job's leader.
type Jobs map[slurm.JobKey]Job

// Find begins or adds to the records of the jobs that are on the notices' nodes.
func (js Jobs) Find(placed []slurm.Job, notices map[lifecycle.NodeName]Notice, now time.Time) {
	for _, shown := range placed {
		completing := shown.State == slurm.JobCompleting
		mayRunAgain := completing && shown.Requeueable
		if shown.Over() && !mayRunAgain {
			continue
		}
		j, known := js[shown.Leader()]
		if !known || (!completing && (j.Restarts != shown.Restarts || j.Told == Cancelling)) {
			j = Job{Restarts: shown.Restarts, FoundAt: now, OneNode: len(shown.Nodes) == 1 && !shown.Heterogeneous()}
		}
		if !known && completing {
			// It may have been requeued already, by an agent whose records were lost. Slurm lists only the nodes that it has yet to leave.
			j = Job{Restarts: shown.Restarts - 1, FoundAt: now, Counted: true}
		}
		for _, name := range shown.Nodes {
			if notice, hit := notices[name]; hit {
				j.add(name, notice)
				js[shown.Leader()] = j
			}
		}
	}
}

// NoteEnded takes in that an instance has no processes left.
func (js Jobs) NoteEnded(instance lifecycle.InstanceID) {
	for key, j := range js {
		for name, notice := range j.Notices {
			if notice.ShuttingDown == instance {
				notice.ShuttingDown = ""
				j.add(name, notice)
				js[key] = j
			}
		}
	}
}

// add leaves the old map as it is, because the state file's last copy shares it.
func (j *Job) add(name lifecycle.NodeName, notice Notice) {
	notices := map[lifecycle.NodeName]Notice{}
	maps.Copy(notices, j.Notices)
	if notice.Signal == "" {
		notice.Signal = notices[name].Signal
	}
	notices[name] = notice
	j.Notices = notices
}

// Warned says that EC2 announced the end of one of the job's instances. Without that, anyone may have terminated it.
func (j *Job) Warned() bool {
	return j.anyNotice(func(n Notice) bool { return n.Signal != "" })
}

func (j *Job) anyNotice(is func(Notice) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(j.Notices)), is)
}

// Components groups a reading of jobs by leader, and puts the leader first.
func Components(runs []slurm.Run) map[slurm.JobKey][]slurm.Run {
	components := map[slurm.JobKey][]slurm.Run{}
	for _, run := range runs {
		key := run.Leader()
		if run.Key == key {
			components[key] = slices.Insert(components[key], 0, run)
		} else {
			components[key] = append(components[key], run)
		}
	}
	return components
}
