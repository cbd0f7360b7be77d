package faultsim

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/agent"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

const (
	includeFile = "etc/nodewake.conf"
	stateFile   = "state/agent.json"
)

// headNode is what outlives an agent, and the one that runs now.
type headNode struct {
	files map[string][]byte
	spool []spool.Entry
	queue []events.Instructions
	// skew is how far its clock is ahead of the cloud's.
	skew time.Duration
	// freshBoots has nodes show a boot as late as their slurmd, as hibernated ones do.
	freshBoots      bool
	sent, delivered int
	agent           *agentRun
}

// agentRun is one life of the agent. The real one takes a turn every second or
// more often. This one leaves out most of those before which nothing has changed.
type agentRun struct {
	*process
	stepper *agent.Stepper
	ctx     context.Context
	// news says that there is something that no turn has seen.
	news, turning         bool
	dueAt, lastSnapshotAt time.Time
	lull                  time.Duration
}

func (w *world) wireHeadNode() {
	w.head.files = map[string][]byte{includeFile: slurmconf.Render(nil)}
	w.head.freshBoots = w.oneIn(4)
	w.slurm.PowerSaveDelay, w.slurm.ResumesAtOnce = w.upTo(time.Second), w.oneIn(2)
	w.slurm.StartDelay, w.slurm.CompletingTime = pick(w, 0, 0, 20*time.Second), pick(w, 0, 0, 2*time.Second)
	w.slurm.OnJob, w.slurm.OnEviction = w.noteJob, w.checkEviction
	w.slurm.OnNode = func(n *model.Node) {
		w.checkNode(n)
		w.pokeAgent()
	}
	w.slurm.OnHook = func(kind spool.Kind, n *model.Node) {
		w.count(slurmGaveUp, kind == spool.ResumeFail)
		w.clock.After(w.upTo(100*time.Millisecond), func() {
			w.head.spool = append(w.head.spool, spool.Entry{Kind: kind, At: w.clock.Now().Add(w.head.skew), Nodes: string(n.Name)})
			w.pokeAgent()
		})
	}
	w.startSlurm()
}

func (w *world) startSlurm() {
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
		w.pokeAgent()
	})
}

func (w *world) startAgent() {
	if w.head.agent != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	run := &agentRun{process: &process{world: w, name: "agent", latency: pick(w, 20*time.Millisecond, 400*time.Millisecond)}, ctx: ctx}
	run.onDeath = func() {
		cancel()
		w.note("agent: gone")
		w.head.agent, w.judge.readAt = nil, w.judge.storedReadAt
		w.clock.After(w.upTo(pick(w, 2*time.Second, 2*time.Second, 30*time.Second, 12*time.Minute)), w.startAgent)
	}
	host := host{run}
	stepper, err := agent.NewStepper(agent.Config{
		StateDir: "state", IncludeFile: includeFile, SnapshotEvery: time.Minute, RestartSlurmctld: host.restartSlurmctld,
		Filter: func(_ context.Context, text []byte) ([]byte, error) { return text, nil },
		// The model of Slurm has no accounting, and its policies name no QOS.
		CheckLookups: func(_ context.Context, _, _, _ conffile.Config) error { return nil },
		Slurm:        scontrol{run.process}, Bus: host, Queue: host, Policies: host, Log: run.logger(),
	}, host)
	if err != nil {
		w.violate(worksAsBuilt, "", "the agent can't start: %v", err)
	}
	w.note("agent: started")
	run.stepper, w.head.agent = stepper, run
	w.pokeAgent()
}

func (w *world) stopAgent() {
	if w.head.agent != nil {
		w.head.agent.die()
	}
}

func (w *world) pokeAgent() {
	if run := w.head.agent; run != nil && !run.news {
		run.news = true
		run.turnIn(w.upTo(time.Second))
	}
}

func (r *agentRun) turnIn(wait time.Duration) {
	if r.turning {
		return
	}
	due := r.clock.Now().Add(wait)
	r.dueAt = due
	r.clock.After(wait, func() {
		if !r.dead && !r.turning && r.dueAt.Equal(due) {
			r.start(r.turn)
		}
	})
}

func (r *agentRun) turn() {
	if r.turning = true; r.news {
		r.lull = 0
	}
	r.news = false
	heard := r.stepper.Hear(r.ctx)
	pause := r.stepper.Turn(r.ctx)
	if !r.dead {
		r.judge.storedReadAt = r.judge.readAt
	}
	reported := r.stepper.Report(r.ctx)
	r.turning = false

	r.lull = min(max(4*r.lull, 3*time.Second), time.Minute)
	switch nextSnapshot := time.Minute - r.clock.Since(r.lastSnapshotAt); {
	case r.news || pause == 0:
		r.turnIn(pause)
	case heard != nil || reported != nil:
		r.turnIn(min(r.lull, 10*time.Second))
	case nextSnapshot > 0:
		r.turnIn(min(r.lull, nextSnapshot))
	default:
		r.turnIn(r.lull)
	}
}
