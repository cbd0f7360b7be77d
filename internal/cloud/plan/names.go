package plan

import (
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Unaddressed lists the nodes' instances whose addresses aren't known, which a launch doesn't tell.
func (s State) Unaddressed() (ids []lifecycle.InstanceID) {
	for _, id := range sortedKeys(s.Instances, nil) {
		if i := s.Instances.Get(id); i.Owner == record.OwnedByNode && i.Address == "" && !i.State.Going() {
			ids = append(ids, id)
		}
	}
	return ids
}

// Names compares nodes with the zone's records. A name that is no node's is never touched.
func Names(nodes []record.Node, zone record.Addresses) (upsert, remove record.Addresses) {
	upsert, remove = record.Addresses{}, record.Addresses{}
	for _, n := range nodes {
		listed, want := zone[n.Name], n.Wake.Address
		live := want != "" && !n.Wake.InstanceGone
		if live && listed != want {
			upsert[n.Name] = want
		} else if !live && listed != "" {
			remove[n.Name] = listed
		}
	}
	return upsert, remove
}

// TakeTurn books the next turn to call Route 53, unless the queue for it is too long.
func TakeTurn(pace record.Pace, now time.Time) (_ record.Pace, wait time.Duration, ok bool) {
	wait = max(pace.NextAt.Sub(now), 0)
	pace.NextAt = now.Add(wait + turnLength)
	return pace, wait, wait <= longestQueue
}
