// Package slurmlog finds the start-ups of nodes in any cluster's slurmctld.log.
//
// Each source, in whatever format, is cut into records and scanned for events. A stream puts a source's events
// in order. The streams are merged by time, and a tracker follows every node through them, so that a log whose
// lines are in order doesn't have to fit in memory.
package slurmlog

import (
	"cmp"
	"errors"
	"io"
	"math"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Source is one log, as Slurm, syslog or CloudWatch Logs wrote it. It may be gzipped.
type Source struct {
	// Name is what errors and notes call it.
	Name   string
	Reader io.Reader
	// ModTime supplies the year for a log whose times have none. It may be zero.
	ModTime time.Time
	// Size is the file's, so that one that is too large is refused unread. It may be zero.
	Size int64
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
	// FileNotes are the same for single sources.
	FileNotes []string
}

// Read reads the sources as one cluster's log. They may come in any order, and overlap.
func Read(sources []Source, opts Options) (Result, error) { return read(sources, opts, statedLimits()) }

func read(sources []Source, opts Options, most limits) (Result, error) {
	if err := checkSize(sources, most); err != nil {
		return Result{}, err
	}
	opts.Zone, opts.Now = cmp.Or(opts.Zone, time.UTC), cmp.Or(opts.Now, time.Now())
	streams, notes, err := open(sources, opts, &usage{most: most})
	if err != nil {
		return Result{}, err
	}
	began := instant(math.MaxInt64)
	for _, s := range streams {
		began = min(began, cmp.Or(s.clock().first, began))
	}
	t := newTracker(began, most)
	if err := merge(streams, t.apply); err != nil {
		return Result{}, err
	}
	var end instant
	for _, s := range streams {
		end = max(end, s.clock().latest)
		notes = append(notes, s.notes()...)
	}
	result := t.finish(end)
	result.FileNotes = notes
	return result, nil
}

// open skips, with a note, each source that shows no sign of slurmctld. It fails if that leaves none.
func open(sources []Source, opts Options, used *usage) (streams []*stream, notes []string, err error) {
	var firstSkipped error
	for _, source := range sources {
		s, err := newStream(source, opts, used)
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
