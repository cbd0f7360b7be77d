package agent

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// unused picks the suspects that none of our nodes can be running on. A node
// that is up with no instance in its comment could be on any of them.
func unused(suspects []events.Suspect, nodes map[lifecycle.NodeName]slurm.Node) (ids []lifecycle.InstanceID) {
	if len(suspects) == 0 || len(nodes) == 0 {
		return nil
	}
	named, addresses := map[lifecycle.InstanceID]bool{}, map[string]bool{}
	for _, n := range nodes {
		_, instance := readComment(n.Comment)
		named[instance] = true
		if !n.Has(slurm.PoweredDown, slurm.PoweringDown, slurm.PoweringUp) {
			if instance == "" {
				return nil
			}
			addresses[n.Address] = true
		}
	}
	for _, s := range suspects {
		if !named[s.Instance] && (s.Address == "" || !addresses[s.Address]) {
			ids = append(ids, s.Instance)
		}
	}
	return ids
}
