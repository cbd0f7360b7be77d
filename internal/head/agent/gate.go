package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// repose is what should become of a node while it has no wake.
type repose struct {
	// closed is the reason to keep it out of service, if there is one.
	closed string
	// open says that it is known to have none. Before the first gate, neither is set.
	open   bool
	static bool
	// restarted says that slurmctld may just have restarted. It then overlooks a
	// sleeping node that an admin's RESUME has marked as not responding.
	restarted bool
}

type poolID struct{ partition, pool string }

// reposes applies the gates and the config's retirements to every node.
func (a *agent) reposes(nodes map[lifecycle.NodeName]slurm.Node) map[lifecycle.NodeName]repose {
	all := make(map[lifecycle.NodeName]repose, len(nodes))
	pools := map[poolID][]lifecycle.NodeName{}
	for name := range nodes {
		id := poolID{a.Nodes[name].Partition, a.Nodes[name].Pool}
		gate, known := a.Gates[id.partition]
		retiring := a.config.Retiring(name)
		all[name] = repose{closed: retiring, open: known && retiring == "", static: name.Index() <= gate.Static[id.pool], restarted: a.justRestarted}
		if len(gate.Limits) > 0 {
			pools[id] = append(pools[id], name)
		}
	}
	for id, names := range pools {
		if limit, limited := a.Gates[id.partition].Limit(id.pool); limited {
			for _, name := range a.pastLimit(names, limit, nodes, all) {
				all[name] = repose{closed: limit.Reason}
			}
		}
	}
	return all
}

// pastLimit picks the sleeping nodes of a pool to close. Static nodes stay open
// first, and then those that are open already: a job may be on its way to one.
func (a *agent) pastLimit(names []lifecycle.NodeName, limit events.Limit, nodes map[lifecycle.NodeName]slurm.Node, all map[lifecycle.NodeName]repose) []lifecycle.NodeName {
	var sleeping []lifecycle.NodeName
	room := limit.Awake
	for _, name := range names {
		t, d := a.Nodes[name], a.desires[name]
		finishing := d.Wake == t.Wake && d.State == events.Off && d.InstanceGone
		switch {
		case limit.UntilUp && t.Power == events.PoweredUp:
		case t.Wake != "" && !finishing || nodes[name].Busy() || nodes[name].Has(slurm.PowerUp):
			room--
		case all[name].closed == "" && t.Hold.By != events.HeldByAdmin:
			sleeping = append(sleeping, name)
		}
	}
	rank := func(name lifecycle.NodeName) int {
		switch {
		case all[name].static:
			return 0
		case !nodes[name].Has(slurm.Drain, slurm.PoweringDown):
			return 1
		}
		return 2
	}
	slices.SortFunc(sleeping, func(x, y lifecycle.NodeName) int { return cmp.Or(rank(x)-rank(y), x.Index()-y.Index()) })
	return sleeping[min(max(room, 0), len(sleeping)):]
}

// steerSleeping closes, opens or wakes a node that has no wake. It leaves alone
// one that a job has just been given, which a drain would evict.
func steerSleeping(t tracked, n slurm.Node, rest repose) slurm.Update {
	hold := holdOn(n, t)
	ours := hold.By == events.HeldByNodewake
	switch {
	case hold.By != "" && !ours, n.Has(slurm.PowerUp, slurm.PowerDown), !t.Power.Released():
	case !ours && t.Power == events.PoweringDown && (rest.open || n.Busy()):
		return slurm.Update{State: slurm.SetResume}
	case n.Busy():
	case rest.closed != "" && (!ours || hold.Reason != rest.closed):
		return slurm.Update{State: slurm.SetDrain, Reason: ourMark + rest.closed}
	case rest.open && ours, rest.restarted && !ours && n.Has(slurm.NotResponding):
		return slurm.Update{State: slurm.SetIdle}
	case rest.open && rest.static:
		return slurm.Update{State: slurm.SetPowerUp}
	}
	return slurm.Update{}
}

// noteFollowed records that Slurm agrees with the gates. A command may be
// waiting to hear of a pause or a resize; a budget's changes can wait.
func (a *agent) noteFollowed() {
	closesAll := func(g events.Gate) bool { return len(g.Limits) > 0 && len(g.Limits[0].Pools) == 0 }
	for name, gate := range a.Gates {
		if old, had := a.followed[name]; !had || closesAll(old) != closesAll(gate) || !maps.Equal(old.Static, gate.Static) {
			a.snapshotAt = time.Time{}
		}
	}
	a.followed = maps.Clone(a.Gates)
}
