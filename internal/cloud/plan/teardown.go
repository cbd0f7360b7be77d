package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Teardown is the removal of a cluster's stack.
type Teardown struct {
	Force   bool
	BeganAt time.Time
}

// TeardownStep is what a teardown does next. It is over when it waits for nothing.
type TeardownStep struct {
	Terminate  []lifecycle.InstanceID
	WaitingFor string
}

// Next decides a teardown's next step, or refuses it with the reason.
func (t Teardown) Next(agent record.Agent, nodes []record.Node, listed []record.Sighting, now time.Time) (TeardownStep, error) {
	var alive []lifecycle.InstanceID
	shown := map[lifecycle.InstanceID]bool{}
	lingering := false
	for _, s := range listed {
		shown[s.ID] = true
		if !s.State.Going() {
			alive = append(alive, s.ID)
		}
		// Until it is terminated, an instance keeps its subnet and security groups.
		lingering = lingering || s.State != record.Terminated
	}
	unlisted := func(w record.Wake) bool { return w.HasInstance() && !shown[w.InstanceID] }
	unseen := slices.ContainsFunc(nodes, func(n record.Node) bool { return slices.ContainsFunc(n.Wakes(), unlisted) })

	if !t.Force && (len(alive) > 0 || unseen) {
		if waitingFor, err := t.awaitRelease(agent, nodes, now); err != nil || waitingFor != "" {
			return TeardownStep{WaitingFor: waitingFor}, err
		}
	}
	switch {
	case lingering:
		return TeardownStep{Terminate: alive, WaitingFor: "EC2 to terminate the instances"}, nil
	case unseen && now.Sub(t.BeganAt) < visibleWithin:
		return TeardownStep{WaitingFor: "a launch in flight"}, nil
	case now.Sub(t.BeganAt) < claimLease:
		return TeardownStep{WaitingFor: "the functions that began before the partitions closed"}, nil
	}
	return TeardownStep{}, nil
}

// awaitRelease waits until Slurm can put no job on any instance. What is left
// then belongs to no node, or to an empty one that an admin holds.
func (t Teardown) awaitRelease(agent record.Agent, nodes []record.Node, now time.Time) (waitingFor string, err error) {
	var busy []lifecycle.NodeName
	for _, n := range nodes {
		hasInstance := slices.ContainsFunc(n.Wakes(), func(w record.Wake) bool { return w.HasInstance() })
		switch {
		case hasInstance && n.Slurm.Busy:
			busy = append(busy, n.Name)
		case hasInstance && n.Slurm.Hold.By != events.HeldByAdmin:
			waitingFor = "Slurm to release " + string(n.Name)
		}
	}
	switch {
	case len(busy) > 0:
		slices.Sort(busy)
		return "", fmt.Errorf("jobs are on %d of the cluster's nodes, such as %s; let them end", len(busy), busy[0])
	case now.Sub(agent.SeenAt) > record.AgentSilentAfter:
		return "", errors.New("instances are running and the agent is silent, so they may have jobs; start the agent")
	case waitingFor == "" && !agent.SeenAt.After(t.BeganAt):
		return "the agent's next snapshot", nil
	}
	return waitingFor, nil
}
