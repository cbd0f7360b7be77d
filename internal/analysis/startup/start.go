package startup

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Start is one wake of one node.
type Start struct {
	*lifecycle.Lifecycle
	// Seconds is the start-up time, or nil where that is unknown.
	Seconds *float64 `json:"startup_s"`
	Spans   Spans    `json:"phases_s"`
}

// NewStarts works out the lifecycles' start-up times and phases. The starts point into lifecycles.
func NewStarts(lifecycles []lifecycle.Lifecycle) []Start {
	starts := make([]Start, len(lifecycles))
	for i := range lifecycles {
		s := &starts[i]
		s.Lifecycle, s.Spans = &lifecycles[i], lifecycles[i].Phases()
		if d, known := s.Startup(); known {
			s.Seconds = new(seconds(d))
		}
	}
	return starts
}

// StandbyText says what the node was woken to stand by for, if it was.
func (s *Start) StandbyText() string {
	switch purpose := s.StandbyUse.WokenFor; purpose {
	case "":
		return ""
	case lifecycle.Spare:
		return "woken as a spare"
	default:
		return "woken ahead (" + string(purpose) + ")"
	}
}

// Pick points at the starts that are wanted.
func Pick(starts []Start, wanted func(*Start) bool) []*Start {
	list := make([]*Start, 0, len(starts))
	for i := range starts {
		if wanted(&starts[i]) {
			list = append(list, &starts[i])
		}
	}
	return list
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

// Spans has one span for each of lifecycle.AllPhases. In JSON it is an object
// of seconds by phase, with null for unknown.
type Spans []lifecycle.Span

// Seconds is how long a phase took.
func (s Spans) Seconds(p lifecycle.Phase) (took float64, known bool) {
	for _, span := range s {
		if span.Phase == p {
			return seconds(span.Duration), span.Known
		}
	}
	return 0, false
}

// MarshalJSON keeps the phases in their order, which a map wouldn't.
func (s Spans) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, 256), '{')
	for i, span := range s {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), span.Phase...), `":`...)
		if span.Known {
			out = strconv.AppendFloat(out, seconds(span.Duration), 'f', -1, 64)
		} else {
			out = append(out, "null"...)
		}
	}
	return append(out, '}'), nil
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (s *Spans) UnmarshalJSON(data []byte) error {
	var byPhase map[lifecycle.Phase]*float64
	if err := json.Unmarshal(data, &byPhase); err != nil {
		return err
	}
	*s = nil
	for _, p := range lifecycle.AllPhases() {
		span := lifecycle.Span{Phase: p}
		if took := byPhase[p]; took != nil {
			span.Duration, span.Known = time.Duration(*took*float64(time.Second)).Round(time.Millisecond), true
		}
		*s = append(*s, span)
	}
	return nil
}
