package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/record"
)

// Greet takes in what a snapshot says about the agent itself. It returns the
// agent's record and what the agent has to be told, which may be nothing.
func Greet(agent record.Agent, report events.Report, config events.ConfigVersion, ledgers []record.Ledger, now time.Time) (record.Agent, events.Instructions) {
	if report.Epoch < agent.Epoch {
		return agent, events.Instructions{Epoch: agent.Epoch}
	}
	if report.Epoch == agent.Epoch && !report.SentAt.After(agent.SentAt) && now.Sub(agent.SeenAt) < time.Minute {
		return agent, events.Instructions{} // Late. The minute lets a head node's clock be set back.
	}
	agent.Epoch, agent.SentAt, agent.SeenAt, agent.Config = report.Epoch, report.SentAt, now, *report.Config
	agent.Gates, agent.Unused, agent.Release, agent.Pong = report.Gates, report.Unused, report.Release, report.Pong
	var reply events.Instructions
	if report.Config.Applied != config {
		reply.Config = config
	}
	for _, l := range ledgers {
		if report.Gates[l.Partition].Before(l.Gate.At) {
			reply.Gates = append(reply.Gates, l.Gate)
		}
	}
	return agent, reply
}
