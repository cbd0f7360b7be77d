package startup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	mostSavedStarts = 2_000_000
	mostSavedBytes  = 4 << 30
	longestStart    = 1 << 20
	giveReport      = "give the output of `nodewake startup --json`, or a log with --log"
	saveLess        = "save a shorter period with --since"
)

// ReadTimes reads what WriteJSON wrote. It returns the starts that have a start-up time, with only the fields
// that give the time, the instance type and whether the instance was warm.
func ReadTimes(r io.Reader) ([]lifecycle.Lifecycle, error) { return readTimes(r, mostSavedStarts) }

func readTimes(r io.Reader, most int) ([]lifecycle.Lifecycle, error) {
	decoded, err := text.NewReader(r)
	if err != nil {
		return nil, err
	}
	limit := text.LimitValues(text.Limit(decoded, mostSavedBytes, saveLess), longestStart, giveReport)
	saved := savedReport{json.NewDecoder(limit), limit}
	starts, err := saved.starts(most)
	if err != nil && !errors.Is(err, text.ErrTooLarge) {
		return nil, fmt.Errorf("near byte %d: %w; %s", saved.InputOffset(), err, giveReport)
	}
	return starts, err
}

// savedReport decodes one start at a time, so that the file needn't fit in memory.
type savedReport struct {
	*json.Decoder
	limit *text.ValueLimit
}

// savedTime is the part of a start that ReadTimes keeps.
type savedTime struct {
	Job          lifecycle.JobID      `json:"job"`
	InstanceType string               `json:"instance_type"`
	Warm         bool                 `json:"warm"`
	StandbyUse   lifecycle.StandbyUse `json:"standby_use"`
	lifecycle.Timestamps
}

func (s savedReport) starts(most int) ([]lifecycle.Lifecycle, error) {
	if err := s.findStarts(); err != nil {
		return nil, err
	}
	// Growing one slice of such large values would need twice the memory before a refusal.
	var chunks [][]lifecycle.Lifecycle
	for count, kept := 1, 0; s.More(); count++ {
		if count > most {
			return nil, fmt.Errorf("%w of %d starts; %s", text.ErrTooLarge, most, saveLess)
		}
		s.limit.Next()
		var t savedTime
		if err := s.Decode(&t); err != nil {
			return nil, err
		}
		l := lifecycle.Lifecycle{Job: t.Job, InstanceType: t.InstanceType, Warm: t.Warm, StandbyUse: t.StandbyUse, Timestamps: t.Timestamps}
		if _, known := l.Startup(); !known {
			continue
		}
		const perChunk = 1024
		if kept%perChunk == 0 {
			chunks = append(chunks, make([]lifecycle.Lifecycle, 0, perChunk))
		}
		chunks[kept/perChunk] = append(chunks[kept/perChunk], l)
		kept++
	}
	return slices.Concat(chunks...), s.expect(']')
}

// findStarts reads up to the first start.
func (s savedReport) findStarts() error {
	if err := s.expect('{'); err != nil {
		return err
	}
	for s.More() {
		key, err := s.Token()
		if err != nil {
			return err
		}
		if name, _ := key.(string); strings.EqualFold(name, "starts") {
			return s.expect('[')
		}
		if err := s.Decode(new(json.RawMessage)); err != nil {
			return err
		}
	}
	return cmp.Or(s.expect('}'), errors.New(`it has no "starts"`))
}

func (s savedReport) expect(want json.Delim) error {
	token, err := s.Token()
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err == nil && token != want:
		return fmt.Errorf("expected %q", want)
	}
	return err
}
