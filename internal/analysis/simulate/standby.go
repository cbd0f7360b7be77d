package simulate

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/standby"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// standingBy runs the agent's rules of package standby, in the turns in which they could call a node.
type standingBy struct {
	decider standby.Decider
	// inUse is false if nothing in the policies or the history could call one.
	inUse bool
	// lookahead is longer than any node is called before a need. longestBoot is the longest start-up that waited for nothing.
	lookahead, longestBoot time.Duration
	lookAgain              timer
	due                    bool
	// watchesJobs is from the last plan.
	watchesJobs bool
	shortOfRoom map[string]bool
	// viewed and views are the memory of the last view.
	viewed []*node
	views  []standby.Node
}

// calling is a pool's part of standingBy.
type calling struct {
	mostSpare int
	// windowAt is the last edge of a window that has come within the lookahead.
	windowAt time.Time
	// hasCalls says that the last plan called one of the pool's nodes.
	hasCalls bool
}

func (c *cluster) startStandby() {
	const margin = time.Minute
	s := &c.standingBy
	s.decider.SetPolicies(c.Policies)
	s.longestBoot, s.shortOfRoom = c.Boots.longest(), map[string]bool{}
	s.lookahead = max(s.longestBoot, standby.UnknownStartUp) + margin
	s.inUse = s.decider.Matters() || (s.decider.WakesAhead() && len(c.History.Waits) > 0)
	s.lookAgain.fire = func() {
		c.forecast.due = c.forecast.stale
		c.decideSoon()
	}
	for _, p := range c.partitions {
		for _, each := range p.pools {
			each.mostSpare = each.MostSpareNodes()
		}
		scheduled := slices.DeleteFunc(slices.Clone(p.pools), func(each *pool) bool {
			return len(each.Schedules) == 0 || (each.WakeAhead == policy.AheadOff && each.mostSpare == 0)
		})
		c.beforeWindows(scheduleWindows(scheduled), c.clock.Now(), s.lookahead, func(edge time.Time) {
			for _, each := range scheduled {
				each.windowAt = edge
			}
			c.decideSoon()
		})
	}
}

func (c *cluster) decideSoon() {
	c.standingBy.due = true
	c.settleSoon()
}

// timeStartUp is for a node that has just registered.
func (c *cluster) timeStartUp(n *node) {
	s := &c.standingBy
	if s.inUse && n.record != nil && !n.record.Wake.Waited && n.rules.RegisteredAt.Sub(n.rules.ResumedAt) <= s.longestBoot {
		s.decider.NoteStartUp(&n.rules)
		s.due = true // Pools that have never woken go by it too.
	}
}

// watchStandby gives the nodes their calls, before their steps and reports.
func (c *cluster) watchStandby() {
	s, now := &c.standingBy, c.clock.Now()
	if !s.inUse && !c.noShortcuts {
		return
	}
	listed, hasNews := c.listForecast(), c.hasNewsForStandby()
	if !listed && !hasNews && !s.due && !c.noShortcuts {
		return
	}
	c.viewForStandby(now)
	plan := s.decider.Decide(standby.View{Now: now, Nodes: s.views, JobsStale: c.forecast.stale, ShortOfRoom: s.shortOfRoom})
	s.due, s.watchesJobs = false, plan.WatchesJobs
	s.lookAgain.set(c.clock, plan.LookAgainAt)
	for _, n := range s.viewed {
		call := plan.Calls[n.Name]
		if !call.From.IsZero() && call.From.Before(c.start) {
			call.From = c.start // The time before is free.
		}
		n.pool.hasCalls = n.pool.hasCalls || call.Purpose != ""
		if call != n.rules.Call() {
			n.rules.ObserveCall(call, now)
			c.markChanged(n)
		}
	}
}

// readiness is what the rules go by of a node, apart from its call.
type readiness struct {
	sleepsOpen, inService, up, busy, static bool
	idleAt                                  time.Time
}

func (c *cluster) readinessOf(n *node) readiness {
	in := c.input(n, c.gating(n))
	return readiness{n.rules.SleepsOpen(&in), n.rules.InService(&in), n.rules.Phase() == noderules.Up, n.rules.Busy, in.Gating.Static, n.rules.IdleClock()}
}

// hasNewsForStandby says that the rules might now decide otherwise.
func (c *cluster) hasNewsForStandby() (news bool) {
	s, now := &c.standingBy, c.clock.Now()
	c.letJobsGoFirst(now)
	for _, p := range c.partitions {
		if short := p.room.decision.Acts() || p.jobWokeAt.Equal(now); short != s.shortOfRoom[p.record.Name] {
			s.shortOfRoom[p.record.Name], news = short, true
		}
	}
	for _, n := range c.changed {
		if !s.watchesJobs && !n.pool.mayBeCalled(now) {
			n.readiness = readiness{} // Any later change is news.
			continue
		}
		was := n.readiness
		n.readiness = c.readinessOf(n)
		news = news || n.readiness != was || was == readiness{}
	}
	return news
}

// letJobsGoFirst puts calls off for a second where a job has just woken a node under a budget. On a cluster that wake
// is the earlier one, and so is admitted first. Here the two would be of one moment, and a spare could take the job's room.
func (c *cluster) letJobsGoFirst(now time.Time) {
	for _, n := range c.changed {
		p, justWoken := n.pool.partition, n.rules.Wake != "" && n.rules.Wake != n.reported.Wake
		if justWoken && n.rules.Busy && p.record.Policy.MaxHourlyUSD > 0 && !p.jobWokeAt.Equal(now) {
			p.jobWokeAt = now
			c.clock.After(time.Second, c.decideSoon)
		}
	}
}

// mayBeCalled leaves out the calls for jobs that no node has yet.
func (p *pool) mayBeCalled(now time.Time) bool {
	return p.mostSpare > 0 || p.hasCalls || !now.After(p.windowAt)
}

// viewForStandby has every node while the rules know of a job that is to come. Otherwise it has only those that they could call.
func (c *cluster) viewForStandby(now time.Time) {
	s := &c.standingBy
	s.viewed, s.views = s.viewed[:0], s.views[:0]
	for _, p := range c.partitions {
		for _, each := range p.pools {
			if c.forecast.hasJobs || c.noShortcuts {
				s.viewed = append(s.viewed, each.nodes...)
			} else if each.mayBeCalled(now) {
				s.viewed = c.appendCallable(s.viewed, each)
			}
			each.hasCalls = false
		}
	}
	for _, n := range s.viewed {
		s.views = append(s.views, standby.Node{Node: &n.rules, In: c.input(n, c.gating(n))})
	}
}

// appendCallable leaves out the busy nodes, and the sleeping ones past those that could be static or spare.
func (c *cluster) appendCallable(nodes []*node, p *pool) []*node {
	static, spare := p.MostStaticNodes(), p.mostSpare
	for i, n := range p.nodes {
		switch {
		case n.rules.Busy:
		case n.rules.Wake != "", i < static, p.hasCalls && n.rules.Call() != noderules.Call{}:
			nodes = append(nodes, n)
		case spare > 0 && n.rules.SleepsOpen(new(c.input(n, c.gating(n)))):
			nodes, spare = append(nodes, n), spare-1
		}
	}
	return nodes
}

// isSpare says that the node stays up for as long as its pool has no job, as a static one does.
func (n *node) isSpare() bool { return n.rules.Standby.Purpose == lifecycle.Spare }
