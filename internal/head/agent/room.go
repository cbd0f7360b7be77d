package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/makeroom"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// BudgetSlurm is what making room in a budget asks of the controller.
type BudgetSlurm interface {
	RankedJobs(ctx context.Context, partitions []string) ([]slurm.RankedJob, error)
	SetComment(context.Context, []lifecycle.JobID, slurm.Comment) error
	Postpone(context.Context, []lifecycle.JobID, time.Duration) error
	TellTerminal(context.Context, slurm.JobKey, string) error
}

// maxJobsChecked is how many of a partition's jobs one turn looks up.
const maxJobsChecked = 3

// budgets is what the agent knows of the jobs that wait under a budget. None of it is stored.
type budgets struct {
	// queues has the partitions whose budget binds.
	queues    map[string]*makeroom.Queue
	decisions map[string]makeroom.Decision
	// members has the nodes of those partitions, and lines their sizes.
	members map[string][]lifecycle.NodeName
	lines   map[lifecycle.NodeName]*slurmconf.Node
	// noComments says that no job can still carry our comment. A new agent doesn't know that.
	noComments bool
	// readAt is when the jobs were last listed, which took readTook. checkedAt is when a first in line was last looked up.
	readAt, checkedAt time.Time
	readTook          time.Duration
	// motion is that of the jobs that were listed, and listed names their partitions.
	motion motion
	listed []string
}

// decideRoom works out, for each partition whose budget binds, which nodes make room for its first waiting job.
func (a *agent) decideRoom(ctx context.Context, shown shownNodes) error {
	b, before := &a.budgets, a.budgets.decisions
	a.findBudgets(shown)
	b.decisions = map[string]makeroom.Decision{}
	checkDue := a.since(b.checkedAt) >= checkFirstEvery
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(b.queues)) {
		errs = append(errs, a.decideFor(ctx, name, shown, before[name], checkDue))
	}
	return errors.Join(errs...)
}

func (a *agent) findBudgets(shown shownNodes) {
	b := &a.budgets
	if b.queues == nil {
		b.queues = map[string]*makeroom.Queue{}
	}
	maps.DeleteFunc(b.queues, func(name string, _ *makeroom.Queue) bool { return !a.Gates[name].Budget.Binds() })
	for name, gate := range a.Gates {
		if gate.Budget.Binds() && b.queues[name] == nil {
			b.queues[name] = new(makeroom.Queue)
		}
	}
	if len(b.queues) == 0 {
		return
	}
	b.members = map[string][]lifecycle.NodeName{}
	for name := range shown {
		if partition := a.Nodes[name].Partition; b.queues[partition] != nil {
			b.members[partition] = append(b.members[partition], name)
		}
	}
	maps.DeleteFunc(b.queues, func(name string, _ *makeroom.Queue) bool { return b.members[name] == nil })
}

func (a *agent) spending(partition string, shown shownNodes) *makeroom.Spending {
	names := a.budgets.members[partition]
	member := func(i int) (noderules.Node, noderules.Input) { return a.stepInput(names[i], shown) }
	return makeroom.NewSpending(a.Gates[partition], a.budgets.lines, len(names), member)
}

// decideFor looks the first in line up before it acts for it, because the listing may be old.
func (a *agent) decideFor(ctx context.Context, partition string, shown shownNodes, before makeroom.Decision, checkDue bool) error {
	q := a.budgets.queues[partition]
	for range maxJobsChecked {
		d := q.Decide(a.spending(partition, shown), a.host.Now())
		changed := !d.Equal(before)
		if d.Pending != "" && d.Acts() && (changed || checkDue) {
			jobs, err := a.Slurm.Jobs(ctx, []slurm.JobKey{d.Pending})
			if err != nil {
				a.budgets.decisions[partition] = before // Reopening the nodes would let later jobs in.
				return err
			}
			a.budgets.checkedAt = a.host.Now()
			if !slices.ContainsFunc(jobs, func(j slurm.Job) bool { return j.Key == d.Pending && j.State == slurm.JobPending }) {
				q.Forget(d.Pending)
				continue
			}
		}
		if changed && before.For != "" && before.Pending == "" {
			a.remindedAt = time.Time{} // A wake that waited may have its room now, and no event tells the cloud to look.
		}
		a.budgets.decisions[partition] = d
		break
	}
	return nil
}

// followRanking lists the jobs for the next turns' decisions. It comes after
// the turn's commands, which must follow the reading of the nodes closely.
func (a *agent) followRanking(ctx context.Context, shown shownNodes) error {
	b := &a.budgets
	unneeded := len(b.queues) == 0 && b.noComments
	if unneeded || !a.rankingIsDue() {
		return nil
	}
	jobs, err := a.readRanking(ctx)
	if err != nil {
		return err
	}
	byPartition := map[string][]*slurm.RankedJob{}
	for i := range jobs {
		for _, name := range jobs[i].Partitions {
			byPartition[name] = append(byPartition[name], &jobs[i])
		}
	}
	never := makeroom.Never{}
	for name, q := range b.queues {
		never[name] = q.Read(byPartition[name], a.spending(name, shown), a.host.Now())
	}
	updates := never.Updates(jobs, a.host.Now())
	a.updateJobs(ctx, updates)
	b.noComments = len(b.queues)+len(updates) == 0
	if len(updates) == 0 {
		b.motion = motionOf(jobs, a.host.Now())
	}
	if b.motion == moving {
		a.lookAgainSoon()
	}
	return nil
}

// rankingIsDue paces the listing by what it costs, so that a long queue takes a small share of slurmctld's time.
func (a *agent) rankingIsDue() bool {
	b := &a.budgets
	samePartitions := slices.Equal(b.listed, slices.Sorted(maps.Keys(b.queues)))
	if samePartitions && !a.listingIsStale(b.readAt, b.motion) {
		return false
	}
	pause := readQuietRankingEvery
	for _, names := range b.members {
		if slices.ContainsFunc(names, func(name lifecycle.NodeName) bool { return a.Nodes[name].Wake != "" }) {
			pause = readRankingEvery
		}
	}
	return a.reached(b.readAt.Add(max(pause, min(rankingRest*b.readTook, longestRankingRest))))
}

func (a *agent) readRanking(ctx context.Context) ([]slurm.RankedJob, error) {
	b, began := &a.budgets, a.host.Now()
	b.listed, b.motion = slices.Sorted(maps.Keys(b.queues)), moving
	jobs, err := a.Slurm.RankedJobs(ctx, b.listed)
	b.readAt, b.readTook = a.host.Now(), a.since(began)
	if err != nil || !slices.ContainsFunc(jobs, func(j slurm.RankedJob) bool { return j.Pending }) {
		return jobs, err
	}
	text, err := a.host.ReadFile(a.IncludeFile)
	if err != nil {
		return nil, err
	}
	file, err := slurmconf.Read(text)
	b.lines = file.Nodes
	return jobs, err
}
