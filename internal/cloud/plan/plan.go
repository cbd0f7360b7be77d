// Package plan makes every decision. It is pure: no I/O, clock or randomness.
//
// The caller runs Next in rounds with the same observation until it returns
// nothing. Each step of a round writes one record under a version condition,
// and its action happens only if that write wins. No step relies on another of
// its round, so a crash or a lost race between any two leaves a state that the
// next round, in any process, carries on from.
package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Site is how the stack launches instances.
type Site struct {
	Cluster         string
	Subnets         []string
	SecurityGroups  []string
	InstanceProfile string
	Images          map[catalog.Arch]string
	// UserData renders it for a pool's setup_script, or the stack's if that is empty.
	UserData func(setupScript string) string
	// CoolDown is how long a launch that failed is left alone. Zero means 3 minutes.
	CoolDown time.Duration
}

// Observation is what one run has learnt from outside the records.
type Observation struct {
	Slurm     []events.NodeState
	Sightings []record.Sighting
	// Listed says that Sightings holds a whole listing of the cluster's instances.
	Listed bool
	// Agent comes with a listing.
	Agent record.Agent
	// Whole says that the state holds every node, and Partitions names every partition.
	Whole      bool
	Partitions []string
	// Impaired fail a status check. They need not be the cluster's.
	Impaired     []lifecycle.InstanceID
	Consoles     map[lifecycle.InstanceID]string
	SpotWarnings []lifecycle.InstanceID
	Boots        map[lifecycle.InstanceID]record.BootReport
	Launches     map[lifecycle.AttemptID]Reply
	Starts       map[lifecycle.InstanceID]StartReply
	// FromTables says that the records were read from tables, which may have been restored from a backup.
	FromTables bool
	// Claims are the attempts that earlier rounds of this run began.
	Claims []lifecycle.AttemptID
}

// Reply is how a launch call ended: with a result, or with an error that
// leaves its outcome unknown.
type Reply struct {
	Result *record.LaunchResult
	Error  string
}

// StartReply is how the start of a warm instance ended. With neither a refusal
// nor an error, it is starting.
type StartReply struct {
	At      time.Time
	Refusal record.LaunchError
	Error   string
}

// Plan is one round's work. Its steps may run in any order, or at once.
type Plan struct {
	Ledgers   []LedgerStep
	Nodes     []NodeStep
	Attempts  []AttemptStep
	Instances []InstanceStep
	// Claims go into the next round's observation.
	Claims []lifecycle.AttemptID
	// Suspects are the orphans to ask the agent about.
	Suspects []events.Suspect
}

// LedgerStep writes Ledger, then sends its gate if Send is set.
type LedgerStep struct {
	Ledger record.Ledger
	Send   bool
}

// NodeStep stores Archive, then writes Node, then sends Node.Sent if Send is set.
type NodeStep struct {
	Archive []lifecycle.Lifecycle
	Node    record.Node
	Send    bool
	// ReadConsole asks for that of the node's instance, which has failed to boot and not said why.
	ReadConsole bool
}

// AttemptStep writes Attempt, then sends its request if Launch is set.
type AttemptStep struct {
	Attempt record.Attempt
	Launch  bool
}

// InstanceStep writes Instance, then makes the call that is set, if any.
type InstanceStep struct {
	Instance               record.Instance
	Terminate, Stop, Start bool
}

// Done says that the round has nothing to write.
func (p Plan) Done() bool { return len(p.Ledgers)+len(p.Nodes)+len(p.Attempts)+len(p.Instances) == 0 }

// Split gives the round's steps in parts of at most size, the ledgers aside.
func (p Plan) Split(size int) []Plan {
	if len(p.Nodes)+len(p.Attempts)+len(p.Instances) <= size {
		return []Plan{p}
	}
	parts := []Plan{{Ledgers: p.Ledgers, Attempts: p.Attempts}}
	for steps := range slices.Chunk(p.Instances, size) {
		parts = append(parts, Plan{Instances: steps})
	}
	for steps := range slices.Chunk(p.Nodes, size) {
		parts = append(parts, Plan{Nodes: steps})
	}
	return parts
}

// round holds the inputs of one call of Next, and what it works out once for all nodes.
type round struct {
	site  Site
	state State
	seen  Observation
	now   time.Time

	pools map[poolKey]foundPool
	// ledgers are the stored ones, brought up to date with the other records.
	ledgers              map[string]record.Ledger
	overBudget, outdated map[lifecycle.NodeName]bool
}

// Next plans one round. state must hold every record that state.Missing names.
func Next(site Site, state State, seen Observation, now time.Time) Plan {
	site.CoolDown = cmp.Or(site.CoolDown, defaultCoolDown)
	r := round{site: site, state: state, seen: seen, now: now, pools: map[poolKey]foundPool{}}
	names := slices.Sorted(maps.Keys(state.Nodes))
	reports := newestReports(seen.Slurm)
	r.outdated = r.pickOutdated(names)
	names = slices.DeleteFunc(names, func(name lifecycle.NodeName) bool { return r.dormant(name, reports[name].Stamp) })
	r.ledgers, r.overBudget = r.updateLedgers(names)

	steps := make([]NodeStep, len(names))
	for i, name := range names {
		steps[i] = r.stepNode(state.Nodes[name], reports[name])
	}
	r.claimWarm(steps)
	p := Plan{Claims: r.claimAttempts(steps), Ledgers: r.stepLedgers(steps)}

	// Attempts and instances follow only from node records as they are stored,
	// so that a report which loses to a newer one never causes an action.
	settled := make([]record.Node, 0, len(steps))
	for _, step := range steps {
		stored := state.Nodes[step.Node.Name]
		switch {
		case stored.Version == 0 && !step.Node.Awake():
			// A node that never woke needs no record.
		case reflect.DeepEqual(stored, step.Node):
			settled = append(settled, stored)
		default:
			p.Nodes = append(p.Nodes, step)
		}
	}
	p.Attempts = slices.Concat(r.openAttempts(settled, p.Nodes), r.openWarmAttempts(), r.followAttempts())
	p.Instances, p.Suspects = r.stepInstances(settled)
	return p
}

// dormant says that no rule has anything to do for a node. Most of a large cluster's are.
func (r round) dormant(name lifecycle.NodeName, reported events.Stamp) bool {
	n := r.state.Nodes[name]
	_, counted := r.state.Ledgers[n.Slurm.Partition].Shares[name]
	return !n.Awake() && len(n.Ended) == 0 && !counted && !reported.After(n.Slurm.Stamp)
}

// stepNode applies every rule about one node.
func (r round) stepNode(n record.Node, report events.NodeState) NodeStep {
	n.Ended = slices.Clone(n.Ended)
	brokeAt := n.Wake.Failure.BrokeAt
	n = disown(r.hear(n, report))
	for i, w := range n.Ended {
		n.Ended[i] = cede(r.follow(r.followWarm(w, false)), n)
	}
	if n.Awake() {
		n.Wake = r.follow(r.followWarm(r.adopt(n), wantsInstance(n)))
		n.Wake.WasStatic = n.Wake.WasStatic || r.static(n)
		n.Wake = r.awaitRoom(n)
		n.Wake.Failure = r.judge(n)
		n.Wake = r.startOver(n)
		n.Wake.Outcome = outcome(n.Wake)
		n.BootLog = r.bootLog(n)
	}
	n, archive := archiveEnded(n)
	n, send := r.steer(n)
	silent := n.Wake.Failure.BrokeAt.After(brokeAt) && r.seen.Boots[n.Wake.InstanceID].Log == ""
	return NodeStep{Archive: archive, Node: n, Send: send, ReadConsole: silent}
}
