package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// jobsPerTurn bounds the jobs that get commands of their own in one turn, so that nodes aren't kept waiting.
const jobsPerTurn = 25

// PlacingSlurm is what the rules of package placement ask of slurmctld.
type PlacingSlurm interface {
	Requests(context.Context, []slurm.JobKey) ([]slurm.Request, error)
	BlockedRequests(context.Context) ([]slurm.Request, error)
	HasAlternatives(context.Context, slurm.Request) (bool, error)
	Reenter(context.Context, lifecycle.JobID, slurm.Reentry) error
	Exclude(context.Context, lifecycle.JobID, []lifecycle.NodeName) error
}

// placing is the agent's state for package placement.
type placing struct {
	placer        *placement.Placer
	blocked       []slurm.Request
	blockedReadAt time.Time
	// emptiedAt is when each node was drained of the jobs that waited for it.
	emptiedAt map[lifecycle.NodeName]time.Time
	// killsEndAt is when Slurm stops sending a requeued job's kill to its booting nodes.
	killsEndAt map[slurm.JobKey]time.Time
	// toMove waits until the nodes have been reported.
	toMove []slurm.Job
	// readFavouredAt is when the jobs that were moved are next read.
	readFavouredAt time.Time
	// favouredRun has the jobs that all ran, and needed no update, at favouredListedAt.
	favouredRun      []slurm.JobKey
	favouredListedAt time.Time
}

func newPlacing() placing {
	return placing{placer: placement.New(), emptiedAt: map[lifecycle.NodeName]time.Time{}, killsEndAt: map[slurm.JobKey]time.Time{}}
}

// place decides about the jobs whose nodes lack an instance, and puts the result in those nodes.
// If Slurm doesn't answer, the nodes stay as they were, and a new wake is launched.
func (a *agent) place(ctx context.Context, jobs []slurm.Job, shown shownNodes, next nodeMap) error {
	var plan placement.Plan
	a.placer.Forget(a.host.Now())
	if a.placementMatters(next) {
		view := placement.View{Nodes: a.placementNodes(shown, next), Jobs: jobs, IgnoresWeights: a.rules.IgnoresWeights}
		lacksInstance := func(job slurm.Job) bool { return job.State == slurm.JobConfiguring && next.anyLacksInstance(job) }
		if err := errors.Join(a.readRequests(ctx, jobs, lacksInstance), a.readBlocked(ctx, next)); err != nil {
			return err
		}
		view.Now, view.Blocked = a.host.Now(), a.blocked
		plan = a.placer.Place(view)
	}
	for name, n := range next {
		if n.WatchesQueue() {
			plan.Apply(&n)
			next[name] = n
		}
	}
	a.toMove = plan.Moves[:min(len(plan.Moves), jobsPerTurn)]
	a.askAndNotify(ctx, plan)
	if len(plan.Unasked)+len(plan.Moves) > 0 {
		a.lookAgainSoon()
	}
	return nil
}

func (a *agent) placementMatters(next nodeMap) bool {
	pools := map[*slurmconf.Node]*placement.Pool{}
	for _, n := range next {
		if n.LacksInstance() {
			if node, ours := a.placementNode(&n, pools); ours && a.placer.Matters(node, a.host.Now()) {
				return true
			}
		}
	}
	return false
}

func (a *agent) placementNodes(shown shownNodes, next nodeMap) (nodes []placement.Node) {
	pools := map[*slurmconf.Node]*placement.Pool{}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		n := next[name]
		if node, ours := a.placementNode(&n, pools); ours {
			node.Shown = shown[name]
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (a *agent) placementNode(n *noderules.Node, pools map[*slurmconf.Node]*placement.Pool) (_ placement.Node, ours bool) {
	line := a.config.Line(n.Node)
	if line == nil {
		return placement.Node{}, false
	}
	if pools[line] == nil {
		pools[line] = placement.NewPool(line, cmp.Or(a.partitions[line.Origin.Partition], &record.Partition{}))
		pools[line].Block = a.Gates[line.Origin.Partition].Blocks[line.Origin.Pool]
	}
	// Beside an older wake, that wake's instance could register at any moment.
	static := n.Gating(a.Gates[n.Partition], "").Static
	justWoken := a.Nodes[n.Node].Wake == "" && !static
	return placement.Node{Node: n, Pool: pools[line], JustWoken: justWoken, Static: static}, true
}

func (m nodeMap) anyLacksInstance(job slurm.Job) bool {
	for _, name := range job.Nodes {
		if n := m[name]; n.LacksInstance() {
			return true
		}
	}
	return false
}

// readRequests reads each wanted job once for each time that it gets nodes.
func (a *agent) readRequests(ctx context.Context, jobs []slurm.Job, wanted func(slurm.Job) bool) error {
	unknown := map[slurm.JobKey]slurm.Job{}
	for _, job := range jobs {
		if wanted(job) && !a.placer.Knows(job) {
			unknown[job.Key] = job
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	requests, err := a.Slurm.Requests(ctx, slices.Sorted(maps.Keys(unknown)))
	for _, r := range requests {
		if job, asked := unknown[r.Key]; asked {
			a.placer.Remember(job, r, a.host.Now())
		}
	}
	return err
}

// readBlocked lists the pending jobs, which is expensive, while a node is stalled.
func (a *agent) readBlocked(ctx context.Context, next nodeMap) (err error) {
	stalled := false
	for _, n := range next {
		stalled = stalled || n.Stalled()
	}
	if !stalled {
		a.blocked = nil
	} else if a.since(a.blockedReadAt) >= readBlockedEvery {
		a.blocked, err = a.Slurm.BlockedRequests(ctx)
		a.blockedReadAt = a.host.Now()
	}
	return err
}

func (a *agent) askAndNotify(ctx context.Context, plan placement.Plan) {
	if err := a.notify(ctx, plan.Notices); err != nil {
		a.Log.Warn("a job's owner wasn't told why it waits", "error", err)
	}
	for _, request := range plan.Unasked[:min(len(plan.Unasked), jobsPerTurn)] {
		has, err := a.Slurm.HasAlternatives(ctx, request)
		if err != nil {
			a.Log.Warn("Slurm didn't say whether the job could run elsewhere", "job", request.Key, "error", err)
		}
		a.placer.NoteAlternatives(request.Key, has || err != nil)
	}
}

// notify reads the comments anew, because a site's prolog may have written one since the job got its nodes.
func (a *agent) notify(ctx context.Context, notices []placement.Notice) (err error) {
	comments := map[slurm.JobKey]string{}
	for _, notice := range notices {
		if notice.Job.Batch {
			comments[notice.Job.Key] = notice.Text
		} else {
			err = errors.Join(err, a.Slurm.TellTerminal(ctx, notice.Job.Key, notice.Text))
		}
	}
	if len(comments) == 0 {
		return err
	}
	jobs, readErr := a.Slurm.Requests(ctx, slices.Sorted(maps.Keys(comments)))
	for _, job := range jobs {
		field, _ := job.Comments.FieldFor(placement.IsNotice)
		if text := comments[job.Key]; text != "" && field != "" {
			err = errors.Join(err, a.Slurm.SetComment(ctx, []lifecycle.JobID{job.ID}, slurm.Comment{Field: field, Text: text}))
		}
	}
	return errors.Join(err, readErr)
}

// moveJobs requeues the jobs that have a better place.
func (a *agent) moveJobs(ctx context.Context) error {
	jobs := a.toMove
	a.toMove = nil
	for _, job := range jobs {
		if err := a.moveJob(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// moveJob can't end a job that has launched. One of its nodes lacks an instance, and only a later
// step of this loop names one. But someone else may have requeued it, so it is read once more.
func (a *agent) moveJob(ctx context.Context, job slurm.Job) error {
	keys := []slurm.JobKey{job.Key}
	current, err := a.Slurm.Jobs(ctx, keys)
	stillWaits := slices.ContainsFunc(current, func(j slurm.Job) bool {
		return j.Key == job.Key && j.State == slurm.JobConfiguring && j.Restarts == job.Restarts
	})
	if err != nil || !stillWaits {
		return err
	}
	a.Log.Info("requeueing", "job", job.ID, "reason", "its node has no instance, and it has a better place to wait or run")
	a.outwaitKill(job)
	if err := a.Slurm.Requeue(ctx, job.ID); err != nil {
		return err
	}
	a.Evicted[job.Key] = job.Restarts
	// Slurm 22.05 sets no requeue delay here. Only its prolog keeps the job from going back where it was.
	current, err = a.Slurm.Jobs(ctx, keys)
	if err != nil {
		return err
	}
	return a.returnEvicted(ctx, keys, current)
}

// giveFavours stores the jobs' own settings before it changes them, so that the next agent can put them back.
func (a *agent) giveFavours(ctx context.Context, reentries map[lifecycle.JobID]slurm.Reentry) error {
	err := a.saveIfPossible()
	for _, id := range slices.Sorted(maps.Keys(reentries)) {
		err = errors.Join(err, a.Slurm.Reenter(ctx, id, reentries[id]))
	}
	return err
}

// takeBackFavours undoes what a move did to a job's Nice and Prefer, before a later requeue can use it.
func (a *agent) takeBackFavours(ctx context.Context) error {
	keys := a.placer.Favoured()
	unchanged := slices.Equal(keys, a.favouredRun) && !a.listingIsStale(a.favouredListedAt, still)
	if len(keys) == 0 || unchanged || !a.reached(a.readFavouredAt) {
		return nil
	}
	began := a.host.Now()
	a.favouredRun, a.favouredListedAt = nil, began
	requests, err := a.Slurm.Requests(ctx, keys)
	a.readFavouredAt = a.host.Now().Add(min(max(readFavouredEvery, favouredRest*a.since(began)), longestFavouredRest))
	if err != nil {
		return err
	}
	updates, done := a.placer.TakeBack(requests, a.host.Now()), 0
	if len(updates) > 0 || slices.ContainsFunc(requests, func(r slurm.Request) bool { return r.State != slurm.JobRunning }) {
		a.lookAgainAfter(a.readFavouredAt)
	} else {
		a.favouredRun = a.placer.Favoured()
	}
	for _, job := range requests {
		update, due := updates[job.Key]
		if !due || done == jobsPerTurn {
			continue
		}
		done++
		if err := a.Slurm.Reenter(ctx, job.ID, update); err != nil { // The job may just have ended.
			a.Log.Warn("Slurm refused to give a moved job its own Nice and Prefer back", "job", job.ID, "error", err)
		}
	}
	return nil
}
