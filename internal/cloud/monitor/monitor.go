// Package monitor turns what happens in a cluster into CloudWatch metrics, and
// keeps an alarm on each partition's start-up SLO.
package monitor

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Store is the cluster's tables.
type Store interface {
	AllPartitions(context.Context) ([]record.Partition, error)
	Partitions(context.Context, []string) ([]record.Partition, error)
	Nodes(context.Context, []lifecycle.NodeName) ([]record.Node, error)
	Agent(context.Context) (record.Agent, error)
	Watch(context.Context) (record.Watch, error)
	PutWatch(context.Context, record.Watch) error
}

// Alarms is CloudWatch's alarms.
type Alarms interface {
	List(ctx context.Context, prefix string) ([]alarm.Found, error)
	Put(context.Context, resources.Alarm) error
	Delete(ctx context.Context, names []string) error
}

// Monitor watches one cluster. Any number may run at once, and each is safe for
// concurrent use. What one keeps in memory only saves calls and time.
type Monitor struct {
	Cluster resources.Cluster
	// Topic is the ARN that alarms notify.
	Topic  string
	Store  Store
	Alarms Alarms
	// Metrics takes records in the embedded metric format, one line to a write.
	Metrics io.Writer
	Now     func() time.Time
	Log     *slog.Logger

	rules   rules
	gauges  gauges
	checked checked
}

// Surveyed reports on what takes the whole cluster to see, and brings the
// partitions' alarms in line with their policies.
func (m *Monitor) Surveyed(ctx context.Context, partitions []record.Partition, nodes []record.Node) error {
	now := m.Now()
	m.gauge(resources.RejectedPolicies, countRejected(partitions))
	return errors.Join(m.surveyAgent(ctx, now), m.surveyNodes(ctx, guarded(partitions, now), nodes, now), m.keepAlarms(ctx, partitions))
}

// guarded lists the partitions that are to have an alarm. In a teardown none is,
// not even one that was pushed after the others closed.
func guarded(partitions []record.Partition, now time.Time) []record.Partition {
	if slices.ContainsFunc(partitions, func(p record.Partition) bool { return now.Before(p.ClosedUntil) }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(partitions), func(p record.Partition) bool { return !hasSLO(p) })
}

func hasSLO(p record.Partition) bool { return p.Digest != "" && !p.Deleted }

func countRejected(partitions []record.Partition) (rejected int) {
	for _, p := range partitions {
		if p.Rejected.Reason != "" {
			rejected++
		}
	}
	return rejected
}

func (m *Monitor) surveyAgent(ctx context.Context, now time.Time) error {
	agent, err := m.Store.Agent(ctx)
	if err != nil {
		return err
	}
	silent := 0
	if agent.Version > 0 && now.Sub(agent.SeenAt) > record.AgentSilentAfter {
		silent = 1
	}
	m.gauge(resources.AgentSilent, silent)
	return nil
}
