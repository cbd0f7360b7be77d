package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// ErrNoAgent says that a change is stored, and no agent has ever reported to apply it.
var ErrNoAgent = errors.New("no agent has reported yet; Slurm gets the change when one starts")

// Wait is how a command waits for the stack and the agent.
type Wait struct {
	Timeout time.Duration
	// Slow, if set, is told what a long wait is for.
	Slow func(waitingFor string)
}

// errOverdue is part of the error of a wait that timed out.
var errOverdue = errors.New("still waiting")

// Until polls until check fails, or returns "" for what it is waiting for.
func (w Wait) Until(ctx context.Context, check func() (waitingFor string, err error)) error {
	const slow = 5 * time.Second
	told := ""
	for began := time.Now(); ; {
		waitingFor, err := check()
		waited := time.Since(began)
		switch {
		case err != nil || waitingFor == "":
			return err
		case waited >= w.Timeout:
			return fmt.Errorf("after %s %w for %s", w.Timeout, errOverdue, waitingFor)
		case waited >= slow && waitingFor != told && w.Slow != nil:
			told = waitingFor
			w.Slow(waitingFor)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(100*time.Millisecond+waited/20, time.Second, w.Timeout-waited)):
		}
	}
}

// AfterStoring is Until for a change that is already stored, and so takes effect even after a timeout.
func (w Wait) AfterStoring(ctx context.Context, check func() (waitingFor string, err error)) error {
	err := w.Until(ctx, check)
	if errors.Is(err, errOverdue) {
		return fmt.Errorf("stored, but %w; `nodewake status` shows how it goes on", err)
	}
	return err
}

// ForAgent describes a wait for the agent.
func ForAgent(agent record.Agent, to string) string {
	if time.Since(agent.SeenAt) > record.AgentSilentAfter {
		return fmt.Sprintf("the agent on the head node to %s; it has been silent since %s", to, agent.SeenAt.Format(time.RFC3339))
	}
	return "the agent on the head node to " + to
}
