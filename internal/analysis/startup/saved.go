package startup

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// ReadSaved passes on each start that WriteJSON wrote, for as long as yield returns true.
func ReadSaved(r io.Reader, yield func(lifecycle.Lifecycle) bool) error {
	return readSaved(r, mostSavedStarts, yield)
}

func readSaved(r io.Reader, most int, yield func(lifecycle.Lifecycle) bool) error {
	decoded, err := text.NewReader(r)
	if err != nil {
		return err
	}
	limit := text.LimitValues(text.Limit(decoded, mostSavedBytes, saveLess), longestStart, giveReport)
	saved := savedReport{json.NewDecoder(limit), limit}
	err = saved.eachStart(most, yield)
	if err != nil && !errors.Is(err, text.ErrTooLarge) {
		return fmt.Errorf("near byte %d: %w; %s", saved.InputOffset(), err, giveReport)
	}
	return err
}

// savedReport decodes one start at a time, so that the file needn't fit in memory.
type savedReport struct {
	*json.Decoder
	limit *text.ValueLimit
}

func (s savedReport) eachStart(most int, yield func(lifecycle.Lifecycle) bool) error {
	if err := s.findStarts(); err != nil {
		return err
	}
	for count := 1; s.More(); count++ {
		if count > most {
			return text.OverLimit(most, "starts", saveLess)
		}
		s.limit.Next()
		var l lifecycle.Lifecycle
		if err := s.Decode(&l); err != nil || !yield(l) {
			return err
		}
	}
	return s.expect(']')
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
