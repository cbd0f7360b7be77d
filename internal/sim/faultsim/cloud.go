package faultsim

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// cloud is AWS as one process gets it.
type cloud struct{ *process }

// write is a conditional one. If it won, won is called at that instant.
func (c cloud) write(what string, put func() error, won func()) error {
	err := c.call(what, func() error {
		err := put()
		if c.count(writeLost, err != nil); err == nil && won != nil {
			won()
		}
		return err
	})
	if errors.Is(err, errNoReply) && c.oneIn(2) {
		return record.ErrConflict // The SDK sent it again, and it lost to itself.
	}
	return err
}

func (c cloud) PushedPolicies(ctx context.Context) ([]record.PushedPolicy, error) {
	return ask(c.process, "PushedPolicies", func() ([]record.PushedPolicy, error) { return c.store.PushedPolicies(ctx) })
}

func (c cloud) AllPartitions(ctx context.Context) ([]record.Partition, error) {
	return ask(c.process, "AllPartitions", func() ([]record.Partition, error) { return c.store.AllPartitions(ctx) })
}

func (c cloud) Partitions(ctx context.Context, names []string) ([]record.Partition, error) {
	return ask(c.process, "Partitions", func() ([]record.Partition, error) { return c.store.Partitions(ctx, names) })
}

func (c cloud) PutPartition(ctx context.Context, p record.Partition) error {
	return c.write("PutPartition", func() error { return c.store.PutPartition(ctx, p) }, func() { c.checkPartition(p) })
}

func (c cloud) PutRevision(ctx context.Context, p record.Partition, _ record.Revision) error {
	return c.PutPartition(ctx, p)
}

func (c cloud) Region(ctx context.Context) (record.Region, error) {
	return ask(c.process, "Region", func() (record.Region, error) { return c.store.Region(ctx) })
}

func (c cloud) Orders(ctx context.Context) (record.Orders, error) {
	return ask(c.process, "Orders", func() (record.Orders, error) { return c.store.Orders(ctx) })
}

func (c cloud) Ledgers(ctx context.Context, names []string) ([]record.Ledger, error) {
	return ask(c.process, "Ledgers", func() ([]record.Ledger, error) { return c.store.Ledgers(ctx, names) })
}

func (c cloud) PutLedger(ctx context.Context, l record.Ledger) error {
	return c.write("PutLedger", func() error { return c.store.PutLedger(ctx, l) }, func() { c.noteLedger(l) })
}

func (c cloud) AllNodes(ctx context.Context) ([]record.Node, error) {
	return ask(c.process, "AllNodes", func() ([]record.Node, error) { return c.store.AllNodes(ctx) })
}

func (c cloud) Nodes(ctx context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return ask(c.process, "Nodes", func() ([]record.Node, error) { return c.store.Nodes(ctx, names) })
}

func (c cloud) PutNode(ctx context.Context, n record.Node) error {
	return c.write("PutNode", func() error { return c.store.PutNode(ctx, n) }, func() { c.checkNodeRecord(n) })
}

func (c cloud) Attempts(ctx context.Context, ids []lifecycle.AttemptID) ([]record.Attempt, error) {
	return ask(c.process, "Attempts", func() ([]record.Attempt, error) { return c.store.Attempts(ctx, ids) })
}

func (c cloud) PutAttempt(ctx context.Context, a record.Attempt) error {
	return c.write("PutAttempt", func() error { return c.store.PutAttempt(ctx, a) }, func() { c.checkAttempt(a) })
}

func (c cloud) Instances(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Instance, error) {
	return ask(c.process, "Instances", func() ([]record.Instance, error) { return c.store.Instances(ctx, ids) })
}

func (c cloud) PutInstance(ctx context.Context, i record.Instance) error {
	var before record.Instance
	return c.write("PutInstance", func() error {
		before = c.store.InstanceTable[i.ID]
		return c.store.PutInstance(ctx, i)
	}, func() { c.checkInstanceRecord(before, i) })
}

func (c cloud) Agent(ctx context.Context) (record.Agent, error) {
	return ask(c.process, "Agent", func() (record.Agent, error) { return c.store.Agent(ctx) })
}

func (c cloud) PutAgent(ctx context.Context, a record.Agent) error {
	return c.write("PutAgent", func() error { return c.store.PutAgent(ctx, a) }, nil)
}

func (c cloud) PutLifecycle(ctx context.Context, l lifecycle.Lifecycle, expires time.Time) error {
	return c.call("PutLifecycle", func() error { return c.store.PutLifecycle(ctx, l, expires) })
}

func (c cloud) BootReports(ctx context.Context, ids []lifecycle.InstanceID) ([]record.BootReport, error) {
	return ask(c.process, "BootReports", func() ([]record.BootReport, error) { return c.store.BootReports(ctx, ids) })
}

func (c cloud) Send(ctx context.Context, message events.Instructions) error {
	return c.call("Send", func() error { return c.store.Send(ctx, message) })
}

func (c cloud) Launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	return ask(c.process, "Launch", func() (record.LaunchResult, error) {
		result, err := c.ec2.Launch(ctx, token, req)
		if c.checkLaunch(token, req, result); c.strikesCall(launchUnanswered, "Launch") {
			err = errNoReply
		}
		return result, err
	})
}

func (c cloud) Describe(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	return ask(c.process, "Describe", func() ([]record.Sighting, error) { return c.ec2.Describe(ctx, ids) })
}

func (c cloud) List(ctx context.Context) ([]record.Sighting, error) {
	return ask(c.process, "List", func() ([]record.Sighting, error) { return c.ec2.List(ctx) })
}

func (c cloud) Start(ctx context.Context, id lifecycle.InstanceID) (record.LaunchError, error) {
	return ask(c.process, "Start", func() (record.LaunchError, error) {
		i := c.ec2.Instance(id)
		stopped := i != nil && i.State == record.Stopped
		refusal, err := c.ec2.Start(ctx, id)
		if stopped && i.Alive() {
			c.count(warmStarted, true)
			c.checkBudget(i)
		}
		return refusal, err
	})
}

func (c cloud) Stop(ctx context.Context, id lifecycle.InstanceID, hibernate bool) error {
	return c.call("Stop", func() error {
		c.checkEnding(id)
		return c.ec2.Stop(ctx, id, hibernate)
	})
}

func (c cloud) Terminate(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	return ask(c.process, "Terminate", func() ([]record.Sighting, error) {
		for _, id := range ids {
			c.checkEnding(id)
		}
		return c.ec2.Terminate(ctx, ids)
	})
}
