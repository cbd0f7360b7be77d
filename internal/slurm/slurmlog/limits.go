package slurmlog

import (
	"errors"
	"fmt"
	"io"

	"github.com/nodewake/nodewake/internal/text"
)

// The limits that other packages check or share.
const (
	// MostBytes is the size of one source, unpacked.
	MostBytes = 8 << 30
	// MostSources is the number of sources that are read as one log.
	MostSources = 10_000
	// MostStarts is the number of starts in all the sources.
	MostStarts = 2_000_000
)

const readInParts = "split the log, and read one part at a time"

// limits bound the time and memory that a read takes, far above what a real cluster's log needs.
type limits struct {
	// bytes and hole are for each source. A hole is the NULs that a crash or copytruncate leaves in one line.
	bytes, hole int64
	// lines counts those of all the sources, and held the events that wait in memory to be sorted.
	lines, held int
	// stalled counts the lines in a row that bring no new time, and stalledBytes their size.
	stalled, stalledBytes int
	// stepsBack counts the places where time goes back in a plain log that is too long to sort.
	stepsBack     int
	starts, nodes int
	// mentions counts the names in all the node lists, since a short list can stand for 65,536 of them.
	mentions, badLists int
}

func statedLimits() limits {
	return limits{
		bytes: MostBytes, hole: 4 << 30, lines: 100_000_000, held: 5_000_000, stalled: 1_000_000, stalledBytes: 256 << 20,
		stepsBack: 1000, starts: MostStarts, nodes: 250_000, mentions: 200_000_000, badLists: 1000,
	}
}

// usage is what the sources of one read have used of the limits that they share.
type usage struct {
	most        limits
	lines, held int
	heldBytes   int
}

// checkLimits runs after each event.
func (t *tracker) checkLimits() error {
	const damaged = "check that the file is one cluster's slurmctld.log, and isn't damaged"
	switch {
	case len(t.wakes)+len(t.unmatched.nodes)+len(t.unmatched.unclaimed) > t.most.starts:
		return text.OverLimit(t.most.starts, "starts", readInParts)
	case len(t.nodes) > t.most.nodes:
		return text.OverLimit(t.most.nodes, "nodes", damaged)
	case t.mentions > t.most.mentions:
		return text.OverLimit(t.most.mentions, "names in node lists", readInParts)
	case t.badLists > t.most.badLists:
		return text.OverLimit(t.most.badLists, "node lists that can't be read", damaged)
	}
	return nil
}

// checkSize refuses before any reading what is known to be too large.
func checkSize(sources []Source, most limits) error {
	if len(sources) > MostSources {
		return fmt.Errorf("the number of files: %w", text.OverLimit(MostSources, "files", readInParts))
	}
	for _, s := range sources {
		if s.Size > most.bytes {
			return fmt.Errorf("%s: %w of %s of text; %s", s.Name, text.ErrTooLarge, text.Bytes(most.bytes), readInParts)
		}
	}
	return nil
}

// isCutOff says that a gzip stream, an archive or a JSON value ended early.
func isCutOff(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }
