package faultsim

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Invariant is one of the promises that a run checks.
type Invariant string

// These always hold.
const (
	jobsSurvive      Invariant = "no running job is ended by us"
	waitersSurvive   Invariant = "a job that can't be requeued loses its node only to a failed boot"
	oneInstance      Invariant = "no node has two instances in use"
	oneOwner         Invariant = "no instance has two owners"
	oneLaunch        Invariant = "an attempt launches once"
	oneFleet         Invariant = "one job and pool, one fleet"
	fillerIgnored    Invariant = "filler errors cool down no zone"
	budgetsHold      Invariant = "launches keep to the budget, and it ends nothing"
	drainsStay       Invariant = "an admin's drain stays"
	foreignUntouched Invariant = "foreign instances are untouched"
	nothingWasted    Invariant = "an instance works, is kept up, is on a clock, or is named by an alarm"
	bootsBounded     Invariant = "a broken pool isn't launched again and again"
	noChurn          Invariant = "reclaims and rebalance notices start no loop"
	jobsMoveOn       Invariant = "a job leaves a dead instance at once"
	jobsLeaveSpot    Invariant = "a job that has reached on_demand_after runs on-demand"
	adminsHaveTime   Invariant = "a node that is kept or drained has its instance for as long as was asked"
	upkeepIsDone     Invariant = "a node that is due for replacement takes no more jobs"
	worksAsBuilt     Invariant = "nothing fails without a fault"
)

// These hold once the faults have stopped.
const (
	jobsRun      Invariant = "every runnable job runs"
	nothingLeft  Invariant = "no instance is unaccounted for"
	namesResolve Invariant = "a node's name resolves to its instance"
	recovers     Invariant = "the cluster comes to rest as its policies say"
)

// Violation is a broken promise.
type Violation struct {
	Invariant Invariant
	Detail    string
	// Subject is the node or the instance concerned, if any.
	Subject string
}

// checker is what the checks remember. They go by the models, and never by what nodewake believes.
type checker struct {
	// inFlight counts the messages on their way and the functions that run.
	inFlight, invocations int
	// update is the agent's command that Slurm is carrying out, and byAdmin is set during an admin's.
	update  *slurm.Update
	byAdmin bool
	// readAt is the agent's last reading of the nodes, and restartedAt its last restart of slurmctld.
	readAt, restartedAt time.Time
	// storedReadAt is the last reading that an agent stored before it died.
	storedReadAt time.Time

	drains, lifted  map[*model.Node]*drain
	resumedAt       map[*model.Node]time.Time
	everDrained     map[*model.Node]bool
	sentDownByAdmin map[*model.Node]bool
	slurmds         map[*model.Node]*model.Slurmd
	// upAt is when each node last came up.
	upAt map[*model.Node]time.Time
	// ended has the slurmds whose instances nodewake has terminated or stopped.
	ended map[*model.Slurmd]bool
	// reclaiming has the instances that EC2 has sent a spot warning for.
	reclaiming      map[lifecycle.InstanceID]bool
	rebalanceDrains map[lifecycle.NodeName]rebalanceDrain
	nodeOf          map[lifecycle.InstanceID]lifecycle.NodeName
	launches        map[lifecycle.AttemptID][]record.Launched
	woken           []woken
	// unlistedSince is since when every listing of the jobs that wait for a boot has failed, or zero.
	unlistedSince time.Time
	// unresumed has the nodes that were given a job, until Slurm resumes them.
	unresumed map[*model.Node]bool
	// lostRuns has the times at which each job lost a run to a spot warning.
	lostRuns map[*model.Job][]time.Time
	// bindings has each pair of wake and instance that a node's record has had, as a node's comment writes it.
	bindings map[string]bool
	// wakeOf has the wake that the agent last reported for each node, and
	// failedBoots the failures that were stored with the cause of a failed boot.
	wakeOf      map[lifecycle.NodeName]lifecycle.WakeID
	failedBoots map[failedBoot]bool
	// surplus has the instances of every request that EC2 fulfilled twice, having forgotten its token.
	surplus          map[lifecycle.InstanceID]bool
	budgets          []budgetPeriod
	month            monthsMeter
	unaccountedSince map[lifecycle.InstanceID]time.Time

	stateLostAt, tablesLostAt, slurmStartedAt time.Time

	calm calm
	// outageAt is since when the cloud can't hear from Slurm, or zero.
	outageAt time.Time
	alarms   []record.Waste
	wastes   map[lifecycle.InstanceID]*waste
	// dueAt is since when each slurmd's instance has been due for replacement, and still open to jobs.
	dueAt map[*model.Slurmd]calmTime
	// keptAt is when an admin last asked for each node to stay up.
	keptAt map[lifecycle.NodeName]calmTime
	standbyChecker
}

func newChecker() checker {
	return checker{
		standbyChecker: newStandbyChecker(),
		drains:         map[*model.Node]*drain{}, resumedAt: map[*model.Node]time.Time{}, upAt: map[*model.Node]time.Time{},
		everDrained: map[*model.Node]bool{}, sentDownByAdmin: map[*model.Node]bool{},
		slurmds: map[*model.Node]*model.Slurmd{}, ended: map[*model.Slurmd]bool{}, reclaiming: map[lifecycle.InstanceID]bool{},
		nodeOf: map[lifecycle.InstanceID]lifecycle.NodeName{}, launches: map[lifecycle.AttemptID][]record.Launched{},
		wakeOf: map[lifecycle.NodeName]lifecycle.WakeID{}, failedBoots: map[failedBoot]bool{},
		bindings: map[string]bool{}, surplus: map[lifecycle.InstanceID]bool{}, unaccountedSince: map[lifecycle.InstanceID]time.Time{},
		rebalanceDrains: map[lifecycle.NodeName]rebalanceDrain{}, lostRuns: map[*model.Job][]time.Time{},
		unresumed: map[*model.Node]bool{}, lifted: map[*model.Node]*drain{},
		wastes: map[lifecycle.InstanceID]*waste{}, dueAt: map[*model.Slurmd]calmTime{}, keptAt: map[lifecycle.NodeName]calmTime{},
	}
}

// violate ends the run.
func (w *world) violate(invariant Invariant, subject, format string, args ...any) {
	if w.over {
		return
	}
	w.Violation = &Violation{invariant, fmt.Sprintf(format, args...), subject}
	w.note("VIOLATION %s: %s", invariant, w.Violation.Detail)
	w.over = true
}
