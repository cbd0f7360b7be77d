package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// LatestEpoch is the agent's latest epoch in any node's record. The agent's own
// record misses an epoch in which no snapshot got through.
func (s State) LatestEpoch() (epoch int64) {
	for _, n := range s.Nodes {
		epoch = max(epoch, n.Slurm.Stamp.Epoch)
	}
	return epoch
}

// Greet takes in what a snapshot says about the agent itself. It returns the
// agent's record and what the agent has to be told, which may be nothing.
func Greet(agent record.Agent, nodesEpoch int64, report events.Report, config events.ConfigVersion, ledgers []record.Ledger, now time.Time) (record.Agent, events.Instructions) {
	if epoch := max(agent.Epoch, nodesEpoch); report.Epoch < epoch {
		return agent, events.Instructions{Epoch: epoch}
	}
	if report.Epoch == agent.Epoch && !report.SentAt.After(agent.SentAt) && now.Sub(agent.SeenAt) < lateSnapshotFor {
		return agent, events.Instructions{} // The snapshot is late.
	}
	was := agent
	agent.SlurmLostAt = slurmLostAt(was, report, now)
	agent.SlurmError, agent.DiskErrors = report.Trouble.SlurmError, report.Trouble.DiskErrors
	agent.Epoch, agent.SentAt, agent.SeenAt, agent.Config = report.Epoch, report.SentAt, now, *report.Config
	agent.Gates, agent.Unused, agent.ProgramVersion, agent.Pong = report.Gates, report.Unused, report.Release, report.Pong
	agent.Waiting = report.Waiting
	if outage, ended := endedOutage(was, agent, now); ended {
		agent.NoteOutage(outage)
	}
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

// endedOutage finds the time between two snapshots in which the agent was away or couldn't read Slurm.
// It may have lost Slurm again since. A restart counts from the last snapshot before it.
func endedOutage(was, agent record.Agent, now time.Time) (_ record.Outage, ended bool) {
	outage := record.Outage{From: was.InTouchAt(), To: agent.InTouchAt()}
	if agent.Late(now) {
		return outage, was.Late(now) && outage.To.After(was.SeenAt)
	}
	restarted := was.Version > 0 && agent.Epoch > was.Epoch
	return outage, was.Late(now) || restarted
}

// slurmLostAt is when the agent last read Slurm, by the cloud's clock. It is zero while the agent can.
func slurmLostAt(was record.Agent, report events.Report, now time.Time) time.Time {
	switch {
	case report.Trouble.SlurmError == "":
		return time.Time{}
	case report.Trouble.SlurmReadAt.IsZero(): // A restart of the agent must not put the alarm off.
		return firstKnown(was.InTouchAt(), now)
	}
	return now.Add(-max(0, report.SentAt.Sub(report.Trouble.SlurmReadAt)))
}
