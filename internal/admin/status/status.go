// Package status builds what `nodewake status` shows from a cluster's records.
package status

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/census"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Store is the records that a status is read from.
type Store interface {
	AllPartitions(context.Context) ([]record.Partition, error)
	Ledgers(context.Context, []string) ([]record.Ledger, error)
	AllNodes(context.Context) ([]record.Node, error)
	Orders(context.Context) (record.Orders, error)
	Agent(context.Context) (record.Agent, error)
	Watch(context.Context) (record.Watch, error)
}

// Status is the JSON output.
type Status struct {
	Figures
	Nodes      []Node      `json:"nodes"`
	Partitions []Partition `json:"partitions"`
	// Problems are those of the cluster and its policies, not of one node.
	Problems []string `json:"problems"`
	// Alarms is empty where AlarmsError says why they couldn't be read.
	Alarms      []Alarm `json:"alarms"`
	AlarmsError string  `json:"alarms_error,omitempty"`
	// JobsError says why no node has its jobs.
	JobsError string `json:"jobs_error,omitempty"`
	// AgentInTouch says that the agent reports and can read Slurm, so that the nodes' states are current.
	AgentInTouch bool `json:"agent_in_touch"`
	// Records counts the nodes' records, which are most of what a read costs.
	Records int `json:"-"`

	occupancies map[lifecycle.NodeName]occupancy
}

// Read returns the status of every node, sleeping ones included.
func Read(ctx context.Context, store Store, now time.Time) (Status, error) {
	partitions, err := store.AllPartitions(ctx)
	if err != nil {
		return Status{}, err
	}
	records, err := store.AllNodes(ctx)
	if err != nil {
		return Status{}, err
	}
	agent, err := store.Agent(ctx)
	if err != nil {
		return Status{}, err
	}
	watch, err := store.Watch(ctx)
	if err != nil {
		return Status{}, err
	}
	ledgers, err := readLedgers(ctx, store, partitions)
	if err != nil {
		return Status{}, err
	}
	counted := census.Take(record.Overview{Partitions: partitions, Ledgers: slices.Collect(maps.Values(ledgers)), Nodes: records, Waste: watch.Waste.Instances}, now)
	s := Status{
		Nodes: nodes(counted.Nodes, now), Partitions: summarize(partitions, ledgers, now), Problems: problems(partitions, agent, now),
		Alarms: []Alarm{}, AgentInTouch: agent.Version > 0 && !agent.OutOfTouch(now), Records: len(records), occupancies: occupancies(records, now),
	}
	s.addFigures(counted, agent.WaitingAt(now))
	s.addStandby(partitions, now)
	s.Problems = append(s.Problems, watch.Waste.Lines()...)
	orders, err := store.Orders(ctx)
	if err != nil { // The reader's rights lack this table until the stack is upgraded.
		s.Problems = append(s.Problems, "kept nodes aren't shown: "+err.Error())
	}
	s.addUpkeep(orders, now)
	return s, nil
}

func problems(partitions []record.Partition, agent record.Agent, now time.Time) []string {
	found := []string{}
	for _, p := range partitions {
		if now.Before(p.ClosedUntil) {
			found = append(found, fmt.Sprintf("partition %q is closed, because the stack is being removed", p.Name))
		}
		switch {
		case p.Rejected.Reason == "":
		case p.Digest == "":
			found = append(found, fmt.Sprintf("partition %q has no valid policy: %s", p.Name, p.Rejected.Reason))
		default:
			found = append(found, fmt.Sprintf("partition %q keeps its last good policy: %s", p.Name, p.Rejected.Reason))
		}
	}
	switch {
	case agent.Version == 0:
		found = append(found, "no agent has reported yet; start `nodewake agent` on the head node")
	case now.Sub(agent.SeenAt) > record.AgentSilentAfter:
		found = append(found, "the agent has been silent since "+agent.SeenAt.Format(time.RFC3339)+", so these states may be stale")
	case agent.Config.Error != "":
		found = append(found, "Slurm doesn't run the accepted policies: "+agent.Config.Error)
	case agent.Config.Lingering != "":
		found = append(found, "some nodes keep their old config for now: "+agent.Config.Lingering)
	}
	return append(found, agent.Problems(now)...)
}
