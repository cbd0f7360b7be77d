// Package spottrace reads a record of when one zone had spot capacity.
package spottrace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

const (
	largestFile = 64 << 20
	longestGap  = 24 * time.Hour
	longestSpan = 366 * 24 * time.Hour
	form        = `a trace looks like {"metadata": {"gap_seconds": 60}, "data": [1, 1, 0, 1]}`
)

// Trace says when a zone had spot capacity. It repeats without end.
type Trace struct {
	// Zone is the file's name, without its folder and endings.
	Zone string
	// Span is how long the trace lasts before it repeats.
	Span time.Duration
	// outages are in order, and don't touch.
	outages []outage
}

type outage struct{ from, to time.Duration }

// NextOutage is the first time from at on when the zone has no capacity. Both count from
// the start of the trace. Before that, the zone is as in the first sample.
func (t Trace) NextOutage(at time.Duration) (_ time.Duration, found bool) {
	if len(t.outages) == 0 {
		return 0, false
	}
	within := max(at, 0) % t.Span
	lap := max(at, 0) - within
	i, _ := slices.BinarySearchFunc(t.outages, within, func(o outage, at time.Duration) int {
		if o.to <= at {
			return -1
		}
		return 1
	})
	switch {
	case i == len(t.outages):
		return lap + t.Span + t.outages[0].from, true
	case t.outages[i].from <= within:
		return at, true
	}
	return lap + t.outages[i].from, true
}

// UpShare is the share of the time for which the zone had capacity.
func (t Trace) UpShare() float64 {
	up := t.Span
	for _, o := range t.outages {
		up -= o.to - o.from
	}
	return float64(up) / float64(t.Span)
}

// sample is one entry of a file's data.
type sample int8

const (
	unreadable sample = iota
	down
	up
)

// UnmarshalJSON leaves the error to the caller, who knows the sample's place.
func (s *sample) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseFloat(string(data), 64)
	switch {
	case string(data) == "true", err == nil && n == 1:
		*s = up
	case string(data) == "false", err == nil && n == 0:
		*s = down
	}
	return nil
}

type file struct {
	Metadata struct {
		GapSeconds *float64 `json:"gap_seconds"`
	} `json:"metadata"`
	Data []sample `json:"data"`
}

// Read reads a trace in JSON, gzipped or not.
func Read(name string, r io.Reader) (Trace, error) {
	data, err := readAll(r)
	if err != nil {
		return Trace{}, fmt.Errorf("%s: %w", name, err)
	}
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return Trace{}, explain(name, data, err)
	}
	t, err := f.trace()
	if err != nil {
		return Trace{}, fmt.Errorf("%s: %w", name, err)
	}
	t.Zone = strings.TrimSuffix(strings.TrimSuffix(filepath.Base(name), ".gz"), ".json")
	return t, nil
}

func readAll(r io.Reader) ([]byte, error) {
	decoded, err := text.NewReader(r)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(decoded, largestFile+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > largestFile:
		return nil, fmt.Errorf("it has over %d MiB; give a shorter trace, or one with a longer gap_seconds", largestFile>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, errors.New("it is empty; " + form)
	}
	return data, text.CheckNUL(data)
}

// explain gives a JSON error its line and column.
func explain(name string, data []byte, err error) error {
	offset, problem := int64(0), err.Error()
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		offset = syntax.Offset
	}
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		offset, problem = wrong.Offset, strings.TrimPrefix(wrong.Field+": unexpected "+text.Excerpt(wrong.Value), ": ")
	}
	before := data[:max(0, min(int(offset), len(data))-1)]
	line, column := 1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("%s:%d:%d: %s; %s", name, line, column, text.Printable(problem), form)
}

func (f *file) trace() (Trace, error) {
	seconds := f.Metadata.GapSeconds
	switch {
	case seconds == nil:
		return Trace{}, errors.New("metadata.gap_seconds is missing; " + form)
	case *seconds < 1 || *seconds > longestGap.Seconds():
		return Trace{}, fmt.Errorf("metadata.gap_seconds is %v; give the seconds between two samples, from 1 to %v", *seconds, longestGap.Seconds())
	case len(f.Data) == 0:
		return Trace{}, errors.New("data has no samples; " + form)
	case *seconds*float64(len(f.Data)) > longestSpan.Seconds():
		return Trace{}, fmt.Errorf("%d samples at %v s last over a year; check that metadata.gap_seconds is in seconds, or give fewer", len(f.Data), *seconds)
	}
	gap := time.Duration(*seconds * float64(time.Second)).Round(time.Millisecond)
	var t Trace
	for i, s := range f.Data {
		from := t.Span
		t.Span += gap
		switch {
		case s == unreadable:
			return Trace{}, fmt.Errorf("data[%d] is neither 1 nor 0; give 1 where the zone had spot capacity, and 0 where it had none", i)
		case s == down && i > 0 && f.Data[i-1] == down:
			t.outages[len(t.outages)-1].to = t.Span
		case s == down:
			t.outages = append(t.outages, outage{from, t.Span})
		}
	}
	return t, nil
}
