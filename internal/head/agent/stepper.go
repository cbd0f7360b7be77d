package agent

import (
	"context"
	"time"
)

// Stepper is the agent without its goroutines and its socket, for a caller that
// owns the clock. Run does each of its three steps in a loop of its own.
type Stepper struct {
	agent    *agent
	receiver receiver
}

// NewStepper starts an agent on a host.
func NewStepper(cfg Config, host Host) (*Stepper, error) {
	s := &Stepper{agent: newAgent(cfg, host), receiver: receiver{Config: cfg}}
	return s, s.agent.begin()
}

// Receive takes in what the queue has, and the policies if they have changed.
func (s *Stepper) Receive(ctx context.Context) error {
	err := s.receiver.poll(ctx, s.agent.take)
	if err == nil && !s.receiver.current {
		return s.receiver.poll(ctx, s.agent.take)
	}
	return err
}

// Turn reads Slurm once and takes one step per node. It returns how long the
// next turn can wait.
func (s *Stepper) Turn(ctx context.Context) time.Duration { return s.agent.turn(ctx) }

// Report publishes what the turns have found.
func (s *Stepper) Report(ctx context.Context) error { return s.agent.outbox.flush(ctx, s.agent.Bus) }
