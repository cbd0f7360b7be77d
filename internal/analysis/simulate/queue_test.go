package simulate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
)

func TestAQueuePastItsLimitEndsTheReplay(t *testing.T) {
	replay := func(jobs string) error {
		_, err := simulate.Replay(t.Context(), input(t, one(`"max_nodes": 1`), jobs, time.Minute).WithQueueLimit(3))
		return err
	}
	if err := replay("0,1 0,1 0,1 900,1 900,1 900,1"); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	const want = "the replay's queue at 1970-01-01T00:15:00Z: it is over the limit of 3 waiting jobs"
	if err := replay("0,1 900,1 900,1 900,1 900,1"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
