// Package signs tells of changes in Slurm from the files that slurmctld writes, which takes no call.
//
// A sign says only that Slurm is worth reading. It may be lost or mean nothing, so no decision rests on one.
package signs

import "time"

// Changes is a set of the things that may have changed.
type Changes uint8

// The changes.
const (
	Jobs Changes = 1 << iota
	Nodes
	Reservations
	// Settings may have changed because slurmctld has restarted, or has read its config again.
	Settings
	// Registration is a node that has come up.
	Registration
)

// Has says whether the set has any of others.
func (c Changes) Has(others Changes) bool { return c&others != 0 }

// Sources are the places that slurmctld writes to. Either may be empty.
type Sources struct{ StateDir, LogFile string }

// Seen is what one look has found since the look before.
type Seen struct {
	Changes
	// HasState and HasLog say which sources could be read. Without one, its changes go unseen.
	HasState, HasLog bool
}

// Watcher follows the sources. Its zero value is ready, and it is for one goroutine.
type Watcher struct {
	state stateFiles
	log   logTail
	// answer is set while a look is under way. Only that look touches state and log.
	answer chan Seen
}

// Look gives up on a file system that hangs, and reports no source until that answers.
func (w *Watcher) Look(sources Sources) Seen {
	return w.within(answerWithin, func() (seen Seen) {
		var saved, logged Changes
		saved, seen.HasState = w.state.look(sources.StateDir)
		logged, seen.HasLog = w.log.look(sources.LogFile)
		seen.Changes = saved | logged
		return seen
	})
}

func (w *Watcher) within(patience time.Duration, look func() Seen) Seen {
	if w.answer != nil && len(w.answer) == 0 {
		return Seen{}
	}
	if w.answer == nil {
		answer := make(chan Seen, 1)
		go func() { answer <- look() }()
		w.answer = answer
	}
	select {
	case seen := <-w.answer:
		w.answer = nil
		return seen
	case <-time.After(patience):
		return Seen{}
	}
}
