package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyALongReadShowsProgress(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.txt")
	if err := os.WriteFile(path, make([]byte, 3<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	large := strings.Repeat("x", 3<<20)
	for name, c := range map[string]struct {
		input io.Reader
		dueIn time.Duration
		want  string
	}{
		"a file":        {file, 0, "Read 1 MiB of 3 MiB from jobs.txt\n"},
		"a pipe":        {strings.NewReader(large), 0, "Read 1 MiB of jobs.txt\n"},
		"a quick read":  {strings.NewReader(large), time.Hour, ""},
		"a small input": {strings.NewReader("x"), 0, ""},
	} {
		var out strings.Builder
		p := &progress{out: &out, next: time.Now().Add(c.dueIn)}
		if _, err := p.reading(t.Context(), path, c.input).Read(make([]byte, 1<<20)); err != nil || out.String() != c.want {
			t.Errorf("%s: got %q and %v, want %q", name, out.String(), err, c.want)
		}
	}
}

func TestACancelledReadEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := io.ReadAll(newProgress(io.Discard).reading(ctx, "jobs", strings.NewReader("x"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
