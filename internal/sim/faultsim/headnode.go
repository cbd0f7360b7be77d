package faultsim

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/agent"
	"github.com/nodewake/nodewake/internal/head/signs"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

const (
	includeFile = "etc/nodewake.conf"
	stateFile   = "state/agent.json"
	standbyFile = "state/standby.json"
)

// headNode is the state that outlives an agent, and the agent that runs now.
type headNode struct {
	files map[string][]byte
	spool []spool.Entry
	queue []events.Instructions
	// skew is how far its clock is ahead of the cloud's.
	skew time.Duration
	// freshBoots makes a node's boot time that of its slurmd's start, as after hibernation.
	freshBoots      bool
	sent, delivered int
	agent           *agentRun
}

// agentRun is the agent from one start to its death. It takes a turn within
// a second of any change. For speed, it then backs off while nothing changes.
type agentRun struct {
	*process
	stepper *agent.Stepper
	ctx     context.Context
	// changed says that something has happened since the last turn began.
	changed, turning      bool
	dueAt, lastSnapshotAt time.Time
	backoff               time.Duration
	// unseen has the signs that the agent has yet to look at.
	unseen signs.Changes
}

func (w *world) wireHeadNode() {
	w.head.files = map[string][]byte{includeFile: slurmconf.Render(nil)}
	w.head.freshBoots = w.oneIn(4)
	w.slurm.PowerSaveDelay, w.slurm.ResumesAtOnce = w.upTo(time.Second), w.oneIn(2)
	w.slurm.StartDelay, w.slurm.CompletingTime = pick(w, 0, 0, 20*time.Second), pick(w, 0, 0, 2*time.Second)
	w.slurm.CPUsOnly = w.oneIn(2)
	w.slurm.OnJob, w.slurm.OnEviction = w.jobChanged, w.checkEviction
	w.slurm.OnWait, w.slurm.Licences = w.waitChanged, map[string]int{licence: 1}
	w.slurm.OnBooking = func(slurm.Booking) { w.bookingChanged() }
	w.slurm.OnNode = func(n *model.Node) {
		w.stir()
		w.checkNode(n)
		w.leaveSign(signs.Nodes | signs.Registration)
		w.notifyAgent()
	}
	w.slurm.OnHook = func(kind spool.Kind, n *model.Node) {
		w.count(slurmGaveUp, kind == spool.ResumeFail)
		if kind == spool.Resume {
			delete(w.checker.unresumed, n)
			w.checkResume(n)
		}
		w.clock.After(w.upTo(100*time.Millisecond), func() {
			w.head.spool = append(w.head.spool, spool.Entry{Kind: kind, At: w.clock.Now().Add(w.head.skew), Nodes: string(n.Name)})
			w.notifyAgent()
		})
	}
	w.startSlurm()
}

func (w *world) jobChanged(j *model.Job) {
	w.noteJob(j)
	w.noteWork(j)
	w.noteWoken(j)
	w.checkMarket(j)
	w.countUse(j)
	w.demandChanged()
	w.leaveSign(signs.Jobs)
	w.stir()
	w.notifyAgent()
	if then := w.onStart[j]; then != nil && w.slurm.Working(j) {
		delete(w.onStart, j)
		w.clock.After(0, func() {
			if w.slurm.Working(j) {
				then()
			}
		})
	}
}

func (w *world) startSlurm() {
	if w.faults.slurmDead {
		return
	}
	w.note("slurm: started")
	w.leaveSign(signs.Settings | signs.Jobs | signs.Reservations)
	w.checker.slurmStartedAt = w.clock.Now()
	if err := w.slurm.Start(w.head.files[includeFile]); err != nil {
		w.violate(worksAsBuilt, "", "slurmctld can't start: %v", err)
	}
}

// command takes a message through SQS.
func (w *world) command(message events.Instructions) {
	w.head.sent++
	number := w.head.sent
	w.carry("to the agent", commandLost, commandDoubled, commandLate, func() {
		w.count(commandOvertaken, number < w.head.delivered)
		w.head.delivered, w.head.queue = max(w.head.delivered, number), append(w.head.queue, message)
		w.notifyAgent()
	})
}

func (w *world) startAgent() {
	if w.head.agent != nil || w.faults.agentDead {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	run := &agentRun{process: &process{world: w, name: "agent", onHeadNode: true, latency: pick(w, 20*time.Millisecond, 400*time.Millisecond)}, ctx: ctx}
	run.onDeath = func() {
		cancel()
		w.note("agent: gone")
		w.head.agent, w.checker.readAt = nil, w.checker.storedReadAt
		w.clock.After(w.upTo(pick(w, 2*time.Second, 2*time.Second, 30*time.Second, 12*time.Minute)), w.startAgent)
	}
	host := host{run}
	stepper, err := agent.NewStepper(agent.Config{
		StateDir: "state", IncludeFile: includeFile, SnapshotEvery: time.Minute, RestartSlurmctld: host.restartSlurmctld,
		Filter: func(_ context.Context, text []byte) ([]byte, error) { return text, nil },
		// The model of Slurm has no accounting, and its policies name no QOS.
		CheckLookups: func(_ context.Context, _, _, _ conffile.Config) error { return nil },
		Slurm:        scontrol{run.process}, Bus: host, Queue: host, Policies: host, Signs: host, Log: run.logger(),
	}, host)
	if err != nil {
		w.violate(worksAsBuilt, "", "the agent can't start: %v", err)
	}
	w.note("agent: started")
	run.stepper, w.head.agent = stepper, run
	w.notifyAgent()
}

func (w *world) stopAgent() {
	if w.head.agent != nil {
		w.head.agent.die()
	}
}

func (w *world) notifyAgent() {
	if run := w.head.agent; run != nil && !run.changed {
		run.changed = true
		run.scheduleTurn(w.upTo(time.Second))
	}
}

func (r *agentRun) scheduleTurn(wait time.Duration) {
	if r.turning {
		return
	}
	due := r.clock.Now().Add(wait)
	r.dueAt = due
	r.clock.After(wait, func() {
		switch {
		case r.dead || r.turning || !r.dueAt.Equal(due):
		case r.dozing() && !r.changed:
			r.scheduleTurn(time.Minute)
		default:
			r.start(r.turn)
		}
	})
}

func (r *agentRun) turn() {
	r.turning = true
	if r.changed {
		r.backoff = 0
	}
	r.changed = false
	heard := r.stepper.Receive(r.ctx)
	pause := r.stepper.Turn(r.ctx)
	if !r.dead {
		r.checker.storedReadAt = r.checker.readAt
	}
	reported := r.stepper.Report(r.ctx)
	r.turning = false

	r.backoff = min(max(4*r.backoff, 3*time.Second), time.Minute)
	if r.standsBy && r.hasSigns() { // Nothing but the agent's own timers then wakes and releases nodes on time.
		r.backoff = min(max(pause, 3*time.Second), time.Minute)
	}
	if !r.hasSigns() && len(r.checker.sparesLackedAt) > 0 { // Such an agent polls every second, so its pause doesn't show its timers.
		r.backoff = 3 * time.Second
	}
	switch nextSnapshot := time.Minute - r.clock.Since(r.lastSnapshotAt); {
	case r.changed || pause == 0, r.standsBy && pause < time.Second: // A node that was just called is woken in the next turn.
		r.scheduleTurn(min(pause, time.Second))
	case heard != nil || reported != nil:
		r.scheduleTurn(min(r.backoff, 10*time.Second))
	case nextSnapshot > 0:
		r.scheduleTurn(min(r.backoff, nextSnapshot))
	default:
		r.scheduleTurn(r.backoff)
	}
}
