package standby

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// state is what a node can do for a need.
type state int

const (
	asleep  state = iota // It may be woken.
	booting              // It is on its way up, with no job.
	idle
	busy // It has a job, and may still be booting.
)

// seat is a node that is in service or may be woken, and what this round plans for it.
type seat struct {
	*Node
	bench *bench
	state state
	call  noderules.Call
	// static goes by the policy. The gate follows a window only at the next sweep, and has no static nodes under a pause.
	static bool
	// readyAt is when it is expected to be up. It is zero for a sleeping node that no job is planned on.
	readyAt time.Time
	stays   []stay
	// picked is set while a task is being given this seat.
	picked bool
}

// bench is a pool with its present settings, and its seats in the order of their numbers.
type bench struct {
	*pool
	startUp
	// idleTimeout is endless for never.
	idleTimeout time.Duration
	staticNodes int
	seats       []*seat
}

func newRound(d *Decider, v View) *round {
	r := &round{
		Decider: d, View: v, seats: map[lifecycle.NodeName]*seat{}, benchOf: map[*pool]*bench{},
		plan: Plan{Calls: map[lifecycle.NodeName]noderules.Call{}},
	}
	for i := range v.Nodes {
		n := &v.Nodes[i]
		if p := d.poolOf(n.Node); p != nil {
			r.addSeat(n, r.bench(p))
		}
	}
	for _, b := range r.benches {
		slices.SortFunc(b.seats, func(x, y *seat) int {
			return cmp.Or(len(x.Name())-len(y.Name()), cmp.Compare(x.Name(), y.Name()))
		})
	}
	return r
}

func (r *round) bench(p *pool) *bench {
	if r.benchOf[p] == nil {
		now := p.At(r.Now)
		b := &bench{pool: p, startUp: r.startUpOf(p), idleTimeout: now.IdleTimeout, staticNodes: now.StaticNodes}
		if b.idleTimeout == policy.Never {
			b.idleTimeout = endless
		}
		r.benchOf[p], r.benches = b, append(r.benches, b)
	}
	return r.benchOf[p]
}

func (r *round) addSeat(n *Node, b *bench) {
	s := &seat{Node: n, bench: b, static: b.staticNodes > 0 && n.Name().Index() <= b.staticNodes}
	switch {
	case n.SleepsOpen(&n.In) && (n.In.Gating.Static || n.Call().Purpose != ""):
		s.state, s.readyAt = booting, r.Now.Add(b.usual)
	case n.SleepsOpen(&n.In) && !r.ShortOfRoom[n.Partition] && !r.PoliciesStale:
		s.state = asleep
	case !n.InService(&n.In):
		r.noteReleasedSpare(n, b)
		return
	case n.Phase() == noderules.Up:
		s.state, s.readyAt = idle, n.RegisteredAt
	default:
		s.state, s.readyAt = booting, latest(r.Now, n.ResumedAt.Add(b.usual))
	}
	if n.Busy {
		s.state = busy
	}
	r.seats[s.Name()], b.seats = s, append(b.seats, s)
}

// lead is how long before a need a sleeping node is woken. A guess is woken later than the
// slow start-ups call for, if a usual one would otherwise use up its time before it is needed.
func (b *bench) lead(purpose lifecycle.Purpose) time.Duration {
	if purpose.Guessed() {
		return min(b.slow+leadMargin, b.usual+b.guessLasts()/2)
	}
	return b.slow + leadMargin
}

// guessLasts is how long a node stands by for a guess.
func (b *bench) guessLasts() time.Duration { return max(b.idleTimeout, startsWithin) }
