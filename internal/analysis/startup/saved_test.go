package startup

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestSavedTimesAreReadBack(t *testing.T) {
	at := time.Date(2026, time.March, 4, 9, 0, 0, 0, time.UTC)
	all := []lifecycle.Lifecycle{{Node: "failed", Outcome: lifecycle.Failed}}
	for i := range 2500 {
		all = append(all, lifecycle.Lifecycle{
			Job: "7", InstanceType: "c7a.large", Warm: i%2 == 0, Outcome: lifecycle.Started,
			Timestamps: lifecycle.Timestamps{AllocatedAt: at, JobStartedAt: at.Add(time.Duration(i) * time.Second)},
		})
	}
	var saved bytes.Buffer
	if err := NewReport(all).WriteJSON(&saved); err != nil {
		t.Fatal(err)
	}
	got, err := readTimes(bytes.NewReader(saved.Bytes()), len(all))
	if err != nil || len(got) != 2500 {
		t.Fatalf("%d starts, error %v", len(got), err)
	}
	var total time.Duration
	for _, l := range got {
		took, _ := l.Startup()
		total += took
		if l.InstanceType != "c7a.large" || l.Warm != (took%(2*time.Second) == 0) {
			t.Fatalf("read back as %+v", l)
		}
	}
	if want := 2499 * 1250 * time.Second; total != want {
		t.Errorf("the times add up to %v, want %v", total, want)
	}
	if _, err := readTimes(&saved, len(all)-1); !errors.Is(err, text.ErrTooLarge) {
		t.Errorf("one start past the limit gave %v", err)
	}
}

type endlessByte byte

func (b endlessByte) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(b)}, len(p))), nil
}

func TestSavedTimesThatAreRefused(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"1 MiB for one value": io.MultiReader(strings.NewReader(`{"starts":[{"job":"`), endlessByte('7')),
		"for one value; give": endlessByte(' '),
		"invalid character":   endlessByte(0),
		`it has no "starts"`:  strings.NewReader(`{"events":[]}`),
		"unexpected EOF":      strings.NewReader(`{"starts":[{}`),
		`expected "{"`:        strings.NewReader("[2026-03-04T09:00:01.000] sched: Allocate"),
	} {
		if _, err := ReadTimes(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}
