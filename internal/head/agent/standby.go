package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/standby"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// StandbySlurm is what waking ahead asks of the controller.
type StandbySlurm interface {
	Forecast(context.Context) (slurm.Forecast, error)
	DetailForecast(context.Context, *slurm.Forecast) error
	Bookings(context.Context) ([]slurm.Booking, error)
	PromptScheduler(context.Context, slurm.JobKey) error
}

// standingBy is the agent's state for package standby.
type standingBy struct {
	decider standby.Decider
	// These are as of the last time that the decider's memory was saved.
	savedRevision, savedLessons int
	savedAt                     time.Time
	// timed has each node's last wake that was timed, or that stalled and so never will be.
	timed map[lifecycle.NodeName]lifecycle.WakeID
	// version is that of the decider's policies. policiesStale says that the cloud has since named another.
	version       events.ConfigVersion
	policiesStale bool
	// watchesJobs and prompt are from the last plans.
	watchesJobs    bool
	prompt         slurm.JobKey
	jobs, bookings listing
}

// listing is when something was last listed.
type listing struct {
	began, ended time.Time
	failed       bool
	// goodFor is how long it holds while there is no sign of a change.
	goodFor time.Duration
}

// setPolicies has the jobs listed again, since the policies decide which of them matter.
func (s *standingBy) setPolicies(records []record.Partition) {
	policies, version := record.InForce(records)
	s.decider.SetPolicies(policies)
	s.version, s.policiesStale, s.jobs.ended = version, false, time.Time{}
}

// hearOfPolicies takes the version that a message names, if any. The policies are then read again, unless it is the last that was read.
func (s *standingBy) hearOfPolicies(named events.ConfigVersion) {
	if named != "" {
		s.policiesStale = named != s.version
	}
}

// watchStandby gives the nodes their calls before they are reported, so that the
// cloud never hears of a spare node's idleness without hearing that it is a spare.
func (a *agent) watchStandby(shown shownNodes, next nodeMap) {
	a.timeStartUps(next)
	for name, n := range a.decideStandby(shown, next) {
		next[name] = n
	}
}

// decideStandby returns the nodes whose calls have changed.
func (a *agent) decideStandby(shown shownNodes, nodes nodeMap) (changed nodeMap) {
	s, now := &a.standingBy, storable(a.host.Now())
	if !s.decider.Matters() && !nodes.anyCalled() {
		s.watchesJobs = false
		return nil
	}
	view := standby.View{Now: now, PoliciesStale: s.policiesStale, IgnoresMemory: a.rules.HidesSuspended, ShortOfRoom: map[string]bool{}}
	view.JobsStale = s.jobs.failed || (a.since(s.jobs.ended) > forecastFreshFor && a.jobsChangedSince(s.jobs.began))
	for partition, decision := range a.budgets.decisions {
		view.ShortOfRoom[partition] = decision.Acts() || a.budgets.queues[partition].OwesRoom()
	}
	view.Nodes = make([]standby.Node, 0, len(shown))
	for name := range shown {
		n := nodes[name]
		view.Nodes = append(view.Nodes, standby.Node{Node: &n, In: a.inputFor(&n, shown)})
	}
	plan := s.decider.Decide(view)
	s.watchesJobs = plan.WatchesJobs
	if plan.Prompt != "" {
		s.prompt = plan.Prompt
	}
	a.lookAgainAt(plan.LookAgainAt)
	a.saveStandby() // Before any node is woken, so that a crash can't give a job a second guess.

	changed = nodeMap{}
	for _, n := range view.Nodes {
		if call := plan.Calls[n.Name()]; call != n.Call() {
			n.ObserveCall(call, now)
			changed[n.Name()] = *n.Node
		}
	}
	return changed
}

func (m nodeMap) anyCalled() bool {
	for _, n := range m {
		if n.Call().Purpose != "" {
			return true
		}
	}
	return false
}

func (a *agent) timeStartUps(nodes nodeMap) {
	s := &a.standingBy
	firstReading := s.timed == nil
	if firstReading {
		s.timed = map[lifecycle.NodeName]lifecycle.WakeID{}
	}
	for name, n := range nodes {
		switch {
		case n.Wake == "" || s.timed[name] == n.Wake:
		case firstReading && n.Instance != "": // If the state was lost, its resume is dated only now.
			s.timed[name] = n.Wake
		case n.LacksInstance() && a.obstacleOf(&n).Cause != "":
			s.timed[name] = n.Wake
		case !n.RegisteredAt.IsZero():
			s.timed[name] = n.Wake
			s.decider.NoteStartUp(&n)
		}
	}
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

func (a *agent) standbyFile() string { return filepath.Join(a.StateDir, "standby.json") }

// loadStandby starts afresh if the file can't be read, since all that it holds can be learnt again.
func (a *agent) loadStandby() {
	var learnt standby.Memory
	data, err := a.host.ReadFile(a.standbyFile())
	if err == nil {
		err = json.Unmarshal(data, &learnt)
	}
	if err == nil {
		a.standingBy.decider.Memory = learnt
	} else if !errors.Is(err, fs.ErrNotExist) {
		a.Log.Warn("forgetting the start-up times and jobs' runs that waking ahead goes by", "file", a.standbyFile(), "error", err)
	}
}

// saveStandby leaves it to the state file, which is in the same folder, to tell of a full disk.
func (a *agent) saveStandby() {
	s := &a.standingBy
	lessonsAreDue := s.savedLessons != s.decider.Lessons && a.since(s.savedAt) >= saveLessonsEvery
	if s.savedRevision == s.decider.Revision && !lessonsAreDue {
		return
	}
	data, err := json.Marshal(s.decider.Memory)
	if err == nil && a.host.WriteFile(a.standbyFile(), data) == nil {
		s.savedRevision, s.savedLessons, s.savedAt = s.decider.Revision, s.decider.Lessons, a.host.Now()
	}
}
