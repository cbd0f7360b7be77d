package noderules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Gating is what should become of a node while it has no wake. Before its
// partition's first gate, a node is neither closed nor open.
type Gating struct {
	// ClosedFor is the reason to keep the node out of service, if there is one.
	ClosedFor string
	Open      bool
	// Static has the node woken without a job.
	Static bool
	// Room is the node's part in making room in the budget. It is the only field that applies to a node which is up.
	Room Room
}

// Gating applies all of a gate but its limits. The gate is the zero one until the
// first has come. retiring is why a change of config needs the node closed, if it does.
func (n *Node) Gating(gate events.Gate, retiring string) Gating {
	static := gate.Static[n.Pool]
	return Gating{ClosedFor: retiring, Open: !gate.At.IsZero() && retiring == "", Static: static > 0 && n.Node.Index() <= static}
}

// PastLimit picks the sleeping nodes that a limit closes, among the size members of one
// pool. Their Gating is to be replaced with one that has only the limit's reason.
func PastLimit(limit events.Limit, size int, member func(i int) (Node, Input)) []lifecycle.NodeName {
	var ranks [3][]lifecycle.NodeName
	room := limit.Awake
	for i := range size {
		n, in := member(i)
		switch {
		case limit.UntilUp && n.Power == events.PoweredUp:
		case n.CountsAsAwake(&in):
			room--
		case in.Gating.ClosedFor == "" && n.Hold.By != events.HeldByAdmin:
			rank := rankToStayOpen(&in)
			ranks[rank] = append(ranks[rank], n.Node)
		}
	}
	for _, names := range ranks {
		slices.SortFunc(names, func(a, b lifecycle.NodeName) int { return cmp.Compare(a.Index(), b.Index()) })
	}
	sleeping := slices.Concat(ranks[:]...)
	return sleeping[min(max(room, 0), len(sleeping)):]
}

// CountsAsAwake says whether the node counts towards a limit.
func (n *Node) CountsAsAwake(in *Input) bool {
	finishing := in.Desire.Wake == n.Wake && in.Desire.State == events.Off && in.Desire.InstanceGone
	inWake := n.Wake != "" && !finishing
	return inWake || in.Shown.Busy() || in.Shown.Has(slurm.PowerUp)
}

// rankToStayOpen puts first the static nodes and those that room was made for. Next
// come those that are open already, because a job may be on its way to one.
func rankToStayOpen(in *Input) int {
	switch {
	case in.Gating.Static, in.Gating.Room.Part == Opens:
		return 0
	case !in.Shown.Has(slurm.Drain, slurm.PoweringDown):
		return 1
	}
	return 2
}

// stepSleeping is for a node that has no wake. It leaves alone any hold but ours,
// and a node that has just been given a job, which a drain would evict.
func (n *Node) stepSleeping(in *Input) Action {
	hold := n.holdShown(in.Shown)
	othersHold := hold.By != "" && hold.By != events.HeldByNodewake
	needlessFence := n.Phase() == LeftFenced && hold.By == "" && (in.Gating.Open || in.Shown.Busy())
	switch {
	case othersHold, in.Shown.Has(slurm.PowerUp, slurm.PowerDown):
		return Action{}
	case needlessFence:
		return open(slurm.SetResume, in.Shown)
	case in.Shown.Busy():
		return Action{}
	}
	return n.followGating(in, hold)
}

// followGating closes, opens or wakes a sleeping node whose hold, if any, is ours.
func (n *Node) followGating(in *Input, hold events.Hold) Action {
	gating, closed, called := in.Gating, hold.By != "", n.called != nil
	// After a restart, slurmctld gives no job to a node that an admin's RESUME has marked as not responding.
	overlooked := in.Restarted && !closed && in.Shown.Has(slurm.NotResponding)
	// An admin who opens a node that we closed leaves our reason on it.
	staleReason := strings.HasPrefix(in.Shown.Reason, ourMark)
	switch {
	case gating.ClosedFor != "" && hold.Reason != gating.ClosedFor: // This also keeps the shown reason current.
		return set(slurm.SetDrain, ourMark+gating.ClosedFor)
	case gating.Open && (closed || staleReason), overlooked:
		return liftOurHold(in.Shown)
	case gating.Open && (gating.Static || called):
		return set(slurm.SetPowerUp, "")
	}
	return Action{}
}
