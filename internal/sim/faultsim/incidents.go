package faultsim

import (
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/policy"
)

// incident is a fault that is scheduled, and not tied to a call. Its inject returns false if it found no target.
type incident struct {
	name   Occurrence
	inject func(*world) bool
}

func incidents() []incident {
	return []incident{
		{spotReclaimed, (*world).reclaim}, {instanceLost, (*world).loseInstance}, {soldOut, always((*world).sellOut)},
		{tokensForgotten, (*world).forgetTokens}, {foreignInstance, always((*world).addForeign)}, {strayInstance, always((*world).addStray)},
		{cloudAway, always((*world).cutOffCloud)}, {agentRestarted, always((*world).stopAgent)}, {agentStateLost, always((*world).loseAgentState)},
		{clockSkewed, always((*world).skewClock)}, {spoolLost, (*world).loseSpool}, {slurmRestarted, always((*world).restartSlurmSoon)},
		{tablesEmptied, always((*world).emptyTables)}, {tablesRestored, always((*world).restoreTables)}, {policyChanged, always((*world).changePolicy)},
		{budgetChanged, always((*world).changeBudget)}, {adminDrained, (*world).drain}, {adminPowered, (*world).power},
		{slurmCrashed, (*world).crashSlurm}, {paused, always((*world).pause)}, {recycled, (*world).recycle},
		{rebalanceAdvised, (*world).rebalance}, {lambdaCrowded, always((*world).crowdLambda)}, {bucketsDrained, always((*world).drainBuckets)},
	}
}

// always is for an incident that needs no target.
func always(inject func(*world)) func(*world) bool {
	return func(w *world) bool {
		inject(w)
		return true
	}
}

func (w *world) scheduleIncidents() {
	for range w.random.IntN(5) {
		i := pick(w, incidents()...)
		for range pick(w, 1, 1, 2, 4) {
			w.clock.After(w.upTo(faultsLast), func() { w.inject(i, w.disturb) })
		}
	}
}

// inject retries until the incident has a target, which often puts it just after that target appears.
func (w *world) inject(i incident, then func()) {
	if w.faults.stopped {
		return
	}
	if !i.inject(w) {
		w.clock.After(w.upTo(time.Second), func() { w.inject(i, then) })
		return
	}
	w.Counts[i.name]++
	w.note("FAULT %s", i.name)
	then()
}

// aimAt aims a job or an admin's drain at the moments around a command that the agent is about to give.
func (p *process) aimAt(n *model.Node) {
	if p.faults.stopped || n == nil || !p.oneIn(6) {
		return
	}
	p.clock.After(p.upTo(pick(p.world, p.latency, 2*time.Second)), func() {
		if p.oneIn(3) {
			p.count(adminDrained, !p.faults.stopped && p.drainNode(n))
		} else {
			p.submit()
		}
	})
}

func (w *world) anInstance(suits func(*model.Instance) bool) *model.Instance {
	return pick(w, slices.DeleteFunc(slices.Clone(w.ec2.Instances()), func(i *model.Instance) bool {
		return i.Foreign || !i.Alive() || !suits(i)
	})...)
}

func (w *world) loseInstance() bool {
	i := w.anInstance(func(i *model.Instance) bool { return i.State == record.Running })
	if i != nil {
		pick(w, w.ec2.End, w.ec2.Halt)(i)
	}
	return i != nil
}

func (w *world) sellOut() {
	w.faults.soldOutUntil = w.clock.Now().Add(w.upTo(4 * time.Minute))
}

// forgetTokens waits for a launch whose outcome is unknown.
func (w *world) forgetTokens() bool {
	for _, attempt := range w.store.AttemptTable {
		if attempt.Result == nil {
			w.ec2.ForgetTokens()
			return true
		}
	}
	return false
}

func (w *world) addForeign() {
	w.ec2.Add(model.Instance{Foreign: true})
}

const strayAttempt = "unknown"

func (w *world) addStray() {
	w.ec2.Add(model.Instance{Attempt: strayAttempt})
}

func (w *world) cutOffCloud() {
	w.faults.cloudAwayUntil = w.clock.Now().Add(w.upTo(3 * time.Minute))
}

func (w *world) loseAgentState() {
	w.stopAgent()
	delete(w.head.files, stateFile)
	delete(w.head.files, standbyFile)
	w.checker.grantsLost++
	clear(w.checker.idleSpells)
	w.checker.stateLostAt = w.clock.Now()
	clear(w.checker.wastes) // The clocks were in that file.
}

// skewClock comes with a restart, since a running agent times its waits by a clock that never jumps.
func (w *world) skewClock() {
	const most = 90 * time.Second
	w.stopAgent()
	w.head.skew = (w.upTo(2*most) - most).Truncate(time.Second)
	w.checker.grantsLost++ // Here the jobs' times of submission move too, so each seems new.
	w.note("head node: its clock is %s ahead", w.head.skew)
}

func (w *world) loseSpool() bool {
	had := len(w.head.spool) > 0
	w.head.spool = nil
	return had
}

func (w *world) restartSlurmSoon() {
	w.restartSlurm(w.upTo(pick(w, 3*time.Second, 2*time.Minute)))
}

// crashSlurm waits for a release, and crashes slurmctld while that is unsaved or just after.
func (w *world) crashSlurm() bool {
	if !slices.ContainsFunc(w.slurm.AllNodes(), w.slurm.Unsaved) {
		return false
	}
	w.clock.After(w.upTo(7*time.Second), func() {
		if w.faults.stopped {
			return
		}
		for _, n := range w.slurm.Crash() {
			w.note("slurm: a crash undoes the release of %s", n.Name)
			w.count(releaseUndone, true)
			w.checkRevived(n)
		}
		w.restartSlurmSoon()
	})
	return true
}

func (w *world) emptyTables() {
	w.replaceTables(model.NoRecords())
}

func (w *world) restoreTables() {
	backup := w.store.Backup()
	// DynamoDB has no backup younger than 5 minutes. Only warm instances rely on that.
	age := w.upTo(5 * time.Minute)
	if w.admin.warm > 0 || slices.ContainsFunc(w.ec2.Instances(), func(i *model.Instance) bool { return w.store.InstanceTable[i.ID].Owner == record.OwnedByWarmPool }) {
		age = 5 * time.Minute
	}
	w.clock.After(age, func() { w.replaceTables(backup) })
	if at := w.clock.Now().Add(age); at.After(w.faultsStopAt) {
		w.faultsStopAt = at
	}
}

func (w *world) replaceTables(records model.Records) {
	w.note("FAULT the tables are replaced")
	w.store.Records, w.checker.tablesLostAt = records, w.clock.Now()
	clear(w.checker.wastes)
	w.disturb()
}

// stopFaults begins the recovery. Messages that faults have delayed still arrive.
func (w *world) stopFaults() {
	if w.faultsStopAt.After(w.clock.Now()) {
		w.clock.At(w.faultsStopAt, w.stopFaults)
		return
	}
	w.note("the faults stop")
	w.faults = faults{stopped: true, lasting: w.faults.lasting}
	w.mend()
}

// mend ends a pause, and gives the cluster policies, a slurmctld and an agent with which it can recover.
func (w *world) mend() {
	w.unpause()
	if a := &w.admin; a.budget > 0 && a.budget < ampleBudget {
		a.budget = ampleBudget
		w.pushPolicies()
	}
	if w.admin.maxAge == shortLife {
		w.admin.maxAge = policy.Never
		w.pushPolicies()
	}
	if w.slurm.Away() {
		w.startSlurm()
	}
	w.startAgent()
}
