package cloudcheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	pollEvery = 200 * time.Millisecond
	// A ping is repeated in case the agent restarted, or another caller's ping replaced it.
	pingEvery = 5 * time.Second
	// Pings sort by time, so the answer to another caller's later ping also proves the round trip.
	pingLayout = "20060102T150405.000000000Z"
)

// trip is the result of a ping through the queue, the agent, the bus and a function to the agent's record.
type trip struct {
	sentAt   time.Time
	waited   time.Duration
	agent    record.Agent
	answered bool
}

func (e *Examiner) ping(ctx context.Context, wait time.Duration) (t trip, err error) {
	t = trip{sentAt: e.Now(), waited: wait}
	ping := t.sentAt.UTC().Format(pingLayout)
	for next := t.sentAt; ; {
		if now := e.Now(); !now.Before(next) {
			if err := e.Queue.Send(ctx, events.Instructions{Ping: ping}); err != nil {
				return t, err
			}
			next = now.Add(pingEvery)
		}
		if err := e.Sleep(ctx, pollEvery); err != nil {
			return t, err
		}
		t.agent, err = e.Store.Agent(ctx)
		if err != nil {
			return t, err
		}
		t.answered = t.agent.Pong >= ping
		if t.answered || e.Now().Sub(t.sentAt) >= wait {
			return t, nil
		}
	}
}

func (x *exam) checkRoundTrip(_ context.Context, f *doctor.Findings) error {
	t, err := x.trip()
	if err != nil {
		return err
	}
	const log = "`journalctl -u nodewake-agent`"
	cluster, lost := x.Settings.Cluster, fmt.Sprintf("a ping didn't come back within %s", t.waited)
	switch {
	case t.answered:
		f.Pass(fmt.Sprintf("a ping went through SQS, the agent, EventBridge and a function in %s", t.agent.SeenAt.Sub(t.sentAt).Abs().Round(time.Millisecond)))
	case t.agent.SeenAt.IsZero():
		f.Fail("no agent has ever reported to this stack",
			fmt.Sprintf("run `nodewake install` on the head node for cluster %s in this region, give its role the HeadNodePolicyArn output, and read %s", cluster, log))
	case t.agent.SeenAt.After(t.sentAt):
		f.Fail(lost+", though the agent's reports arrive, so it doesn't get its instructions",
			fmt.Sprintf("read %s; the head node needs a way to SQS and its policy, and nothing else may read the queue %s", log, cluster.AgentQueue()))
	default:
		f.Fail(fmt.Sprintf("%s, and the agent's last report is %s old", lost, x.Now().Sub(t.agent.SeenAt).Round(time.Second)),
			fmt.Sprintf("start the agent and slurmctld, and read %s; if that shows no error, see that the rule %s is enabled, and read the log of the function of that name",
				log, cluster.Function(resources.SlurmEvents)))
	}
	return nil
}

// checkClock bounds the skew: the agent stamped its answer after the ping was sent, and before the answer arrived.
func (x *exam) checkClock(_ context.Context, f *doctor.Findings) error {
	if t, _ := x.trip(); t.answered { // Otherwise the round trip's check says why not.
		f.JudgeClock(t.agent.SentAt.Sub(t.agent.SeenAt), t.agent.SentAt.Sub(t.sentAt))
	} else {
		f.Skip("the agent didn't answer, so its clock is unknown")
	}
	return nil
}

func (x *exam) checkVersions(_ context.Context, f *doctor.Findings) error {
	const unnamed = "an unknown version"
	t, _ := x.trip()
	switch {
	case t.agent.SeenAt.IsZero():
		f.Skip("the agent's version is unknown")
	case t.agent.ProgramVersion != x.Version:
		f.Warn(fmt.Sprintf("the stack is %s and the agent %s", x.Version, cmp.Or(t.agent.ProgramVersion, unnamed)),
			"finish the upgrade: deploy the stack, or install the stack's version on the head node")
	}
	nodes, err := x.nodes()
	if err != nil {
		return err
	}
	booted, others := 0, map[string][]lifecycle.NodeName{}
	for _, n := range nodes {
		if w := n.Wake; w.HasInstance() && !w.SlurmdStartedAt.IsZero() {
			booted++
			if w.ProgramVersion != x.Version {
				others[w.ProgramVersion] = append(others[w.ProgramVersion], n.Name)
			}
		}
	}
	for _, version := range slices.Sorted(maps.Keys(others)) {
		slices.Sort(others[version])
		f.Warn(fmt.Sprintf("the stack is %s, and %s booted with %s", x.Version, doctor.Some(others[version]), cmp.Or(version, unnamed)),
			"nodes get the stack's version at their next wake; `nodewake recycle` replaces them once their jobs end")
	}
	f.Pass(fmt.Sprintf("all that are known are %s; nodes compared: %d", x.Version, booted))
	return nil
}

func (x *exam) checkPolicies(_ context.Context, f *doctor.Findings) error {
	records, err := x.partitions()
	if err != nil {
		return err
	}
	for _, p := range records {
		if p.Rejected.Reason != "" {
			f.Warn(fmt.Sprintf("the last policy pushed for %s was rejected: %s", p.Name, p.Rejected.Reason), "correct it and push it again")
		}
	}
	policies, configVersion := record.InForce(records)
	for _, p := range policies {
		for _, note := range p.MemoryNotes() {
			f.Warn("partition "+p.Name+": "+note, `push that as "default_mem_per_cpu", or leave the field out`)
		}
	}
	switch t, _ := x.trip(); {
	case t.agent.Config.Refused == configVersion:
		f.Fail("the agent refuses the policies in force: "+t.agent.Config.Error, "do as it says, or go back with `nodewake policy rollback`")
	case x.applying():
		f.Warn("Slurm doesn't run with the policies in force yet", "if this lasts more than a minute, see `nodewake status` and the agent's log")
	case len(policies) == 0:
		f.Warn("no partition has a policy, so there was no launch to check", "push one with `nodewake policy push`")
	}
	f.Pass(fmt.Sprintf("partitions in force: %d", len(policies)))
	return nil
}

func (x *exam) applying() bool {
	records, err := x.partitions()
	_, version := record.InForce(records)
	t, _ := x.trip()
	return err == nil && !t.agent.SeenAt.IsZero() && t.agent.Config.Applied != version
}
