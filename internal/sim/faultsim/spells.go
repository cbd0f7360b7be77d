package faultsim

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

const (
	day = 24 * time.Hour
	// One run in spellEvery has a spell. Of those whose spell keeps nodewake busy, one in longSpellOdds has it last over a day.
	spellEvery, longSpellOdds = 14, 70
	// abandonedAfter is how long an instance with no job goes on without a controller.
	abandonedAfter = 2 * time.Hour
)

// spell is a fault that begins among the others or just after them, and lasts for hours or days.
type spell struct {
	name Occurrence
	// begin returns false if it found no target.
	begin func(*world) bool
	// busy says that the spell has no quiet time to skip, so that a day of it is expensive.
	busy bool
}

func spells() []spell {
	return []spell{
		{drainLasts, (*world).drainForLong, false}, {healthDrainLasts, (*world).failHealthCheckUnderLongJob, false},
		{heldBootLasts, always((*world).drainHungBoot), false},
		{keepLasts, (*world).keepForLong, false}, {exemptionLasts, (*world).exemptForLong, false},
		{releaseLasts, (*world).releaseForLong, false}, {staticAges, (*world).ageStaticNode, false}, {longJobLost, (*world).loseLongJob, false},
		{slurmDead, (*world).killSlurm, false}, {headNodeGone, (*world).loseHeadNode, false}, {agentDead, (*world).killAgent, false},
		{stuckLasts, always((*world).submitSticky), false}, {suspensionLasts, (*world).suspendForLong, false},
		{shortageLasts, always((*world).runShort), true}, {poolBroken, (*world).breakPool, true},
		{restartsRepeat, always((*world).restartOften), true},
		{trickleLasts, (*world).trickle, true}, {budgetCrowded, (*world).crowdBudget, true}, {spotStorm, (*world).storm, true},
		{overrunLasts, (*world).overrun, true}, {listingsFail, (*world).failListings, false},
		{policiesUnreadable, (*world).hidePolicies, true}, {teardownStalls, (*world).stallTeardown, false},
	}
}

// withSpell takes the spells and their lengths in turn, so that any 1,000 seeds in a row have them all.
func (w *world) withSpell(seed uint64) *world {
	if nearMonthEnd(seed) {
		w.startSpell(monthlySpell(), time.Hour+w.upTo(30*time.Minute))
	}
	if seed%spellEvery != 0 {
		return w
	}
	all, lengths := spells(), []time.Duration{3 * day, 2 * time.Hour, 5 * time.Hour}
	turn, kinds := seed/spellEvery, uint64(len(all))
	s, length := all[turn%kinds], lengths[turn/kinds%uint64(len(lengths))]
	if s.busy {
		length = time.Hour
		if w.oneIn(longSpellOdds) {
			length = 2 * day
		}
	}
	w.startSpell(s, length/2+w.upTo(length/2))
	return w
}

// startSpell tries until the spell has a target, and gives up if none comes.
func (w *world) startSpell(s spell, length time.Duration) {
	const triesFor = 40 * time.Minute
	var try func()
	try = func() {
		w.stir()
		w.spellEndsAt = w.clock.Now().Add(length)
		switch {
		case s.begin(w):
			w.note("FAULT %s, for %s", s.name, length)
			w.count(s.name, true)
			w.count(faultLastedADay, length > day)
			w.clock.At(w.spellEndsAt, w.endSpell)
		case w.clock.Since(w.began) > triesFor:
			w.spellEndsAt = w.clock.Now()
			w.endSpell()
		default:
			if !s.busy && w.oneIn(10) && s.name != teardownStalls {
				w.submitJob(batchJob(1, 1, time.Minute)) // These need a node that is up. A teardown has its spare, and waits for rest.
			}
			w.clock.After(w.upTo(20*time.Second), try)
		}
	}
	w.spellEndsAt = w.began.Add(triesFor)
	w.clock.After(pick(w, 0, 2*faultsLast)+w.upTo(faultsLast), try)
}

func (w *world) inSpell() bool { return w.spellLeft() > 0 }

func (w *world) spellLeft() time.Duration { return w.spellEndsAt.Sub(w.clock.Now()) }

// throughSpell does something now, and again at each interval until the spell ends.
func (w *world) throughSpell(interval time.Duration, do func()) {
	if w.inSpell() {
		do()
		w.clock.After(interval, func() { w.throughSpell(interval, do) })
	}
}

func (w *world) endSpell() {
	w.note("the spell ends")
	w.faults.lasting, w.slurm.Exemptions = lasting{}, slurm.Exemptions{}
	w.stir()
	w.mend()
}

func (w *world) drainForLong() bool {
	n := w.aNodeUp(inService)
	if n != nil && len(n.Jobs) == 0 && w.oneIn(3) {
		return w.hold(n, slurm.SetDown)
	}
	return w.hold(n, slurm.SetDrain)
}

func (w *world) drainHungBoot() {
	w.faults.drainsNextBoot = true
	w.submitJob(batchJob(2, 2, time.Minute))
}

// aLongJob submits a job for much of the spell, and calls then once it runs.
func (w *world) aLongJob(then func(*model.Node)) bool {
	j := w.submitJob(batchJob(1, 1, w.upTo(w.spellLeft())))
	if j != nil {
		w.onStart[j] = func() {
			if w.inSpell() {
				then(j.On[0])
			}
		}
	}
	return j != nil
}

func (w *world) failHealthCheckUnderLongJob() bool {
	return w.aLongJob(func(n *model.Node) {
		if inService(n) {
			w.asAdmin(n, slurm.Update{State: slurm.SetDrain, Reason: model.HealthCheckReason})
		}
	})
}

// loseLongJob ends or stops a busy instance, which an admin may have drained for good.
func (w *world) loseLongJob() bool {
	return w.aLongJob(func(n *model.Node) {
		w.perhapsDrain(n)
		w.loseSoon(n, 10*time.Minute)
	})
}

func (w *world) keepForLong() bool {
	n := w.aNodeUp(inService)
	if n == nil {
		return false
	}
	w.keep(n, w.clock.Now().Add(w.upTo(w.spellLeft())))
	w.perhapsDrain(n)
	return true
}

func (w *world) exemptForLong() bool {
	n := w.aNodeUp(inService)
	if n == nil {
		return false
	}
	w.slurm.Exemptions.Nodes, w.checker.keptAt[n.Name] = string(n.Name), w.calmNow()
	w.perhapsDrain(n)
	return true
}

func (w *world) perhapsDrain(n *model.Node) {
	if w.oneIn(2) {
		w.hold(n, slurm.SetDrain)
	}
}

func (w *world) suspendForLong() bool { return w.suspendFor(w.spellLeft()) }

// killSlurm leaves the agent running. A job may outlast the time for which an instance waits for its controller.
func (w *world) killSlurm() bool {
	return w.loseController(func() {})
}

func (w *world) loseHeadNode() bool {
	return w.loseController(func() {
		w.faults.agentDead = true
		w.stopAgent()
	})
}

// killAgent mostly waits for a node that boots. Slurm goes on, and gives up on each node that it wakes for a job.
func (w *world) killAgent() bool {
	if !w.anyNodeBoots() && !w.oneIn(20) {
		return false
	}
	w.faults.agentDead = true
	w.stopAgent()
	w.clock.After(w.upTo(30*time.Minute), func() { w.submitJob(batchJob(2, 2, time.Minute)) })
	return true
}

func (w *world) loseController(also func()) bool {
	lose := func(*model.Node) {
		w.note("slurm: dead")
		w.faults.slurmDead = true
		w.slurm.Stop()
		w.notifyAgent()
		also()
	}
	if w.oneIn(3) {
		return w.aLongJob(lose)
	}
	n := w.aNodeUp(inService)
	if n != nil {
		lose(n)
	}
	return n != nil
}

// endAbandoned is what the watchdog does on each instance.
func (w *world) endAbandoned() {
	for _, i := range w.ec2.Instances() {
		if w.machines.Abandoned(i.ID, abandonedAfter) {
			w.count(endedItself, true)
			w.ec2.End(i)
		}
	}
}

// runShort has a job ask for one node more than EC2 will give. A smaller job brings up the others.
func (w *world) runShort() {
	nodes := min(w.admin.maxNodes, 2+w.random.IntN(2))
	w.faults.mostInstances = nodes - 1
	w.submitJob(batchJob(nodes-1, 2, 30*time.Second))
	w.clock.After(time.Minute, func() { w.submitJob(batchJob(nodes, 2, time.Minute)) })
}

// breakPool has every boot of pool a fail in one way, while jobs keep coming.
// It waits until no node boots, because a good one would rightly reset the breaker.
func (w *world) breakPool() bool {
	if w.anyNodeBoots() {
		return false
	}
	w.faults.broken = &brokenPool{flaw: pick(w,
		model.Boot{Defect: model.TooSmall}, model.Boot{Defect: model.FailsHealthCheck}, model.Boot{Error: setupFailed}, model.Boot{Hangs: true},
	)}
	if w.oneIn(2) { // This is the hardest to count, because the node first looks good.
		w.faults.broken.flaw = model.Boot{Defect: model.FailsProlog}
	}
	var waiting [4]*model.Job
	w.throughSpell(time.Minute, func() {
		for i, j := range waiting {
			if j == nil || j.Ended() {
				spec := batchJob(1, 2, 10*time.Second)
				spec.Constraint = "a"
				waiting[i] = w.submitJob(spec)
			}
		}
	})
	return true
}

func (w *world) anyNodeBoots() bool {
	return slices.ContainsFunc(w.slurm.AllNodes(), func(n *model.Node) bool { return n.Has(model.PoweringUp) })
}

// restartOften restarts slurmctld more often than a node's idle timeout runs out.
func (w *world) restartOften() {
	w.submitJob(batchJob(1, 1, time.Minute))
	w.throughSpell(w.admin.idleTimeout*2/3, func() {
		if !w.slurm.Away() {
			w.restartSlurm(w.upTo(3 * time.Second))
		}
	})
}
