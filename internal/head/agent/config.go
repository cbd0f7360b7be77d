package agent

import (
	"context"
	"errors"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// configurable is what a change of config asks of Slurm.
type configurable interface {
	PartitionStates(context.Context) (map[string]slurm.PartitionState, error)
	SetPartitionState(context.Context, string, slurm.PartitionState) error
	DeletePartition(context.Context, string) error
	PartitionNodes(context.Context) (map[string][]lifecycle.NodeName, error)
	Reservations(context.Context) ([]slurm.Reservation, error)
	ClaimsOfJobs(context.Context) ([]slurm.Claim, error)
	Site(ctx context.Context, ourFile string) (slurm.Site, error)
}

// configMemory is the part of the agent's memory that is about the config.
type configMemory struct {
	// Restarting is set from before the include file changes until slurmctld
	// runs with it, and has the partition states that are yet to be put back.
	Restarting map[string]slurm.PartitionState `json:"restarting,omitzero"`
	// Drained has the deleted partitions that were up until the agent drained them.
	Drained []string `json:"drained_partitions,omitempty"`
	// Installed is a digest of the include file and of the config that it was
	// last brought in line with.
	Installed string `json:"installed,omitempty"`
}

// place is a node as the include file has it.
type place struct {
	partition, pool, shape string
	// retiring, when set, says why the node has to be off and closed.
	retiring string
}

// configuration is the policies that Slurm should run with, and how far that has got.
type configuration struct {
	records         []record.Partition
	wanted, applied events.ConfigVersion
	// settled says that nothing is left to do for the wanted config.
	settled bool
	// filtered is the wanted config, once it has passed the site's filter.
	filtered *includeFile
	// places has the nodes of the include file. Any other name might belong to
	// a node of the site's.
	places               map[lifecycle.NodeName]place
	lingering, problem   string
	installedAt, retryAt time.Time
	// closingAt is when the agent began to close the wanted config's stale nodes.
	closingAt time.Time
}

// state is what a snapshot says of the config.
func (c *configuration) state() *events.ConfigState {
	state := &events.ConfigState{Applied: c.applied, Lingering: c.lingering, FitRules: events.FitKnowsWholeNodes}
	if c.problem != "" {
		state.Refused, state.Error = c.wanted, c.problem
	}
	return state
}

func (c *configuration) want(partitions []record.Partition) {
	if _, version := record.InForce(partitions); version != c.wanted {
		c.records, c.wanted, c.closingAt = partitions, version, time.Time{}
		c.settled, c.filtered, c.problem, c.retryAt = false, nil, "", time.Time{}
	}
}

// claim takes the file's nodes as ours. Those that were retiring still are.
func (c *configuration) claim(file includeFile) {
	places := placesIn(file, explain(file, c.records))
	for name, p := range places {
		if old := c.places[name]; old.shape == p.shape {
			p.retiring = old.retiring
			places[name] = p
		}
	}
	c.places = places
}

// retire has these nodes closed, and any other opened again.
func (c *configuration) retire(reasons map[lifecycle.NodeName]string) {
	for name, p := range c.places {
		p.retiring = reasons[name]
		c.places[name] = p
	}
}

// stopClosing opens every node again, for a config that can't be installed.
func (c *configuration) stopClosing() {
	c.retire(nil)
	c.closingAt = time.Time{}
}

// applyConfig takes the next step towards the wanted config, if one is due.
func (a *agent) applyConfig(ctx context.Context) {
	c := &a.config
	if c.settled || a.host.Now().Before(c.retryAt) {
		return
	}
	before, began := *c.state(), a.host.Now()
	err := a.advance(ctx)
	if ctx.Err() != nil {
		return
	}
	// Listing a long queue is dear, and slurmctld needs its rest.
	c.problem, c.retryAt = "", a.host.Now().Add(min(max(2*time.Second, 4*a.since(began)), 30*time.Second))
	if err != nil {
		c.problem, c.filtered, c.retryAt = err.Error(), nil, a.host.Now().Add(5*time.Second)
	}
	if errors.Is(err, errBrokeSlurm) {
		c.stopClosing()
		c.retryAt = a.host.Now().AddDate(1, 0, 0)
	}
	switch {
	case *c.state() == before:
		return
	case err != nil:
		a.Log.Error("config not applied", "config", c.wanted, "reason", err)
	case c.lingering != "":
		a.Log.Info("config applied but for some nodes", "config", c.applied, "reason", c.lingering)
	case c.applied == c.wanted:
		a.Log.Info("config applied", "config", c.applied)
	}
	a.snapshotAt = time.Time{} // `policy push` is waiting to hear.
}
