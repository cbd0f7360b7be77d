package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// rounding keeps sums of binary fractions from refusing a node that fits exactly.
const rounding = 1e-9

func budgetReached(maxHourlyUSD float64) string {
	return "max_hourly_usd (" + strconv.FormatFloat(maxHourlyUSD, 'f', -1, 64) + ") allows no more nodes"
}

func (r *round) budget(partition string) float64 {
	return r.state.Partitions.Get(partition).Policy.MaxHourlyUSD
}

// admitted says that a node may launch. Under a budget the stored ledger must
// name this wake, so of two runs that race for the last room only one has it.
// A Capacity Block is paid for, and needs no share.
func (r *round) admitted(n *record.Node) bool {
	partition := n.Slurm.Partition
	if r.budget(partition) == 0 || r.pool(n).Prepaid() {
		return true
	}
	// This round may be giving the stored share away, if the wake was put off until now.
	return admits(r.state.Ledgers.Get(partition).Shares[n.Name], n) && admits(r.ledgers.Get(partition).Shares[n.Name], n)
}

// admits says that a share is for the node's current wake, and pays for what that wake may launch.
func admits(share record.Share, n *record.Node) bool {
	tooSmall := share.Capped && n.Wake.OverSpotCap
	return share.Wake == n.Wake.Wake && !tooSmall
}

// nodeOverBudget sends the jobs of a wake that Slurm began past the budget back to its queue.
func (r *round) nodeOverBudget(n *record.Node) (string, bool) {
	if !r.overBudget[n.Name] || !n.Slurm.Requeueable {
		return "", false
	}
	return budgetReached(r.budget(n.Slurm.Partition)), true
}

// multiNodeJobOverBudget finds a job that would come straight back: a gate can't
// keep out one that is spread over several pools, each of which has room.
func (r *round) multiNodeJobOverBudget(n *record.Node) (string, bool) {
	reason, found := r.nodeOverBudget(n)
	return reason, found && multiNodeJob(n) != ""
}

// followBudget notes when a wake begins and ends its wait for room in the budget, and when it gives its room up.
func (r *round) followBudget(n *record.Node) {
	w := &n.Wake
	if w.OverBudget && r.admitted(n) {
		w.OverBudget, w.AdmittedAt = false, r.now
	} else if (r.overBudget[n.Name] || r.awaitsLedgersTrust(n)) && !r.admitted(n) {
		w.OverBudget = true
	}
	released := n.Slurm.Leaving || n.Slurm.Power.Released()
	if released && n.Slurm.RoomFor != "" && w.Reason == "" {
		w.Reason = "making room in max_hourly_usd for job " + oneLine(string(n.Slurm.RoomFor))
	}
}

// awaitsLedgersTrust finds a wake whose record is older than its share, as after a loss of the tables. It can't be
// admitted until that share has settled, so its boot_timeout must stop. A run that is merely stale stores nothing.
func (r *round) awaitsLedgersTrust(n *record.Node) bool {
	return n.Phase().AwaitsLaunch() && r.state.Ledgers.Get(n.Slurm.Partition).Shares[n.Name].Version > n.Version
}

// account sets the shares of the nodes that this run has read, unless another
// run worked one out from a newer record.
func (r *round) account(l *record.Ledger, nodes []*record.Node) {
	if r.budget(l.Partition) == 0 {
		l.Shares, l.Counted = nil, false
		return
	}
	// Once a share is older than any run, no newer record of its node can be unknown to this run.
	settled := func(s record.Share) bool { return r.passed(time.Unix(s.At, 0).Add(LongestRun)) }
	shares := maps.Clone(l.Shares)
	if r.seen.Whole {
		maps.DeleteFunc(shares, func(name lifecycle.NodeName, share record.Share) bool {
			return r.state.Nodes.Get(name).Slurm.Partition != l.Partition && settled(share)
		})
	}
	for _, n := range nodes {
		old := shares[n.Name]
		if n.Version < old.Version && !settled(old) {
			continue
		}
		switch share := r.shareOf(n, l, admits(old, n), old.CapUSD); {
		case share.HourlyUSD < old.HourlyUSD && !r.returnsShare(n):
		case share.HourlyUSD == 0:
			delete(shares, n.Name)
		case share.HourlyUSD != old.HourlyUSD || share.Wake != old.Wake:
			put(&shares, n.Name, share)
		}
	}
	l.Shares, l.Counted = orNil(shares), l.Counted || r.seen.Whole
}

// returnsShare says that this run gives back what a node no longer needs of its share. An event about one
// instance doesn't, because a mass release has thousands of them, and all would write the one ledger.
// The agent's next report on the node does it, for many nodes at once.
func (r *round) returnsShare(n *record.Node) bool {
	return r.seen.Whole || !r.seen.OfInstances || n.Phase().AwaitsLaunch()
}

// shareOf counts every instance at the most that EC2 can bill for it. One that is yet to come counts
// at capUSD, if that is set, or else as the pool's most expensive type.
func (r *round) shareOf(n *record.Node, l *record.Ledger, admitted bool, capUSD float64) record.Share {
	share := record.Share{Pool: n.Slurm.Pool, Version: n.Version, At: r.now.Unix()}
	for w := range wakesOf(n) {
		mayLaunch := admitted && wantsInstance(n, w)
		if (!w.HasInstance() && !mayLaunch) || w.Market == lifecycle.CapacityBlock {
			continue
		}
		pool, isAdmitted := r.pool(n), admitted && w.Wake == n.Wake.Wake
		if isAdmitted {
			share.Wake, share.Capped, share.CapUSD = w.Wake, capUSD > 0, capUSD
		}
		onlySpot := pool.Purchase == policy.Spot // The policy may have changed since the wake was admitted.
		switch {
		case w.InstanceID != "":
			share.HourlyUSD += pool.instanceUSD(w)
		case w.WarmClaim != "" && onlySpot:
			share.HourlyUSD += anyMarketUSD(&pool.Pool)
		case isAdmitted && capUSD > 0 && onlySpot:
			share.HourlyUSD += capUSD
		default:
			share.HourlyUSD += uncappedUSD(&pool.Pool, l)
		}
	}
	return share
}

// newShare is what a wake gets if it is admitted now.
func (r *round) newShare(n *record.Node, l *record.Ledger, mayCap bool) record.Share {
	if pool := &r.pool(n).Pool; mayCap && isCapped(pool, l) && !n.Wake.OverSpotCap {
		return r.shareOf(n, l, true, nodeUSD(pool, l))
	}
	return r.shareOf(n, l, true, 0)
}

// admit gives a share to each waking node that there is room for, in the order
// of their wakes. A multi-node job's nodes get theirs together or not at all.
func (r *round) admit(l *record.Ledger, nodes []*record.Node) (refused []lifecycle.NodeName) {
	if !l.Counted {
		return nil
	}
	groups := r.waitingForShares(l, nodes)
	if len(groups) == 0 {
		return nil
	}
	room, shares := r.budget(l.Partition)-l.HourlyUSD(), maps.Clone(l.Shares)
	mayCap := r.needsCaps(l)
	for _, group := range groups {
		extra := 0.0
		for _, n := range group {
			extra += r.newShare(n, l, mayCap).HourlyUSD - shares[n.Name].HourlyUSD
		}
		fits := extra <= room+rounding
		for _, n := range group {
			if share := r.newShare(n, l, mayCap); fits && share.HourlyUSD > 0 {
				put(&shares, n.Name, share)
			} else {
				refused = append(refused, n.Name)
			}
		}
		if fits {
			room -= extra
		}
	}
	l.Shares = orNil(shares)
	return refused
}

func (r *round) waitingForShares(l *record.Ledger, all []*record.Node) (groups [][]*record.Node) {
	var nodes []*record.Node
	for _, n := range all {
		share := l.Shares[n.Name]
		lacksShare := share.Wake != n.Wake.Wake && share.Version <= n.Version
		if n.Phase().AwaitsLaunch() && lacksShare && !r.pool(n).Prepaid() && r.wholeFleet(n) {
			nodes = append(nodes, n)
		}
	}
	slices.SortStableFunc(nodes, byClaimToRoom)
	groupOf := map[lifecycle.JobID]int{}
	for _, n := range nodes {
		job := multiNodeJob(n)
		if i, begun := groupOf[job]; begun && job != "" {
			groups[i] = append(groups[i], n)
			continue
		}
		groupOf[job], groups = len(groups), append(groups, []*record.Node{n})
	}
	return groups
}

// byClaimToRoom puts the earlier wake first, and one that only stands by after all others.
func byClaimToRoom(a, b *record.Node) int {
	rank := func(n *record.Node) int {
		if n.Slurm.Standby.Purpose != "" {
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), a.Wake.ResumedAt.Compare(b.Wake.ResumedAt))
}

// affordable is how many more instances of a price fit into some room.
func affordable(room, price float64) int {
	if price <= 0 {
		return 0
	}
	return int(max(0, min((room+rounding)/price, math.MaxInt32)))
}

type budgetLimit struct {
	events.Limit
	full bool
}

// budgetLimits has, for the pools that a budget limits, how many nodes each
// could have awake if it took all the room that is left.
func budgetLimits(p *policy.Partition, l *record.Ledger) map[string]budgetLimit {
	if !l.Counted {
		return nil
	}
	counted := map[string]int{}
	for _, share := range l.Shares {
		counted[share.Pool]++
	}
	room, limits := p.MaxHourlyUSD-l.HourlyUSD(), map[string]budgetLimit{}
	for _, pool := range p.Pools {
		if more := affordable(room, nodeUSD(&pool, l)); counted[pool.Name]+more < pool.MaxNodes && !pool.Prepaid() {
			limit := events.Limit{Awake: counted[pool.Name] + more, Reason: budgetReached(p.MaxHourlyUSD), Cause: events.WaitBudget}
			limits[pool.Name] = budgetLimit{limit, more == 0}
		}
	}
	return limits
}
