package faultsim

import (
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// These always hold of the nodes that the agent wakes, with no job.
const (
	wakesHaveCause Invariant = "a node is woken only for a policy or a need, and never under a pause or a closure"
	guessedOnce    Invariant = "a job's nodes are woken for one guess"
	noWakeLoop     Invariant = "nodes aren't woken and released again and again"
)

const (
	followEvery = 5 * time.Second
	// changeHeardWithin is how long a push, an order or a change of the queue takes to have its effect.
	changeHeardWithin = 30 * time.Second
)

// cause is a reason to wake a node: a guess for a job, or with no job, any other.
type cause struct {
	node lifecycle.NodeName
	job  *model.Job
}

// pushed is the policies of one push.
type pushed struct {
	admin
	at calmTime
}

// guessedWake is a wake that only a guess explains.
type guessedWake struct {
	candidates []*model.Job
	chargedTo  *model.Job
}

// standbyChecker is what the checks of spare nodes and of waking ahead remember.
type standbyChecker struct {
	bookings []slurm.Booking
	// pushes has the latest, and the earlier ones that may still be in force.
	pushes []pushed
	// unbarredAt is when each pool could last be woken, and causedAt when each cause last held.
	unbarredAt   map[string]calmTime
	causedAt     map[cause]calmTime
	guessedWakes []*guessedWake
	// guessedAt is the resume of each node's last such wake.
	guessedAt map[*model.Node]time.Time
	// grantsLost counts the faults that have made the agent forget which jobs have had their guess.
	grantsLost int
	// bootDragged says that a fault has slowed some node's start-up.
	bootDragged bool
	// stoodIdle has the instances that have been up with no job, and used those that have had one.
	// unusedInstances counts by pool those that have gone without, since the demand last changed.
	stoodIdle, used map[lifecycle.InstanceID]bool
	unusedInstances map[string]int
	idleSpells      map[*model.Node]*idleSpell
	sparesLackedAt  map[string]calmTime
	reported        map[reportedStandby]bool
}

func newStandbyChecker() standbyChecker {
	return standbyChecker{
		causedAt: map[cause]calmTime{}, guessedAt: map[*model.Node]time.Time{}, used: map[lifecycle.InstanceID]bool{},
		unusedInstances: map[string]int{}, idleSpells: map[*model.Node]*idleSpell{}, sparesLackedAt: map[string]calmTime{},
		reported: map[reportedStandby]bool{}, unbarredAt: map[string]calmTime{}, stoodIdle: map[lifecycle.InstanceID]bool{},
	}
}

// followStandby runs every few seconds.
func (w *world) followStandby() {
	next := followEvery
	if w.dozing() {
		next = time.Minute
	}
	w.clock.After(next, w.followStandby)
	w.admin.planned = slices.DeleteFunc(w.admin.planned, func(j *model.Job) bool { return j.Ended() && w.clock.Since(j.EndedAt) > time.Hour })
	w.noteCauses()
	if !w.faults.stopped {
		w.noteComingCauses()
	}
	if win := w.admin.standby.window; win.covers(w.clock.Now(), longestLead, resources.SweepInterval) {
		w.demandChanged()
		w.stir()
	}
	if !w.standsBy || w.slurm.Away() || w.head.agent == nil {
		return
	}
	if slices.ContainsFunc(w.slurm.AllNodes(), w.mayBeDue) {
		w.stir()
		if !w.hasSigns() {
			w.notifyAgent() // A real agent without signs polls meanwhile, where this one's turns grow rare.
		}
	}
	for _, pool := range poolsOf(w.slurm.AllNodes()) {
		w.checkIdleNodes(pool, next)
		w.checkSpareNodes(pool)
	}
}

// noteCauses records what each node could rightly be woken for now, under any policy that nodewake may still go by.
func (w *world) noteCauses() {
	c, latest := &w.checker, w.admin
	for len(c.pushes) > 1 && w.calmSince(c.pushes[1].at) > changeHeardWithin {
		c.pushes = c.pushes[1:]
	}
	for _, push := range c.pushes {
		w.admin = push.admin
		w.admin.planned = latest.planned
		for _, pool := range poolsOf(w.slurm.AllNodes()) {
			w.noteCausesIn(pool)
		}
	}
	w.admin = latest
}

func (w *world) noteCausesIn(pool []*model.Node) {
	if !w.barred(pool[0]) {
		w.checker.unbarredAt[pool[0].Pool] = w.calmNow()
	}
	for _, n := range pool {
		if w.shortOfSpares(pool, n) || w.hasTimedNeed(n) || w.wasJustStatic(n) {
			w.checker.causedAt[cause{node: n.Name}] = w.calmNow()
		}
		for _, j := range w.guessesFor(n) {
			w.checker.causedAt[cause{n.Name, j}] = w.calmNow()
		}
	}
}

// noteComingCauses does the same for the nodes that Slurm has yet to be given. A fault can leave the agent with an old gate for them.
func (w *world) noteComingCauses() {
	for _, origin := range []slurmconf.Origin{{Partition: "p", Pool: "a"}, {Partition: "p", Pool: "b"}, {Partition: "q", Pool: "c"}} {
		for index := 1; index <= mostNodes; index++ {
			n := &model.Node{Name: lifecycle.NodeName(origin.Partition + "-" + origin.Pool + "-" + strconv.Itoa(index)), Origin: origin}
			if w.slurm.Node(n.Name) != nil {
				continue
			}
			if w.wasJustStatic(n) {
				w.checker.causedAt[cause{node: n.Name}] = w.calmNow()
			}
			if index == 1 && !w.barred(n) {
				w.checker.unbarredAt[n.Pool] = w.calmNow()
			}
		}
	}
}

// wasJustStatic allows for the cloud, which learns of a window's end from a sweep.
func (w *world) wasJustStatic(n *model.Node) bool {
	win, now, index := w.admin.standby.window, w.clock.Now(), n.Name.Index()
	inWindow := index <= win.static && win.covers(now, 0, resources.SweepInterval)
	outsideWindow := index <= w.admin.static && !win.covers(now, -resources.SweepInterval, 0)
	return n.Pool == "a" && (inWindow || outsideWindow)
}

// shortOfSpares says that a pool would lack a spare node without this one.
func (w *world) shortOfSpares(pool []*model.Node, n *model.Node) bool {
	wanted := w.mostSpareNodes(n.Pool)
	for _, other := range pool {
		heldInBoot := !other.Up() && w.checker.resumedAt[other].After(other.ResumedAt) // The cloud may have given it up by then.
		retiring := other.Pool == "a" && other.Name.Index() > w.admin.maxNodes
		if other != n && free(other) && awake(other) && !w.losingInstance(other) && !heldInBoot && !retiring {
			wanted--
		}
	}
	return wanted > 0 && n.Reservation() == ""
}

// checkWake runs before the agent's POWER_UP. It judges a moment later, because the same turn may yet close the node that this one replaces.
func (w *world) checkWake(n *model.Node) {
	if n == nil || awake(n) || w.slurm.Away() {
		return
	}
	w.noteCauses()
	w.countWake(n)
	since := w.calmNow() - calmTime(changeHeardWithin)
	had := func(c cause) bool {
		at, ever := w.checker.causedAt[c]
		return ever && at >= since
	}
	if at, ever := w.checker.unbarredAt[n.Pool]; !ever || at < since {
		w.violate(wakesHaveCause, string(n.Name), "the agent woke %s, whose pool is paused or closed", n.Name)
	}
	w.clock.After(followEvery, func() {
		w.noteCauses()
		if had(cause{node: n.Name}) {
			return
		}
		wake := &guessedWake{candidates: slices.DeleteFunc(slices.Clone(w.admin.planned), func(j *model.Job) bool { return !had(cause{n.Name, j}) })}
		w.checker.guessedWakes = append(w.checker.guessedWakes, wake)
		w.checker.guessedAt[n] = n.ResumedAt
		switch {
		case len(wake.candidates) == 0:
			w.violate(wakesHaveCause, string(n.Name), "the agent woke %s for no policy or need", n.Name)
		case !w.charge(wake, map[*model.Job]bool{}):
			w.violate(guessedOnce, string(n.Name), "the agent woke %s, and job %d has had its guess", n.Name, wake.candidates[0].Number)
		}
	})
}

// charge finds a job that has a wake left. It may charge an earlier wake to another job, since the check can't know which the agent meant.
func (w *world) charge(wake *guessedWake, tried map[*model.Job]bool) bool {
	for _, j := range wake.candidates {
		if tried[j] {
			continue
		}
		tried[j] = true
		charged := slices.DeleteFunc(slices.Clone(w.checker.guessedWakes), func(other *guessedWake) bool { return other.chargedTo != j })
		hasOneLeft := len(charged) < j.Nodes*w.guessesOf(j)
		if hasOneLeft || slices.ContainsFunc(charged, func(other *guessedWake) bool { return w.charge(other, tried) }) {
			wake.chargedTo = j
			return true
		}
	}
	return false
}

// guessesOf is one for each run of a job, and one more each time that the agent has lost its record of them.
func (w *world) guessesOf(j *model.Job) int { return 1 + j.Restarts + w.checker.grantsLost }

func (w *world) countWake(n *model.Node) {
	if w.static(n) {
		return
	}
	w.count(wokenUnderBudget, n.Partition == "p" && w.admin.budget > 0)
	w.count(wokenUnderMonthlyBudget, n.Partition == "p" && w.admin.monthlyBudget > 0)
}

// demandChanged follows whatever may rightly have more nodes woken.
func (w *world) demandChanged() {
	clear(w.checker.unusedInstances)
	w.noteCauses()
}

// checkUnused runs as an instance goes. While nothing changes, each node and each plan accounts for one that never had a job.
func (w *world) checkUnused(i *model.Instance) {
	node := w.checker.nodeOf[i.ID]
	unused := w.checker.stoodIdle[i.ID] && !w.checker.used[i.ID]
	delete(w.checker.stoodIdle, i.ID)
	if n := w.slurm.Node(node); n != nil && unused {
		w.count(guessWasWrong, w.checker.guessedAt[n].Equal(n.ResumedAt))
	}
	lived := w.clock.Since(i.Billed[len(i.Billed)-1].From)
	aged := w.admin.maxAge != policy.Never && lived > w.admin.maxAge
	replaced := w.checker.reclaiming[i.ID] || w.checker.rebalanceDrains[node].instance == i.ID
	if aged || replaced { // Other checks bound these.
		w.demandChanged()
		return
	}
	if !unused || w.faults.broken != nil || !w.undisturbedFor(0) {
		return
	}
	most := w.admin.maxNodes + len(w.checker.bookings)
	if w.head.skew < 0 { // The cloud ends a window's static nodes while the agent still wants its spare ones.
		most += w.admin.standby.window.static
	}
	for _, j := range w.admin.planned {
		if !j.Ended() {
			most += j.Nodes
		}
	}
	w.checker.unusedInstances[i.Pool]++
	if count := w.checker.unusedInstances[i.Pool]; count > most {
		w.violate(noWakeLoop, string(node), "%d instances of pool %s have come and gone without a job, the last being %s, and nothing has changed", count, i.Pool, i.ID)
	}
}

// mayBeDue says that time alone may soon have a node woken or released.
func (w *world) mayBeDue(n *model.Node) bool {
	idle := w.checker.idleSpells[n]
	onAClock := idle != nil && w.calmNow() >= idle.keptUntil-calmTime(followEvery) && !idle.spare && w.clock.Since(n.LastBusyAt) >= w.admin.idleTimeout-followEvery
	win := w.admin.standby.window
	return onAClock || w.hasTimedNeed(n) || (len(w.guessesFor(n)) > 0 && !w.inSpell()) || win.covers(w.clock.Now().Add(w.head.skew), longestLead, followEvery)
}
