package cost

import (
	"cmp"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// life is the moments that divide an instance's billed time into booting, busy and idle. They are times since 1970.
type life struct {
	// woken is by Slurm's clock, like the times of runs.
	woken                     time.Duration
	launched, up, idle, ended time.Duration
	// wokenForJob says that a job woke the node. firstJob is that job's start, or 0 if it has had none.
	wokenForJob bool
	firstJob    time.Duration
	// warned is when EC2 said that it would take the instance back, or 0.
	warned time.Duration
	// idled is how much of the time from up to idle lay between jobs.
	idled   time.Duration
	standby StandbyRecord
}

func lifeOf(l *lifecycle.Lifecycle, live bool, now time.Time) (_ life, known bool) {
	var liveUntil time.Time
	if live {
		liveUntil = now
	}
	launched, ended := l.Billed(liveUntil)
	if launched.IsZero() {
		return life{}, false
	}
	f := life{woken: sinceEpoch(cmp.Or(startup.Began(l), launched)), launched: sinceEpoch(launched), ended: sinceEpoch(ended)}
	// Force the moments into order, since they come from three clocks, and Slurm's are in whole seconds.
	f.up = min(max(f.launched, sinceEpoch(cmp.Or(l.RegisteredAt, l.JobStartedAt, l.IdleAt, ended))), f.ended)
	f.idle = min(max(f.up, sinceEpoch(cmp.Or(l.IdleAt, l.ReleasedAt, ended))), f.ended)
	f.idled, f.wokenForJob = seconds(l.IdledSeconds), l.JobWaited()
	f.standby = NewStandbyRecord(l.StandbyUse, l.Standby, cmp.Or(l.ReleasedAt, ended), live && l.ReleasedAt.IsZero())
	if !l.JobStartedAt.IsZero() {
		f.firstJob = sinceEpoch(l.JobStartedAt)
	}
	if !l.InterruptedAt.IsZero() {
		f.warned = min(sinceEpoch(l.InterruptedAt), f.ended) // The warning can be heard after the end.
	}
	return f, true
}

func (l life) whole() span { return span{l.launched, l.ended} }

// padding is what the minimum charge adds. It counts at the launch, so that adjacent periods add up.
func (l life) padding() time.Duration { return max(0, lifecycle.MinimumCharge-l.whole().length()) }

func (l life) billedIn(period span) bool {
	return period.has(l.launched) || l.whole().within(period).length() > 0
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
