// Package reconfig brings slurmctld's nodes and partitions in line with the policies,
// without ending a job or losing a submission.
package reconfig

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Slurm is what a config change asks of slurmctld.
type Slurm interface {
	Nodes(context.Context) ([]slurm.Node, error)
	PartitionStates(context.Context) (map[string]slurm.PartitionState, error)
	SetPartitionState(context.Context, string, slurm.PartitionState) error
	DeletePartition(context.Context, string) error
	PartitionNodes(context.Context) (map[string][]lifecycle.NodeName, error)
	Reservations(context.Context) ([]slurm.Reservation, error)
	ClaimsOfJobs(context.Context) ([]slurm.Claim, error)
	Site(ctx context.Context, ourFile string) (slurm.Site, error)
}

// Memory is the part of the agent's memory that is about the config.
type Memory struct {
	// Restarting is set from before the include file changes until slurmctld
	// runs with it, and has the partition states that are yet to be put back.
	Restarting map[string]slurm.PartitionState `json:"restarting,omitzero"`
	// Drained has the deleted partitions that were up until the agent drained them.
	Drained []string `json:"drained_partitions,omitempty"`
	// Installed is a digest of the include file and of the config that it was
	// last brought in line with.
	Installed string `json:"installed,omitempty"`
}

// Host is the head node's clock and disk.
type Host interface {
	Now() time.Time
	Sleep(time.Duration)
	ReadFile(path string) ([]byte, error)
	// WriteFile replaces the whole file or nothing, and returns once it is on disk.
	WriteFile(path string, data []byte) error
	// RemoveFile succeeds if the file doesn't exist.
	RemoveFile(path string) error
}

// Agent is what a config change asks of the agent that runs it.
type Agent struct {
	// Node gives a node's state as the agent last saw it.
	Node func(lifecycle.NodeName) events.NodeState
	// Save writes the agent's state file, which includes Memory.
	Save func() error
	// LetPrologsGo lets every waiting prolog go, and returns how many there were.
	LetPrologsGo func() int
	// PrepareNodes makes it safe for all nodes to register again.
	PrepareNodes func(context.Context) error
	// NoteRestart tells the agent that slurmctld is about to restart.
	NoteRestart func()
}

// Config is a Changer's settings and what it talks to.
type Config struct {
	IncludeFile string
	// RestartSlurmctld returns once the old slurmctld has exited.
	RestartSlurmctld func(context.Context) error
	// CheckLookups returns an error if the site's lines or the next include file
	// name a QOS or a TRES that slurmctld couldn't start with.
	CheckLookups func(ctx context.Context, site, running, next conffile.Config) error
	// Filter is the admin's --config-filter.
	Filter func(context.Context, []byte) ([]byte, error)

	Slurm Slurm
	Host  Host
	Agent Agent
	Log   *slog.Logger
}

// Changer carries out config changes, one step at a time.
type Changer struct {
	Config
	*Memory
	config configuration
}

// New returns a Changer that keeps its durable state in memory.
func New(cfg Config, memory *Memory) *Changer { return &Changer{Config: cfg, Memory: memory} }

func (a *Changer) since(t time.Time) time.Duration { return a.Host.Now().Sub(t) }

// Node is one of nodewake's nodes, as the include file defines it.
type Node struct {
	Partition, Pool, Shape string
	// Retiring, when set, says why the node has to be off and closed.
	Retiring string
}

// Node looks a name up in the include file. Any other node belongs to the site.
func (a *Changer) Node(name lifecycle.NodeName) (Node, bool) {
	p, ours := a.config.places[name]
	return Node{p.partition, p.pool, p.shape, p.retiring}, ours
}

// Retiring says why a node has to be off and closed, or is empty.
func (a *Changer) Retiring(name lifecycle.NodeName) string { return a.config.places[name].retiring }

// HasPolicies says whether Want has been called. Until then no node is known to be ours.
func (a *Changer) HasPolicies() bool { return a.config.wanted != "" }

// Applied says whether Slurm runs with the wanted policies, apart from nodes that wait to be changed.
func (a *Changer) Applied() bool { return a.config.applied == a.config.wanted }

// State is what a snapshot says of the config.
func (a *Changer) State() *events.ConfigState { return a.config.state() }

// Want sets the policies that Slurm should run with.
func (a *Changer) Want(partitions []record.Partition) { a.config.want(partitions) }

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

// Step takes the next step towards the wanted config, if one is due. It says whether State changed.
func (a *Changer) Step(ctx context.Context) bool {
	c := &a.config
	if c.settled || a.Host.Now().Before(c.retryAt) {
		return false
	}
	before, began := *c.state(), a.Host.Now()
	err := a.advance(ctx)
	if ctx.Err() != nil {
		return false
	}
	// Listing a long queue is dear, and slurmctld needs its rest.
	c.problem, c.retryAt = "", a.Host.Now().Add(min(max(2*time.Second, 4*a.since(began)), 30*time.Second))
	if err != nil {
		c.problem, c.filtered, c.retryAt = err.Error(), nil, a.Host.Now().Add(5*time.Second)
	}
	if errors.Is(err, errBrokeSlurm) {
		c.stopClosing()
		c.retryAt = a.Host.Now().AddDate(1, 0, 0)
	}
	switch {
	case *c.state() == before:
		return false
	case err != nil:
		a.Log.Error("config not applied", "config", c.wanted, "reason", err)
	case c.lingering != "":
		a.Log.Info("config applied but for some nodes", "config", c.applied, "reason", c.lingering)
	case c.applied == c.wanted:
		a.Log.Info("config applied", "config", c.applied)
	}
	return true
}
