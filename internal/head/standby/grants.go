package standby

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Grant is what has been spent on a pending job. A job gets nodes for one moment
// only, however often that moves. For a guess it gets one wake, and each node once.
type Grant struct {
	NeededAt time.Time            `json:"needed_at"`
	Woke     bool                 `json:"woke,omitempty"`
	Nodes    []lifecycle.NodeName `json:"nodes,omitempty"`
}

// grantKey changes with each submission of a recurring job, which keeps its number.
func grantKey(job *slurm.ForecastJob) string {
	return fmt.Sprintf("%s@%d", job.Key, job.SubmittedAt.Unix())
}

// call wakes and keeps those of a job's seats that are due, as far as its grant allows.
func (p *placing) call() {
	key, guessed := grantKey(p.job), p.need.Purpose.Guessed()
	grant, granted := p.Grants[key]
	if granted && p.need.NeededAt.After(grant.NeededAt.Add(startsWithin)) {
		return
	}
	called := p.keepSeats(grant.Nodes)
	if !guessed || !grant.Woke {
		woken := p.wakeSeats()
		called, grant.Woke = append(called, woken...), grant.Woke || len(woken) > 0
	}
	if len(called) == 0 {
		return
	}
	if !granted {
		grant.NeededAt = p.need.NeededAt
	}
	if guessed {
		grant.Nodes = append(grant.Nodes, called...)
	}
	if p.Grants == nil {
		p.Grants = map[string]Grant{}
	}
	p.Grants[key] = grant
	p.Revision++
}

func (p *placing) keepSeats(spent []lifecycle.NodeName) (names []lifecycle.NodeName) {
	for _, s := range slices.Concat(p.groups...) {
		need := p.need
		need.Until = need.NeededAt.Add(startsWithin)
		if !s.bench.wakesFor(need.Purpose) || !p.mustKeep(s, need) || slices.Contains(spent, s.Name()) {
			continue
		}
		if need.Purpose.Guessed() {
			need.Until = latest(need.Until, s.IdleDeadline(s.bench.Pool, s.In.Gating, p.Now).Add(s.bench.idleTimeout))
		} else {
			need.Until = need.NeededAt.Add(grace)
		}
		s.call, names = noderules.Call{Standby: need}, append(names, s.Name())
	}
	return names
}

// wakeSeats wakes all of a job's sleeping seats once the first is due. At the last moment it leaves
// them to Slurm, which could otherwise wake others for the job as well.
func (p *placing) wakeSeats() (names []lifecycle.NodeName) {
	sleeps := func(s *seat) bool { return s.state == asleep && s.bench.wakesFor(p.need.Purpose) }
	due := slices.ContainsFunc(slices.Concat(p.groups...), func(s *seat) bool { return sleeps(s) && p.mustWake(s, p.need) })
	if !due || p.JobsStale || p.need.NeededAt.Sub(p.Now) < leadMargin {
		return nil
	}
	for _, group := range p.groups {
		joint := p.jointOf(group)
		for _, s := range group {
			if !sleeps(s) {
				continue
			}
			call := noderules.Call{Standby: p.need, Joint: joint}
			call.Until = call.NeededAt.Add(grace)
			if call.Purpose.Guessed() {
				call.Until = p.Now.Add(s.bench.slow + s.bench.guessLasts())
			}
			p.wake(s, call)
			names = append(names, s.Name())
		}
	}
	return names
}

// jointOf has a multi-node job's nodes launch together, and in the zone of one that is up.
func (p *placing) jointOf(group []*seat) events.Job {
	if len(group) == 1 {
		return events.Job{}
	}
	job := events.Job{ID: p.job.ID, Nodes: len(group)}
	if i := slices.IndexFunc(group, func(s *seat) bool { return s.Instance != "" }); i >= 0 {
		job.Peer = group[i].Name()
	}
	return job
}
