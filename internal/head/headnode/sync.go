package headnode

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"
)

// retryAfter, in looks, keeps a command that fails for one dead host from running all day.
const retryAfter = 60

// syncer runs the site's command whenever the files differ from what it last copied.
type syncer struct {
	run   func(context.Context) error
	files []string
	log   *slog.Logger

	mu sync.Mutex
	// tried is the files' text at the last run, and wait how many looks are left before that is run again.
	tried  *string
	failed bool
	wait   int
}

// catchUp doesn't fail. A copy to many hosts fails whenever one is down, and
// that must not keep a policy from the rest.
func (s *syncer) catchUp(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := ""
	for _, path := range s.files {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	if s.wait--; s.tried != nil && *s.tried == text && (!s.failed || s.wait > 0) {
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
	s.tried, s.failed, s.wait = &text, err != nil, retryAfter
}

// watch catches what the agent writes without a restart, and what a crash left uncopied.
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
