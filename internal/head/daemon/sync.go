package daemon

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"
)

// checksPerRetry keeps a command that fails for one dead host from running every second.
const checksPerRetry = 60

// syncer runs --sync-command whenever the files differ from what it last copied.
type syncer struct {
	run   func(context.Context) error
	files []string
	log   *slog.Logger

	mu sync.Mutex
	// tried is the files' text at the last run, and wait how many checks remain before a failed run is retried.
	tried  *string
	failed bool
	wait   int
}

// catchUp only logs a failure. A copy to many hosts fails whenever one is down,
// and that must not block a change of policy.
func (s *syncer) catchUp(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := ""
	for _, path := range s.files {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	s.wait--
	changed := s.tried == nil || *s.tried != text
	retryDue := s.failed && s.wait <= 0
	if !changed && !retryDue {
		return
	}
	err := s.run(ctx)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		s.log.Error("the config may not have reached every host; will try again", "error", err)
	case s.failed:
		s.log.Warn("the config has reached every host; run scontrol reconfigure for the slurmds that missed it")
	}
	s.tried, s.failed, s.wait = &text, err != nil, checksPerRetry
}

// watch copies what the agent writes without a restart, and what a crash left uncopied.
func (s *syncer) watch(ctx context.Context, every time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
			s.catchUp(ctx)
		}
	}
}
