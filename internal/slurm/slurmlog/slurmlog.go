// Package slurmlog finds the start-ups of nodes in any cluster's slurmctld.log.
//
// Each source becomes a stream of events. The streams are merged by time, and
// a tracker follows every node through them, so that no log has to fit in memory.
package slurmlog

import (
	"cmp"
	"errors"
	"io"
	"math"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Source is one log, plain or gzipped.
type Source struct {
	// Name is what errors and notes call it.
	Name   string
	Reader io.Reader
	// ModTime supplies the year for a log whose times have none. It may be zero.
	ModTime time.Time
}

// Options supply what the log's times leave out.
type Options struct {
	// Zone is that of times that name none. Nil is UTC.
	Zone *time.Location
	// Now stands in for a missing ModTime. Zero is the present.
	Now time.Time
}

// Result is the starts that the logs show.
type Result struct {
	// Lifecycles has one entry for each node woken, oldest first.
	Lifecycles []lifecycle.Lifecycle
	// Incomplete counts the starts that neither failed nor have a start-up
	// time. Those that began before the log did may lack a lifecycle.
	Incomplete int
	// Notes are sentences on what was assumed or left out.
	Notes []string
}

// Read reads the sources as one cluster's log. They may come in any order, and overlap.
func Read(sources []Source, opts Options) (Result, error) {
	opts.Zone, opts.Now = cmp.Or(opts.Zone, time.UTC), cmp.Or(opts.Now, time.Now())
	streams, notes, err := open(sources, opts)
	if err != nil {
		return Result{}, err
	}
	began := instant(math.MaxInt64)
	for _, s := range streams {
		began = min(began, s.clock.first)
	}
	t := newTracker(began)
	if err := merge(streams, t.apply); err != nil {
		return Result{}, err
	}
	var end instant
	for _, s := range streams {
		end = max(end, s.clock.latest)
		notes = append(notes, s.notes()...)
	}
	result := t.finish(end)
	result.Notes = append(result.Notes, notes...)
	return result, nil
}

// open skips, with a note, each source that shows no sign of slurmctld. It fails if that leaves none.
func open(sources []Source, opts Options) (streams []*stream, notes []string, err error) {
	var firstSkipped error
	for _, source := range sources {
		s, err := newStream(source, opts)
		switch {
		case err == nil:
			streams = append(streams, s)
		case errors.As(err, new(inconclusiveError)):
			firstSkipped = cmp.Or(firstSkipped, err)
			notes = append(notes, source.Name+": skipped, as it has no line that is known to be slurmctld's.")
		default:
			return nil, nil, err
		}
	}
	if len(streams) == 0 {
		return nil, nil, firstSkipped
	}
	return streams, notes, nil
}
