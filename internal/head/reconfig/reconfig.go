// Package reconfig brings slurmctld's nodes and partitions in line with the policies,
// without ending a job or losing a submission.
//
// phase.go has the state machine. wait_nodes.go and restart.go have its steps.
// change.go, waits.go, fit.go and guards.go have its rules, as pure functions.
package reconfig

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Slurm is what a config change asks of slurmctld.
type Slurm interface {
	Nodes(context.Context) ([]slurm.Node, error)
	UpdateNodes(context.Context, []lifecycle.NodeName, slurm.Update) error
	slurm.PartitionSwitch
	DeletePartition(context.Context, string) error
	SaveAndSchedule(context.Context) error
	PartitionNodes(context.Context) (map[string][]lifecycle.NodeName, error)
	Reservations(context.Context) ([]slurm.Reservation, error)
	ClaimsOfJobs(context.Context) ([]slurm.Claim, error)
	Site(ctx context.Context, ourFile string) (slurm.Site, error)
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
	// GuardNodes makes the reservations that must stand before a restarted slurmctld starts jobs.
	GuardNodes func(context.Context) error
	// NoteRestart tells the agent that slurmctld is about to restart.
	NoteRestart func()
}

// Config is a Changer's settings and what it talks to.
type Config struct {
	IncludeFile string
	// RestartSlurmctld replaces slurmctld's process, by a reconfigure or the restart command. It returns once the old one has gone.
	RestartSlurmctld func(context.Context) error
	// UpdatePartition gives a partition settings such as MaxTime=60, with no restart.
	UpdatePartition func(ctx context.Context, name string, settings ...string) error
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
	memory *Memory
	target target
	// restart is set only within a Step, while it restarts slurmctld.
	restart *restart
	// nodes has the include file's nodes. Any other name may belong to the site.
	nodes map[lifecycle.NodeName]slurmconf.Origin
	lines map[lifecycle.NodeName]*slurmconf.Node
	// retiring says why each of some nodes has to be off and closed. The agent opens all others.
	retiring map[lifecycle.NodeName]string

	applied events.ConfigVersion
	// lingering describes the nodes and partitions that the applied config has yet to change.
	lingering   string
	installedAt time.Time
}

// target is the wanted config and the progress towards it. New policies reset all of it.
type target struct {
	records []record.Partition
	version events.ConfigVersion
	// file caches the include file that the policies and the filter give.
	file *slurmconf.File
	// complete is set once Slurm runs with file and no node or partition lingers.
	complete bool
	// failure is the last step's error.
	failure error
	// closingAt is when the stale nodes were first closed.
	closingAt, nextStepAt time.Time
}

// New returns a Changer that keeps its durable state in memory.
func New(cfg Config, memory *Memory) *Changer { return &Changer{Config: cfg, memory: memory} }

// Want sets the policies that Slurm should run with.
func (c *Changer) Want(partitions []record.Partition) {
	if _, version := record.InForce(partitions); version != c.target.version {
		c.target = target{records: partitions, version: version}
	}
}

// HasPolicies says whether Want has been called. Until then no node is known to be ours.
func (c *Changer) HasPolicies() bool { return c.target.version != "" }

// Applied says whether Slurm runs with the wanted policies, apart from nodes that wait to be changed.
func (c *Changer) Applied() bool { return c.applied == c.target.version }

// State is what a snapshot says of the config.
func (c *Changer) State() *events.ConfigState {
	state := &events.ConfigState{Applied: c.applied, Lingering: c.lingering, FitRules: events.FitKnowsWholeNodes}
	if c.target.failure != nil {
		state.Refused, state.Error = c.target.version, c.target.failure.Error()
	}
	return state
}

// Node looks a name up in the include file.
func (c *Changer) Node(name lifecycle.NodeName) (slurmconf.Origin, bool) {
	n, ours := c.nodes[name]
	return n, ours
}

// Retiring says why a node has to be off and closed, or is empty.
func (c *Changer) Retiring(name lifecycle.NodeName) string { return c.retiring[name] }

// setNodes takes the file's nodes as ours, except any that the filter added.
// A retiring node stays retiring unless its shape has changed.
func (c *Changer) setNodes(file slurmconf.File) {
	nodes := make(map[lifecycle.NodeName]slurmconf.Origin, len(file.Nodes))
	for name, line := range file.Nodes {
		if line.Origin.Pool != "" && strings.HasPrefix(string(name), nodeSet(line.Origin)+"-") {
			nodes[name] = line.Origin
		}
	}
	maps.DeleteFunc(c.retiring, func(name lifecycle.NodeName, _ string) bool { return nodes[name].Shape != c.nodes[name].Shape })
	c.nodes, c.lines = nodes, file.Nodes
}

// stopClosing opens every node again, because the wanted config can't be installed.
func (c *Changer) stopClosing() { c.retiring, c.target.closingAt = nil, time.Time{} }
