package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// maxPerAttempt is the most that EC2 launches all or nothing.
const maxPerAttempt = 1000

// batch is what the nodes of one launch call have in common.
type batch struct {
	poolKey
	// gang is the multi-node job whose nodes come all or nothing.
	gang lifecycle.JobID
}

func batchOf(n record.Node) batch {
	b := batch{poolKey: poolKey{n.Slurm.Partition, n.Slurm.Pool, n.Slurm.Shape}}
	if n.Slurm.Job.Nodes > 1 {
		b.gang = n.Slurm.Job.ID
	}
	return b
}

func wantsInstance(n record.Node) bool {
	return n.Awake() && n.Slurm.Power == events.PoweringUp &&
		n.Wake.Failure.Reason == "" && n.Wake.InstanceID == "" && n.Slurm.Instance == ""
}

// awaitsLaunch says that a node wants an instance, and that none is on its way.
func awaitsLaunch(n record.Node) bool { return wantsInstance(n) && !n.Wake.Pending() }

// claimAttempts points each node that needs an instance at an attempt. The
// claim is stored before the attempt is, so of two runs that race for a node
// only one launches for it.
func (r round) claimAttempts(steps []NodeStep) (begun []lifecycle.AttemptID) {
	open := map[batch]lifecycle.AttemptID{}
	size := map[lifecycle.AttemptID]int{}
	// A node whose claim lost to an unrelated write rejoins its batch.
	for _, step := range steps {
		if id := step.Node.Wake.OpenAttempt; slices.Contains(r.seen.Claims, id) && r.state.Attempts[id].Version == 0 {
			open[batchOf(step.Node)] = id
			size[id]++
		}
	}
	for i := range steps {
		n := &steps[i].Node
		if !awaitsLaunch(*n) || r.now.Before(n.Wake.RetryAt) || !r.admitted(*n) {
			continue
		}
		id, ok := open[batchOf(*n)]
		if !ok || size[id] == maxPerAttempt {
			id = r.attemptID(string(n.Name), string(n.Wake.Wake), n.Wake.Claims)
			open[batchOf(*n)] = id
			begun = append(begun, id)
		}
		size[id]++
		n.Wake.OpenAttempt, n.Wake.ClaimedAt = id, r.now
		n.Wake.Claims++
	}
	return begun
}

// attemptID takes in the time, because a serial starts again when records are
// lost, and EC2 would answer an old token with another node's instance.
func (r round) attemptID(owner, occasion string, serial int) lifecycle.AttemptID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%d/%d", r.site.Cluster, owner, occasion, serial, r.now.UnixMilli()))
	return lifecycle.AttemptID(hex.EncodeToString(sum[:16]))
}

// openAttempts stores and launches the attempts that nodes have claimed.
func (r round) openAttempts(settled []record.Node, changing []NodeStep) []AttemptStep {
	members := map[lifecycle.AttemptID][]record.Node{}
	for _, n := range settled {
		for w := range wakesOf(&n) {
			id := w.OpenAttempt
			ours := slices.Contains(r.seen.Claims, id) || r.now.Sub(w.ClaimedAt) >= claimLease
			if id == "" || r.state.Attempts[id].Version > 0 || !ours {
				continue
			}
			// A wake that no longer wants an instance still needs the attempt
			// stored: only that rules out another run launching for it. Nor is another
			// run's claim launched. It may be from a backup, and its token would then
			// bring back instances that other nodes have.
			nodes := members[id]
			if w.Wake == n.Wake.Wake && wantsInstance(n) && slices.Contains(r.seen.Claims, id) {
				nodes = append(nodes, n)
			}
			members[id] = nodes
		}
	}
	for _, step := range changing {
		delete(members, step.Node.Wake.OpenAttempt)
	}

	var steps []AttemptStep
	for _, id := range slices.Sorted(maps.Keys(members)) {
		steps = append(steps, r.openAttempt(id, members[id]))
	}
	return steps
}

// openAttempt launches for nodes of one batch. One with no pool has failed, so it is no member.
func (r round) openAttempt(id lifecycle.AttemptID, nodes []record.Node) AttemptStep {
	if len(nodes) == 0 {
		return r.voidAttempt(id)
	}
	s := r.searchFor(nodes[0])
	w, _, ok := r.nextWay(s)
	if !ok {
		return r.voidAttempt(id)
	}
	attempt := r.newAttempt(id, s, w, len(nodes))
	attempt.Request.AllOrNothing = batchOf(nodes[0]).gang != ""
	for _, n := range nodes {
		attempt.Nodes = append(attempt.Nodes, n.Name)
	}
	return r.call(attempt)
}

func (r round) newAttempt(id lifecycle.AttemptID, s search, w way, count int) record.Attempt {
	return record.Attempt{
		ID: id, RequestedAt: r.now, Request: r.request(s.partition, s.pool, w, count),
		Fingerprint: r.fingerprint(s.pool), Label: s.pool.Launch.Label,
	}
}

// voidAttempt uses up an id without a launch.
func (r round) voidAttempt(id lifecycle.AttemptID) AttemptStep {
	return AttemptStep{Attempt: r.finished(record.Attempt{ID: id, RequestedAt: r.now}, record.LaunchResult{})}
}

// followAttempts stores the replies to this run's calls, and replays the
// attempts whose outcome nobody has learnt.
func (r round) followAttempts() []AttemptStep {
	var steps []AttemptStep
	for _, id := range slices.Sorted(maps.Keys(r.state.Attempts)) {
		attempt := r.state.Attempts[id]
		if attempt.Version == 0 || attempt.Result != nil {
			continue
		}
		reply, called := r.seen.Launches[id]
		switch cause := oneLine(reply.Error); {
		case reply.Result != nil:
			steps = append(steps, AttemptStep{Attempt: r.finished(attempt, *reply.Result)})
		case called && attempt.LastError != cause:
			attempt.LastError, attempt.ReplayAt = cause, r.now.Add(backoff(attempt.Calls-1))
			steps = append(steps, AttemptStep{Attempt: attempt})
		case !called && !r.now.Before(attempt.ReplayAt):
			steps = append(steps, r.call(attempt))
		}
	}
	return steps
}

func (r round) call(attempt record.Attempt) AttemptStep {
	attempt.Calls++
	attempt.ReplayAt = r.now.Add(callLease)
	return AttemptStep{Attempt: attempt, Launch: true}
}

func (r round) finished(attempt record.Attempt, result record.LaunchResult) record.Attempt {
	attempt.Result, attempt.LastError = &result, ""
	attempt.ExpiresAt = r.now.Add(keepFinished)
	return attempt
}
