package agent

import (
	"context"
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
		if view.ShortOfRoom[partition] {
			a.lookAgainAfter(now.Add(launchPoll)) // That is known only after the reading, so its end brings no news.
		}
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
