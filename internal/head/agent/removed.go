package agent

import (
	"maps"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// reportRemoved answers desires for nodes that neither Slurm nor the include file has.
// A restored table can hold a wake of such a node, and no other report would end it.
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
