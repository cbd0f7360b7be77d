package agent

import (
	"context"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

// listing is when something was last listed.
type listing struct {
	began, ended time.Time
	failed       bool
	// goodFor is how long it holds while there is no sign of a change.
	goodFor time.Duration
}

// followForecast lists what is due, and decides again with it. It comes after the turn's commands,
// which must follow the reading of the nodes closely. A failed listing costs only a wait for a boot.
func (a *agent) followForecast(ctx context.Context, shown shownNodes) error {
	s := &a.standingBy
	var err error
	if s.decider.WakesAhead() {
		listedBookings := a.listBookings(ctx)
		if listedBookings && s.decider.BookingIsNear(a.host.Now()) {
			s.jobs.ended = time.Time{} // That listing says which partitions are down.
		}
		if listedJobs := a.listForecast(ctx); listedBookings || listedJobs {
			err = a.commitCalls(a.decideStandby(shown, a.Nodes))
		}
	}
	if s.prompt != "" {
		if err := a.Slurm.PromptScheduler(ctx, s.prompt); err != nil {
			a.Log.Warn("a job whose time has come is left to Slurm's next pass", "job", s.prompt, "error", err)
		}
		s.prompt = ""
	}
	a.saveStandby()
	return err
}

func (a *agent) commitCalls(changed nodeMap) error {
	if len(changed) == 0 {
		return nil
	}
	a.lookAgainAt(a.host.Now()) // The next turn wakes them, or starts their idle clocks.
	return a.commit(changed)
}

func (a *agent) listBookings(ctx context.Context) bool {
	s := &a.standingBy
	return a.list(&s.bookings, "reservations", a.reservationsChangedSince, readForecastEvery, func() error {
		bookings, err := a.Slurm.Bookings(ctx)
		s.bookings.goodFor = repairEvery(len(bookings) > 0)
		if err == nil {
			s.decider.SetBookings(bookings)
		}
		return err
	})
}

func (a *agent) listForecast(ctx context.Context) bool {
	s := &a.standingBy
	took := s.jobs.ended.Sub(s.jobs.began)
	pause := max(readForecastEvery, forecastRest*took)
	if s.watchesJobs {
		pause = max(readDueForecastEvery, dueForecastRest*took)
	}
	return a.list(&s.jobs, "jobs", a.jobsChangedSince, pause, func() error {
		forecast, err := a.Slurm.Forecast(ctx)
		s.jobs.goodFor = repairEvery(slices.ContainsFunc(forecast.Jobs, func(j slurm.ForecastJob) bool { return j.Pending }))
		if err == nil && s.decider.NeedsDetails(forecast, a.host.Now()) {
			forecast.EnforcesLimits = a.rules.EnforcesLimits
			err = a.Slurm.DetailForecast(ctx, &forecast)
		}
		if err != nil {
			return err
		}
		if a.rules.HidesSharing {
			for i := range forecast.Jobs {
				forecast.Jobs[i].WholeNodes = false
			}
		}
		s.decider.SetJobs(forecast)
		return nil
	})
}

// repairEvery is longer for a listing that has nothing which time alone can change.
func repairEvery(changesWithTime bool) time.Duration {
	if changesWithTime {
		return repairForecastEvery
	}
	return relistEvery
}

// list reads something again once it has changed and a pause has passed, and now and then in any case.
func (a *agent) list(l *listing, what string, changedSince func(time.Time) bool, pause time.Duration, read func() error) (listed bool) {
	if !l.failed && !changedSince(l.began) && a.since(l.ended) < l.goodFor {
		return false
	}
	if at := l.ended.Add(min(pause, repairForecastEvery)); a.since(at) < 0 {
		a.lookAgainAt(at)
		return false
	}
	began := a.host.Now()
	err := read()
	if err != nil && !l.failed {
		a.Log.Warn("no node is woken ahead for "+what+", which can't be listed", "error", err)
	}
	l.began, l.ended, l.failed = began, a.host.Now(), err != nil
	return err == nil
}
