package startup

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestSavedStartsAreReadBack(t *testing.T) {
	at := time.Date(2026, time.March, 4, 9, 0, 0, 0, time.UTC)
	all := []lifecycle.Lifecycle{{Node: "failed", Outcome: lifecycle.Failed}}
	for i := range 5 {
		all = append(all, lifecycle.Lifecycle{
			Job: "7", InstanceType: "c7a.large", Warm: i%2 == 0, Outcome: lifecycle.Started,
			Timestamps: lifecycle.Timestamps{AllocatedAt: at, JobStartedAt: at.Add(time.Duration(i) * time.Second)},
		})
	}
	var saved bytes.Buffer
	if err := NewReport(all).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	var got []lifecycle.Lifecycle
	keep := func(l lifecycle.Lifecycle) bool {
		got = append(got, l)
		return true
	}
	if err := readSaved(bytes.NewReader(saved.Bytes()), len(all), keep); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(all, got); diff != "" {
		t.Errorf("(-saved +read):\n%s", diff)
	}
	if err := readSaved(&saved, len(all)-1, keep); !errors.Is(err, text.ErrTooLarge) {
		t.Errorf("one start past the limit gave %v", err)
	}
}

type endlessByte byte

func (b endlessByte) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestSavedStartsThatAreRefused(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"1 MiB for one value": io.MultiReader(strings.NewReader(`{"starts":[{"job":"`), endlessByte('7')),
		"for one value; give": endlessByte(' '),
		"invalid character":   endlessByte(0),
		`it has no "starts"`:  strings.NewReader(`{"events":[]}`),
		"unexpected EOF":      strings.NewReader(`{"starts":[{}`),
		`expected "{"`:        strings.NewReader("[2026-03-04T09:00:01.000] sched: Allocate"),
	} {
		if err := ReadSaved(r, func(lifecycle.Lifecycle) bool { return true }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}
