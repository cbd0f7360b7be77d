package plan

import (
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// judgeReplacement closes a healthy node whose instance or config has to
// change. Its jobs run to their end first.
func (r round) judgeReplacement(n record.Node) record.Failure {
	switch {
	case n.Slurm.Retiring != "":
		return record.Failure{Reason: oneLine(n.Slurm.Retiring), Planned: true}
	case slices.Contains(r.state.orders().Recycle, n.Wake.InstanceID):
		return record.Failure{Reason: "recycled by an admin", Planned: true}
	case r.untraced(n):
		return record.Failure{Reason: "no record says which instance it runs on", Planned: true}
	case r.outdated[n.Name]:
		return record.Failure{Reason: "its image or launch settings are outdated", Planned: true}
	}
	return record.Failure{}
}

// untraced spots a node that came up on an instance whose records were lost
// before Slurm's comment named it. That instance could be any orphan, so none
// can be ended while the node is up.
func (r round) untraced(n record.Node) bool {
	w := n.Wake
	return w.InstanceID == "" && !w.Pending() && n.Slurm.Instance == "" && r.now.Sub(w.RegisteredAt) > r.site.CoolDown
}

// pickOutdated chooses the outdated nodes to replace now: a fifth of a pool at
// a time, idle ones first. It takes a view of every node to count them.
func (r round) pickOutdated(names []lifecycle.NodeName) map[lifecycle.NodeName]bool {
	if !r.seen.Whole {
		return nil
	}
	pools := map[poolKey][]record.Node{}
	for _, name := range names {
		if n := r.state.Nodes[name]; n.Awake() || n.Slurm.Hold.By == events.HeldByAdmin {
			pools[batchOf(n).poolKey] = append(pools[batchOf(n).poolKey], n)
		}
	}
	picked := map[lifecycle.NodeName]bool{}
	for key, nodes := range pools {
		pool, ok := r.findPool(key)
		if !ok {
			continue
		}
		current := r.fingerprint(pool)
		room := (max(len(nodes), pool.StaticNodes)+4)/5 - r.outOfAction(pool, nodes)
		nodes = slices.DeleteFunc(nodes, func(n record.Node) bool {
			return !serving(n) || n.Slurm.Hold.By != "" || n.Wake.Fingerprint == "" || n.Wake.Fingerprint == current
		})
		idleFirst := slices.DeleteFunc(slices.Clone(nodes), func(n record.Node) bool { return n.Slurm.Busy })
		idleFirst = append(idleFirst, slices.DeleteFunc(nodes, func(n record.Node) bool { return !n.Slurm.Busy })...)
		for _, n := range idleFirst[:max(0, min(room, len(idleFirst)))] {
			picked[n.Name] = true
		}
	}
	return picked
}

// outOfAction counts the nodes that are being replaced. A static one counts
// until its successor is up, so that a broken image can't take them all.
func (r round) outOfAction(pool policy.Pool, nodes []record.Node) int {
	count := pool.StaticNodes
	for _, n := range nodes {
		switch static := r.static(n); {
		case static && (serving(n) || n.Slurm.Hold.By == events.HeldByAdmin):
			count--
		case !static && n.Wake.Failure.Planned && n.Wake.HoldsInstance():
			count++
		}
	}
	return count
}

func serving(n record.Node) bool {
	return n.Slurm.Power == events.PoweredUp && n.Wake.Failure.Reason == ""
}
