package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/waits"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// noting is what the agent knows for the partitions' notes. None of it is stored, since Slurm has the last notes.
type noting struct {
	// The notes were last compared with Slurm's at comparedAt, and the next time is after pause.
	comparedAt time.Time
	pause      time.Duration
	// outdated says that a node has changed since, or that the cloud has spoken.
	outdated bool
}

type poolID struct{ partition, pool string }

// draft is a partition's note as it should be, and where it goes.
type draft struct {
	waits.Note
	stalls map[stallID]stall
	// holders have a note. spare is the last node whose field is empty.
	holders []lifecycle.NodeName
	spare   lifecycle.NodeName
}

// stallID bounds a note's size. Each node's own reason can name its instance, and a command's argument holds only 128 kB.
type stallID struct {
	pool  string
	cause events.WaitCause
}

// stall has the obstacle that ends last among its nodes'.
type stall struct {
	waits.Obstacle
	nodes []lifecycle.NodeName
}

func (s stall) with(name lifecycle.NodeName, o waits.Obstacle) stall {
	o.Until = o.Until.UTC().Truncate(time.Second)
	if len(s.nodes) == 0 || waits.CompareObstacles(o, s.Obstacle) > 0 {
		s.Obstacle = o
	}
	s.nodes = append(s.nodes, name)
	return s
}

// keepNotes writes the notes that have changed. Its failure costs only an explanation, so it fails no turn.
func (a *agent) keepNotes(ctx context.Context, shown shownNodes) {
	n, began := &a.noting, a.host.Now()
	if a.since(n.comparedAt) < n.pause {
		if n.outdated {
			a.lookAgainAfter(began.Add(max(writeNotesEvery, n.pause-a.since(n.comparedAt))))
		}
		return
	}
	n.outdated = false
	drafts := a.draftNotes(shown)
	n.pause = max(compareNotesEvery, waitsRest*a.since(began))
	for _, name := range slices.Sorted(maps.Keys(drafts)) {
		wrote, err := a.writeNote(ctx, drafts[name], shown)
		if wrote {
			n.pause = max(n.pause, writeNotesEvery)
		}
		if err != nil {
			a.Log.Warn("`nodewake why` may be out of date", "partition", name, "error", err)
			n.pause = retryNotesAfter
		}
	}
	n.comparedAt = a.host.Now()
}

// obstacleOf is what keeps one node from serving jobs, apart from its pool's limit.
func (a *agent) obstacleOf(n *noderules.Node) waits.Obstacle {
	var d events.Desire
	if n.Wake != "" && a.desires[n.Node].Wake == n.Wake {
		d = a.desires[n.Node]
	}
	registeredAfterAll := d.WhileBooting && n.Phase() == noderules.Up && n.Hold.By == ""
	switch retiring := a.config.Retiring(n.Node); {
	case n.LacksInstance() && n.Withheld != "":
		return waits.Obstacle{Cause: events.WaitSlurm}
	case n.LacksInstance() && d.Cause == events.WaitBudget:
		return waits.Obstacle{Cause: d.Cause}
	case n.LacksInstance() && n.Shortage != "":
		return waits.Obstacle{Cause: cmp.Or(d.Cause, events.WaitNoCapacity), Until: d.Until, Reason: n.Shortage}
	case d.Cause != "" && d.State != events.Up && !registeredAfterAll:
		return waits.Obstacle{Cause: d.Cause, Until: d.Until, Reason: d.Reason}
	case retiring != "" && n.Power.Released():
		return waits.Obstacle{Cause: events.WaitPaused, Reason: retiring}
	case n.LacksInstance() && !n.ResumedAt.IsZero() && a.since(n.ResumedAt) > unlaunchedAfter:
		return waits.Obstacle{Cause: events.WaitBooting}
	}
	return waits.Obstacle{}
}

func (a *agent) draftNotes(shown shownNodes) map[string]*draft {
	drafts := map[string]*draft{}
	for name := range shown {
		n := a.Nodes[name]
		d := drafts[n.Partition]
		if d == nil {
			d = &draft{stalls: map[stallID]stall{}}
			d.Partition, d.MaxHourlyUSD, d.Pools = n.Partition, a.Gates[n.Partition].Budget.MaxHourlyUSD, map[string]waits.Pool{}
			drafts[n.Partition] = d
		}
		if _, noted := d.Pools[waits.NodeSet(name)]; !noted {
			d.Pools[waits.NodeSet(name)] = a.notePool(poolID{n.Partition, n.Pool})
		}
		if o := a.obstacleOf(&n); o.Cause != "" {
			id := stallID{n.Pool, o.Cause}
			d.stalls[id] = d.stalls[id].with(name, o)
		}
		if extra := shown[name].Extra; waits.IsNote(extra) {
			d.holders = append(d.holders, name)
		} else if extra == "" && cmp.Or(name.Index()-d.spare.Index(), cmp.Compare(name, d.spare)) > 0 {
			d.spare = name // It is the least likely to wake.
		}
	}
	for _, d := range drafts {
		d.finish(shown)
	}
	return drafts
}

func (a *agent) notePool(id poolID) (pool waits.Pool) {
	gate := a.Gates[id.partition]
	if gate.Budget.Binds() {
		pool.NodeUSD, pool.Static = gate.Budget.NodeUSD[id.pool], gate.Static[id.pool]
		pool.Limit.Cause = events.WaitBudget // Without a limit of the gate's, room may be kept for an earlier job.
	}
	if limit, limited := gate.Limit(id.pool); limited {
		pool.Limit = waits.Obstacle{Cause: limit.Cause, Until: limit.Until.UTC().Truncate(time.Second), Reason: limit.Reason}
	}
	if partition := a.partitions[id.partition]; partition != nil {
		settings, _ := partition.Pool(id.pool, "")
		pool.BootTimeoutSeconds = int(settings.BootTimeout.Seconds())
	}
	if block, inBlock := gate.Blocks[id.pool]; inBlock {
		pool.InBlock, pool.JobsEndBy = true, block.JobsEndBy
	}
	pool.StartSeconds = int(math.Ceil(a.standingBy.decider.UsualStartUp(noderules.PoolID{Partition: id.partition, Pool: id.pool}).Seconds()))
	return pool
}

// finish keeps the date of the note that Slurm has, and its start-up times unless they are well off. So an unchanged note is the same text.
func (d *draft) finish(shown shownNodes) {
	for _, s := range d.stalls {
		d.Stalls = append(d.Stalls, waits.Stall{Nodes: hostlist.Compress(s.nodes), Obstacle: s.Obstacle})
	}
	slices.SortFunc(d.Stalls, func(a, b waits.Stall) int { return cmp.Compare(a.Nodes, b.Nodes) })
	if len(d.holders) == 0 {
		return
	}
	slices.Sort(d.holders)
	old := waits.ReadNote(shown[d.holders[0]].Extra)
	d.At = old.At
	for name, pool := range d.Pools {
		was := old.Pools[name].StartSeconds
		if near := math.Abs(float64(pool.StartSeconds-was)) <= float64(was)/5; near || pool.StartSeconds == 0 {
			pool.StartSeconds = was
			d.Pools[name] = pool
		}
	}
}

// writeNote leaves alone a field that the site uses.
func (a *agent) writeNote(ctx context.Context, d *draft, shown shownNodes) (wrote bool, _ error) {
	holder := d.spare
	if len(d.holders) > 0 {
		holder = d.holders[0]
	}
	if len(d.holders) > 1 {
		return true, a.Slurm.UpdateNodes(ctx, d.holders[1:], slurm.Update{SetExtra: true})
	}
	if holder == "" || mayLoseAdminsReason(a.Nodes[holder], shown[holder]) {
		return false, nil
	}
	renew := a.since(d.At).Abs() >= waits.RenewNoteEvery
	unchanged, errOld := d.Extra()
	if unchanged == shown[holder].Extra && !renew {
		return false, nil
	}
	d.At = a.host.Now().UTC().Truncate(time.Second)
	extra, errNew := d.Extra()
	if err := errors.Join(errOld, errNew); err != nil {
		return false, err
	}
	return true, a.Slurm.UpdateNodes(ctx, []lifecycle.NodeName{holder}, slurm.Update{SetExtra: true, Extra: extra})
}

// mayLoseAdminsReason finds a node whose drain Slurm has erased, or may be about to. Its reason
// is then the only trace of the drain, and any update of a node that isn't drained clears that.
func mayLoseAdminsReason(n noderules.Node, shown slurm.Node) bool {
	erased := n.Hold.By == events.HeldByAdmin && !shown.Has(slurm.Drain, slurm.Down, slurm.Fail)
	// A job that only waits there may have been evicted since the reading.
	mayBeEmpty := !n.Busy || !n.UnusedAt.IsZero() || shown.Has(slurm.Completing)
	suspendIsDue := n.PowerDownSent && n.Power == events.PoweredUp && mayBeEmpty
	return erased || suspendIsDue
}
