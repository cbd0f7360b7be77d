package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/blocks"
	"github.com/nodewake/nodewake/internal/head/makeroom"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// GuardSlurm is what the guards of Capacity Blocks ask of the controller.
type GuardSlurm interface {
	CreateGuard(context.Context, slurm.Guard) error
	DeleteReservation(ctx context.Context, name string) error
}

const unguardedReason = "Slurm refuses the reservation that keeps jobs within its Capacity Block"

// guarding is what the agent knows of the Capacity Blocks' guards and notes. None of it is stored.
type guarding struct {
	pools []blocks.Pool
	// names are those of the guards that Slurm had at checkedAt, which is zero until it has had all and no others.
	names     []string
	checkedAt time.Time
	// surplus names the guards that others have replaced, until the turn's end.
	surplus []string
	// unguarded has the nodes whose guard couldn't be made. They are kept closed.
	unguarded map[lifecycle.NodeName]bool
	// mayHaveNotes says that a job may still carry a note. readJobsAt is when the jobs are next listed.
	mayHaveNotes bool
	readJobsAt   time.Time
	// The jobs were last listed at listedAt, for the pools in explained.
	listedAt  time.Time
	explained []blocks.Pool
	motion    motion
}

// guardBlocks comes before a turn opens any node.
func (a *agent) guardBlocks(ctx context.Context, shown shownNodes) error {
	g := &a.guarding
	g.pools = blocks.Pools(a.partitions, a.Gates)
	if len(g.pools)+len(g.names) == 0 && !g.checkedAt.IsZero() {
		return nil
	}
	wanted := blocks.Guards(g.pools, slices.Collect(maps.Keys(shown)), a.host.Now())
	mayBeGone := a.reservationsChangedSince(g.checkedAt) || a.since(g.checkedAt) >= relistEvery
	checkDue := a.justRestarted || (mayBeGone && a.reached(g.checkedAt.Add(checkGuardsEvery)))
	if !checkDue && slices.Equal(guardNames(wanted), g.names) {
		return nil
	}
	return a.setGuards(ctx, wanted)
}

// guardBeforeReopening guards the nodes that a restart has added, before a waiting job can take them.
func (a *agent) guardBeforeReopening(ctx context.Context) error {
	pools := blocks.Pools(a.partitions, a.Gates)
	if len(pools) == 0 {
		return nil
	}
	nodes, err := a.Slurm.Nodes(ctx)
	if err != nil {
		return err
	}
	names := make([]lifecycle.NodeName, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return a.setGuards(ctx, blocks.Guards(pools, names, a.host.Now()))
}

// setGuards gives up an old guard only once all new ones stand.
func (a *agent) setGuards(ctx context.Context, wanted []slurm.Guard) error {
	g := &a.guarding
	g.checkedAt, g.surplus = time.Time{}, nil
	shown, err := a.Slurm.Reservations(ctx)
	if err != nil {
		return err
	}
	missing, surplus := blocks.Compare(wanted, shown)
	g.unguarded = map[lifecycle.NodeName]bool{}
	for _, guard := range missing {
		refusal := a.Slurm.CreateGuard(ctx, guard)
		if refusal == nil {
			a.Log.Info("reservation made", "reservation", guard.Name, "starts_in", guard.StartsIn, "reason", "no job may run past its Capacity Block")
			continue
		}
		err = errors.Join(err, refusal)
		for _, node := range guard.Nodes {
			g.unguarded[node] = true
		}
	}
	if err == nil {
		g.names, g.surplus, g.checkedAt = guardNames(wanted), surplus, a.host.Now()
	}
	return err
}

// dropGuards comes after a turn has closed its nodes. Until then, an old guard
// is all that keeps a long job off the nodes of a block that their pool has left.
func (a *agent) dropGuards(ctx context.Context) (err error) {
	g := &a.guarding
	for _, name := range g.surplus {
		err = errors.Join(err, a.Slurm.DeleteReservation(ctx, name))
	}
	g.surplus = nil
	if err != nil {
		g.checkedAt = time.Time{}
	}
	return err
}

func guardNames(guards []slurm.Guard) (names []string) {
	for _, g := range guards {
		names = append(names, g.Name)
	}
	return names
}

// explainBlocks tells the jobs that no Capacity Block can take why, and takes that back.
func (a *agent) explainBlocks(ctx context.Context) error {
	g, began := &a.guarding, a.host.Now()
	unneeded := len(g.pools) == 0 && !g.mayHaveNotes
	unchanged := slices.Equal(g.pools, g.explained) && !a.listingIsStale(g.listedAt, g.motion)
	if unneeded || unchanged || !a.reached(g.readJobsAt) {
		return nil
	}
	g.listedAt, g.explained, g.motion = began, g.pools, moving
	var partitions []string
	for _, p := range g.pools {
		partitions = append(partitions, p.Partition)
	}
	jobs, err := a.Slurm.RankedJobs(ctx, partitions)
	g.readJobsAt = a.host.Now().Add(min(max(readRankingEvery, rankingRest*a.since(began)), longestRankingRest))
	if err != nil {
		return err
	}
	note := func(job *slurm.RankedJob) string { return blocks.Note(g.pools, job, began) }
	updates := makeroom.Explanation{IsOurs: blocks.IsNote, Reason: note}.Updates(jobs, began)
	a.updateJobs(ctx, updates)
	g.mayHaveNotes = len(g.pools)+len(updates) > 0
	if len(updates) == 0 {
		g.motion = motionOf(jobs, began)
	}
	if g.motion == moving {
		a.lookAgainAfter(g.readJobsAt)
	}
	return nil
}
