package plan

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const outdatedSettings = "its image or launch settings are outdated"

// retiring finds a node that has to power down so that its line in Slurm's config can change.
func (r *round) retiring(n *record.Node) (string, bool) {
	return oneLine(n.Slurm.Retiring), n.Slurm.Retiring != ""
}

func (r *round) recycled(n *record.Node) (string, bool) {
	return "recycled by an admin", slices.Contains(r.state.orders().Recycle, n.Wake.InstanceID)
}

// untraced finds a node that came up on an instance whose records were lost
// before Slurm's comment named it. That instance could be any orphan, so none
// can be terminated while the node is up.
func (r *round) untraced(n *record.Node) (string, bool) {
	unknown := n.Wake.InstanceID == "" && !n.Wake.Pending() && n.Slurm.Instance == ""
	return "no record says which instance it runs on", unknown && r.passed(n.Wake.RegisteredAt.Add(r.timers.untracedGrace))
}

func (r *round) outdatedNode(n *record.Node) (string, bool) {
	return outdatedSettings, r.outdated[n.Name]
}

// pickOutdated chooses the outdated nodes to replace now. It takes a view of every node to count them.
func (r *round) pickOutdated(names []lifecycle.NodeName) map[lifecycle.NodeName]bool {
	if !r.seen.Whole {
		return nil
	}
	pools := map[poolKey][]*record.Node{}
	for _, name := range names {
		if n := r.state.Nodes[name]; n.Awake() || n.Slurm.Hold.By == events.HeldByAdmin {
			pools[poolOf(n)] = append(pools[poolOf(n)], n)
		}
	}
	picked := map[lifecycle.NodeName]bool{}
	for key, nodes := range pools {
		r.subject = Subject{Partition: key.partition}
		for _, n := range r.outdatedIn(r.findPool(key), nodes) {
			picked[n.Name] = true
		}
	}
	return picked
}

// outdatedIn picks a fifth of a pool at a time, idle nodes first.
func (r *round) outdatedIn(pool *poolNow, nodes []*record.Node) []*record.Node {
	current := r.fingerprint(pool)
	var idle, busy []*record.Node
	for _, n := range nodes {
		outdated := pool.known && n.Wake.Fingerprint != "" && n.Wake.Fingerprint != current
		switch {
		case !outdated || n.Phase() != record.Serving || n.Slurm.Hold.By != "":
		case n.Slurm.Busy:
			busy = append(busy, n)
		default:
			idle = append(idle, n)
		}
	}
	room := (max(len(nodes), pool.StaticNodes)+4)/5 - r.beingReplaced(pool, nodes)
	return append(idle, busy...)[:max(0, min(room, len(idle)+len(busy)))]
}

// beingReplaced counts a static node until its successor is up, so that a broken image can't take them all.
func (r *round) beingReplaced(pool *poolNow, nodes []*record.Node) int {
	count := pool.StaticNodes
	for _, n := range nodes {
		static := r.static(n)
		planned := n.Wake.Failure.Cause != record.NoCause && !n.Wake.Failure.Has(record.Fault)
		switch {
		case static && (n.Phase() == record.Serving || n.Slurm.Hold.By == events.HeldByAdmin):
			count--
		case !static && planned && n.Wake.HasInstance():
			count++
		}
	}
	return count
}
