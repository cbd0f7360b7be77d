package agent

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/head/spool"
)

// gcPercent spends a little CPU to keep the agent small beside a large slurmctld.
const gcPercent = 20

// Run serves until ctx ends. It returns an error only if it can't start, or finds another agent.
func Run(ctx context.Context, cfg Config) error {
	dir, err := claimStateDir(cfg.StateDir)
	if err != nil {
		return err
	}
	defer dir.close()
	entries := spool.NewReader(spool.In(cfg.StateDir))
	a := newAgent(cfg, thisMachine{entries})
	a.commentsAtOnce = 8
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	if err := a.begin(); err != nil {
		return err
	}
	a.Log.Info("agent started", "epoch", a.Epoch)

	ctx, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	serve := func(listener net.Listener) { workers.Go(func() { a.prologs.Serve(listener) }) }
	// mend takes up whatever a full or read-only folder has denied so far.
	mend := func() error {
		if err := dir.lockFile(); err != nil {
			return err
		}
		a.noteDisk(emptyingSpool, entries.Mend())
		a.noteDisk(listening, dir.listen(serve))
		return nil
	}
	inbox := make(chan delivery, inboxSize)
	workers.Go(func() { a.outbox.run(ctx, cfg.Bus, cfg.Log) })
	workers.Go(func() { receive(ctx, cfg, inbox) })
	if cfg.Beside != nil {
		workers.Go(func() { cfg.Beside(ctx) })
	}
	err = a.loop(ctx, inbox, mend)
	stop()
	dir.stopListening()
	a.prologs.LetAllGo()
	workers.Wait()
	return err
}

// loop takes turns, and between them takes in the news and all that the inbox has.
func (a *agent) loop(ctx context.Context, inbox <-chan delivery, mend func() error) error {
	var mendedAt time.Time
	booting := false
	for ctx.Err() == nil {
		if a.since(mendedAt) >= mendEvery {
			if err := mend(); err != nil {
				return err
			}
			mendedAt = a.host.Now()
		}
		if a.untilTurn() <= 0 {
			a.turn(ctx)
			booting = a.Nodes.anyBooting()
		}
		lookEvery := quietLook
		if booting {
			lookEvery = bootLook
		}
		select {
		case <-ctx.Done():
		case <-a.prologs.News:
			a.hear(urgent)
		case <-time.After(min(a.untilTurn(), lookEvery)):
			a.look()
			a.logPolling(booting)
		case d := <-inbox:
			a.take(d)
		}
		for len(inbox) > 0 {
			a.take(<-inbox)
		}
	}
	return nil
}

// Stepper is the agent without its goroutines and its socket, for a caller that
// owns the clock. Run does each of its three steps in a loop of its own.
type Stepper struct {
	agent    *agent
	receiver *receiver
}

// NewStepper starts an agent on a host.
func NewStepper(cfg Config, host Host) (*Stepper, error) {
	s := &Stepper{agent: newAgent(cfg, host), receiver: newReceiver(cfg)}
	return s, s.agent.begin()
}

// Receive takes in what the queue has, and the policies if they have changed.
func (s *Stepper) Receive(ctx context.Context) error {
	err := s.receiver.poll(ctx, s.agent.take)
	return errors.Join(err, s.receiver.readIfOutdated(ctx, s.agent.take))
}

// Turn reads Slurm once and takes one step per node. It returns how long the
// next turn can wait.
func (s *Stepper) Turn(ctx context.Context) time.Duration { return s.agent.turn(ctx) }

// Report publishes what the turns have found.
func (s *Stepper) Report(ctx context.Context) error { return s.agent.outbox.flush(ctx, s.agent.Bus) }
