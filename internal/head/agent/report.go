package agent

import (
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// fullSnapshotEvery is how often a snapshot also lists the sleeping nodes.
const fullSnapshotEvery = 10

// commit stamps what changed, stores it and only then reports it, so that the
// cloud never learns of a wake id that a crash could make the agent forget.
func (a *agent) commit(next nodeMap) error {
	var changed []lifecycle.NodeName
	for _, name := range slices.Sorted(maps.Keys(next)) {
		n, before := next[name], a.Nodes[name]
		news := n.NodeState != before.NodeState
		if news || n.Stamp.Epoch != a.Epoch {
			n.Stamp = a.nextStamp()
		}
		a.noting.outdated = a.noting.outdated || news
		// A first sight of a sleeping node is left to the snapshot.
		worthReport := news && (before.Power != "" || n.Wake != "")
		if worthReport || a.repeat[name] {
			changed = append(changed, name)
		}
		if n.Wake != "" && (n.Phase() != before.Phase() || n.Wake != before.Wake) {
			a.Log.Info("node is "+string(n.Power), "node", name, "wake", n.Wake, "phase", n.Phase())
		}
		a.Nodes[name] = n
	}
	err := a.saveIfPossible()
	clear(a.repeat)
	a.outbox.putChanges(a.Epoch, a.states(changed))
	return err
}

func (a *agent) states(names []lifecycle.NodeName) []events.NodeState {
	states := slices.Grow([]events.NodeState(nil), len(names))
	for _, name := range names {
		states = append(states, a.Nodes[name].NodeState)
	}
	return states
}

// snapshot repeats the nodes' states, with their stamps, in case a report was lost.
func (a *agent) snapshot(shown shownNodes) {
	if a.since(a.snapshotAt) < a.SnapshotEvery {
		return
	}
	full := a.snapshots%fullSnapshotEvery == 0
	report := events.Report{Epoch: a.Epoch, Config: a.config.State(), Pong: a.ping, Trouble: a.tellTrouble(), Gates: map[string]time.Time{}}
	report.Waiting = a.counting.waiting
	if a.since(a.suspectsAt) > answerSuspectsFor {
		a.suspects = nil
	}
	if a.config.Applied() { // Otherwise some of our nodes may not be known as ours.
		report.Unused = noderules.Unused(a.suspects, shown)
	}
	for name, gate := range a.followed {
		report.Gates[name] = gate.At
	}
	var listed []lifecycle.NodeName
	for name, n := range a.Nodes {
		if n.Stamp.Epoch == a.Epoch && (full || n.Wake != "" || n.Hold.By != "") {
			listed = append(listed, name)
		}
	}
	report.Nodes = a.states(listed)
	a.outbox.putSnapshot(report)
	a.snapshotAt = a.host.Now()
	a.snapshots++
}

// reportRemoved answers desires for nodes that neither Slurm nor the include file has.
// A restored table can contain a wake of such a node, and no other report would end it.
func (a *agent) reportRemoved(shown []slurm.Node) {
	if !a.config.Applied() {
		return // The node may be about to come.
	}
	unknown := maps.Clone(a.repeat)
	maps.DeleteFunc(unknown, func(name lifecycle.NodeName, _ bool) bool {
		_, known := a.Nodes[name]
		_, listed := a.config.Node(name)
		return known || listed
	})
	for _, n := range shown {
		delete(unknown, n.Name)
	}
	var states []events.NodeState
	for _, name := range slices.Sorted(maps.Keys(unknown)) {
		a.Log.Warn("the cloud has a wake of a node that was removed", "node", name)
		states = append(states, events.NodeState{Node: name, Stamp: a.nextStamp(), Power: events.PoweredDown})
	}
	a.outbox.putChanges(a.Epoch, states)
}
