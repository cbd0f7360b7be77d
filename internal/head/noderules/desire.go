package noderules

import "github.com/nodewake/nodewake/events"

// Receive says whether a desire replaces the old one: it must be for the node's wake, and no older. It
// also says whether to report the node again, since a repeated or mistaken desire means a lost report.
func (n *Node) Receive(old, next events.Desire) (take, report bool) {
	repeated := old.Wake == next.Wake && old.State == next.State && old.InstanceGone == next.InstanceGone
	take = next.Wake == n.Wake && (old.Wake != n.Wake || !next.At.Before(old.At))
	return take, repeated || next.Wake != n.Wake
}
