package cost

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestGapsBetweenJobsAreIdle(t *testing.T) {
	at := func(minutes int) time.Time { return time.Date(2026, 3, 2, 0, minutes, 0, 0, time.UTC) }
	l := lifecycle.Lifecycle{IdledSeconds: 3000, Timestamps: lifecycle.Timestamps{LaunchedAt: at(0), RegisteredAt: at(2), IdleAt: at(62), TerminatedAt: at(72)}}
	got := lifeOf(&l, false, at(100)).within(startup.Period{Until: at(100)})
	if got.Booting != 2*time.Minute || got.Busy != 10*time.Minute || got.Idle != time.Hour {
		t.Errorf("got %+v, want 2 minutes booting, 10 busy and 60 idle", got)
	}
}
