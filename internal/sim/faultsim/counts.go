package faultsim

import (
	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Occurrence is a fault, or a path through nodewake that faults should lead to.
type Occurrence string

// Counts says how often each has occurred.
type Counts map[Occurrence]int

// The faults that affect a message, a call, a launch or a boot.
const (
	eventLost        Occurrence = "event lost"
	eventDoubled     Occurrence = "event doubled"
	eventLate        Occurrence = "event late"
	reportSplit      Occurrence = "report split over two events"
	commandLost      Occurrence = "command lost"
	commandDoubled   Occurrence = "command doubled"
	commandLate      Occurrence = "command late"
	crashBefore      Occurrence = "crash before a call"
	crashAfter       Occurrence = "crash after a call"
	replyLost        Occurrence = "reply lost"
	callThrottled    Occurrence = "call throttled"
	readStale        Occurrence = "reply stale on arrival"
	listingStale     Occurrence = "EC2 shows a change late"
	launchThrottled  Occurrence = "launch throttled"
	launchUnanswered Occurrence = "launch's reply lost"
	launchShort      Occurrence = "zone short of capacity"
	launchRefused    Occurrence = "launch refused"
	bootHung         Occurrence = "boot hung"
	bootFailed       Occurrence = "boot failed"
	bootSlow         Occurrence = "boot slow"
	bootRefused      Occurrence = "node refused as it registers"
)

// The faults that are scheduled as incidents.
const (
	spotReclaimed    Occurrence = "spot reclaimed"
	rebalanceAdvised Occurrence = "rebalance notice"
	instanceLost     Occurrence = "instance ended or stopped from outside"
	soldOut          Occurrence = "region sold out"
	tokensForgotten  Occurrence = "EC2 forgets its tokens"
	foreignInstance  Occurrence = "foreign instance"
	strayInstance    Occurrence = "stray instance with our tag"
	cloudAway        Occurrence = "cloud out of the agent's reach"
	lambdaCrowded    Occurrence = "neighbours use Lambda's concurrency"
	bucketsDrained   Occurrence = "neighbours use EC2's tokens"
	agentRestarted   Occurrence = "agent restarted"
	agentStateLost   Occurrence = "agent's state lost"
	clockSkewed      Occurrence = "head node's clock skewed"
	spoolLost        Occurrence = "spool lost"
	slurmRestarted   Occurrence = "slurmctld restarted"
	slurmCrashed     Occurrence = "slurmctld crashed after a release"
	tablesEmptied    Occurrence = "tables emptied"
	tablesRestored   Occurrence = "tables restored from a backup"
	policyChanged    Occurrence = "policy changed"
	budgetChanged    Occurrence = "budget changed"
	adminDrained     Occurrence = "admin drains a node"
	adminPowered     Occurrence = "admin powers a node up or down"
	paused           Occurrence = "paused"
	recycled         Occurrence = "recycled"
)

// The troubles of a node or a job.
const (
	healthDrained        Occurrence = "health check drains a node"
	jobStuck             Occurrence = "job stuck in COMPLETING"
	jobSuspended         Occurrence = "job suspended"
	drainedAndLost       Occurrence = "drained node's instance ended or stopped"
	maintenanceScheduled Occurrence = "EC2 schedules maintenance"
	pausedWithRelease    Occurrence = "paused with --release"
	nodeKept             Occurrence = "node kept"
)

// The spells.
const (
	drainLasts         Occurrence = "admin's hold lasts"
	healthDrainLasts   Occurrence = "health check's drain lasts"
	heldBootLasts      Occurrence = "hung boot stays drained"
	keepLasts          Occurrence = "keep lasts"
	exemptionLasts     Occurrence = "node stays in SuspendExcNodes"
	releaseLasts       Occurrence = "pause with --release lasts"
	agentDead          Occurrence = "agent dead"
	staticAges         Occurrence = "static node outlives max_node_age"
	longJobLost        Occurrence = "long job loses its instance"
	slurmDead          Occurrence = "slurmctld dead"
	headNodeGone       Occurrence = "head node gone"
	stuckLasts         Occurrence = "job stays stuck"
	suspensionLasts    Occurrence = "job stays suspended"
	shortageLasts      Occurrence = "multi-node job stays short of a node"
	poolBroken         Occurrence = "pool stays broken"
	restartsRepeat     Occurrence = "slurmctld restarts again and again"
	trickleLasts       Occurrence = "small jobs trickle onto a large node"
	budgetCrowded      Occurrence = "small jobs crowd a budget"
	monthUsedUp        Occurrence = "a deep queue uses up a monthly budget"
	spotStorm          Occurrence = "storm of reclaims and rebalance notices"
	overrunLasts       Occurrence = "job overruns while another waits for it"
	listingsFail       Occurrence = "agent can't list the jobs ahead"
	policiesUnreadable Occurrence = "agent can't read the policies"
	teardownStalls     Occurrence = "teardown stalls"
)

// The situations of spare nodes and of waking ahead.
const (
	standbyChanged          Occurrence = "push changed spare nodes, a window or wake_ahead"
	spareNodesDeleted       Occurrence = "partition deleted with its spare nodes"
	pausedOverStandby       Occurrence = "paused with a need ahead"
	maintenanceBooked       Occurrence = "reservation for maintenance"
	planCalledOff           Occurrence = "job or reservation called off"
	predecessorFailed       Occurrence = "predecessor failed"
	spareOnSpot             Occurrence = "spare node on spot"
	wokenUnderBudget        Occurrence = "node woken to stand by under a budget"
	wokenUnderMonthlyBudget Occurrence = "node woken to stand by under a monthly budget"
	guessWasRight           Occurrence = "node woken for a guess got its job"
	guessWasWrong           Occurrence = "node woken for a guess went unused"
	readyChecked            Occurrence = "node was up for its need"
)

func stoodBy(purpose lifecycle.Purpose) Occurrence { return Occurrence("node stood by: " + purpose) }

func standbyPaths() []Occurrence {
	return []Occurrence{
		stoodBy(lifecycle.Spare), stoodBy(lifecycle.Window), stoodBy(lifecycle.BeginTime), stoodBy(lifecycle.Reservation),
		stoodBy(lifecycle.Dependency), stoodBy(lifecycle.Licence), standbyChanged, spareNodesDeleted, pausedOverStandby, maintenanceBooked,
		planCalledOff, predecessorFailed, spareOnSpot, wokenUnderBudget, wokenUnderMonthlyBudget, guessWasRight, guessWasWrong, readyChecked,
	}
}

// countStandby counts each standby that the agent reports once.
func (w *world) countStandby(n events.NodeState) {
	key := reportedStandby{n.Wake, n.Standby.Purpose, n.Standby.For}
	if key.purpose == "" || n.Power != events.PoweredUp || w.checker.reported[key] {
		return
	}
	w.checker.reported[key] = true
	w.count(stoodBy(key.purpose), true)
	i := w.ec2.Instance(n.Instance)
	w.count(spareOnSpot, key.purpose == lifecycle.Spare && i != nil && isSpot(i))
}

type reportedStandby struct {
	wake    lifecycle.WakeID
	purpose lifecycle.Purpose
	need    string
}

// The paths.
const (
	eventOvertaken       Occurrence = "events reordered"
	commandOvertaken     Occurrence = "commands reordered"
	writeLost            Occurrence = "write lost a race"
	launchReplayed       Occurrence = "launch replayed"
	fleetPartial         Occurrence = "fleet partial"
	multiNodeLaunched    Occurrence = "multi-node launch"
	fellBack             Occurrence = "fell back to another type"
	warmStarted          Occurrence = "warm instance started"
	budgetChecked        Occurrence = "launch under a budget"
	monthlyBudgetChecked Occurrence = "bill reached a monthly budget"
	monthEndedUsedUp     Occurrence = "month ended with its budget used up"
	budgetRefused        Occurrence = "wake past the budget sent back"
	poolClosed           Occurrence = "pool closed"
	breakerTripped       Occurrence = "boot loop broken"
	orphanEnded          Occurrence = "orphan ended"
	surplusEnded         Occurrence = "surplus of a replay ended"
	recordRebuilt        Occurrence = "record rebuilt for a live node"
	configInstalled      Occurrence = "slurmctld restarted for a policy"
	jobDuringRelease     Occurrence = "job came during a release"
	releaseUndone        Occurrence = "release lost in a crash"
	jobRequeued          Occurrence = "job requeued"
	jobCompleted         Occurrence = "job completed"
	drainPutBack         Occurrence = "erased drain put back"
	slurmGaveUp          Occurrence = "ResumeTimeout reached"
	faultLastedADay      Occurrence = "fault lasted over a day"
	drainedReleased      Occurrence = "drained node released after drained_timeout"
	lostUnderDrain       Occurrence = "job lost its instance under a drain"
	alarmRaised          Occurrence = "minute in which an alarm named an instance"
	endedItself          Occurrence = "abandoned instance ended itself"
	brokenPoolProbed     Occurrence = "broken pool tried again"
	closedForRebalance   Occurrence = "node closed for a rebalance notice"
	ec2Chose             Occurrence = "EC2 chose among several types"
	ranOnDemand          Occurrence = "job ran on-demand after two reclaims"
	fleetChecked         Occurrence = "job's nodes launched in one fleet"
	invocationThrottled  Occurrence = "invocation throttled"
	bucketEmpty          Occurrence = "EC2's bucket empty"
	fillerSent           Occurrence = "launch answered with filler"
	namePublished        Occurrence = "name published"
	coldStarted          Occurrence = "function started cold"
	// The next two are races that scontrol, which has no conditional update, can't rule out.
	drainRaced Occurrence = "admin's drain raced a command"
	jobRaced   Occurrence = "allocation raced a drain"
	// versionMetAgain is a write from before the tables were replaced, whose record has since reached the same version again.
	versionMetAgain Occurrence = "a write outlived its tables"
)

func chanceFaults() []Occurrence {
	return []Occurrence{
		eventLost, eventDoubled, eventLate, reportSplit, commandLost, commandDoubled, commandLate, crashBefore, crashAfter, replyLost, callThrottled,
		readStale, listingStale, launchThrottled, launchUnanswered, launchShort, launchRefused, bootHung, bootFailed, bootSlow, bootRefused,
	}
}

// Faults lists all that is injected.
func Faults() []Occurrence {
	all := chanceFaults()
	for _, i := range append(incidents(), troubles()...) {
		all = append(all, i.name)
	}
	for _, s := range append(spells(), monthlySpell()) {
		all = append(all, s.name)
	}
	return all
}

// Paths lists what a batch of runs has to reach for its success to mean anything.
func Paths() []Occurrence {
	return append([]Occurrence{
		eventOvertaken, commandOvertaken, writeLost, launchReplayed, fleetPartial, multiNodeLaunched, fellBack, warmStarted, budgetChecked,
		budgetRefused, poolClosed, breakerTripped, orphanEnded, recordRebuilt, configInstalled, jobDuringRelease,
		releaseUndone, jobRequeued, jobCompleted, drainPutBack, slurmGaveUp,
		faultLastedADay, drainedReleased, lostUnderDrain, alarmRaised, endedItself, brokenPoolProbed, closedForRebalance, ec2Chose,
		fleetChecked, invocationThrottled, bucketEmpty, coldStarted, fillerSent, namePublished, monthlyBudgetChecked, monthEndedUsedUp,
	}, standbyPaths()...)
}

// RarePaths lists what too few runs reach for any batch but a soak to be sure of it.
func RarePaths() []Occurrence { return []Occurrence{surplusEnded} }

// Race is a breach that nodewake can't rule out. It fails no run, but a batch
// fails if the race occurs much more often than was measured.
type Race struct {
	Name Occurrence
	// PerSoak is how often it occurred in seeds 1 to 100,000.
	PerSoak float64
}

// Races lists the accepted races.
func Races() []Race { return []Race{{drainRaced, 8926}, {jobRaced, 300}, {versionMetAgain, 3}} }

func (w *world) count(what Occurrence, when bool) {
	if when {
		w.Counts[what]++
	}
}
