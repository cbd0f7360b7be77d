// Package faultsim runs the real planner, reconciler and agent against the
// models, under faults that a seed picks, and checks nodewake's promises.
//
// In a run's first phase, jobs arrive and faults are injected. Some runs then
// have a spell, in which one fault lasts for hours or days. At last the faults
// stop, and the cluster has to recover. The same seed always gives the same run.
package faultsim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	faultsLast = 6 * time.Minute
	// coolDown is a third of the stack's, which keeps runs short.
	coolDown    = time.Minute
	bootTimeout = 4 * time.Minute
)

// Result is how one run went.
type Result struct {
	// Violation is the first broken promise, or nil.
	Violation *Violation
	Counts    Counts
	// Trace is kept only by Replay.
	Trace []string
}

// Run plays one seed.
func Run(types *catalog.Catalog, seed uint64, delays Delays) Result {
	return newWorld(types, seed, false).withDelays(delays, seed).withStandby(seed).withSpell(seed).play()
}

// Replay is Run with a trace.
func Replay(types *catalog.Catalog, seed uint64, delays Delays) Result {
	return newWorld(types, seed, true).withDelays(delays, seed).withStandby(seed).withSpell(seed).play()
}

// world is one run.
type world struct {
	seed     uint64
	random   *rand.Rand
	types    *catalog.Catalog
	clock    *model.Clock
	slurm    *model.Slurm
	ec2      *model.EC2
	store    *model.Store
	machines *model.Machines
	// lifecycles is kept only in a run with a monthly budget.
	lifecycles []lifecycle.Lifecycle
	// names is the private zone, or nil in a run whose nodes keep EC2's names.
	names record.Addresses

	account account
	faults  faults
	notices []record.Notice
	head    headNode
	admin   admin
	checker checker
	workers workers
	// sent and delivered number the events, to tell when one overtakes another.
	sent, delivered int

	began, faultsStopAt time.Time
	// spellEndsAt is zero in a run with no spell, and stirredAt is when the cluster was last not quiet.
	spellEndsAt, stirredAt time.Time
	// onStart has what is to happen as some jobs first run.
	onStart map[*model.Job]func()
	// steerPolicies, if set, changes the first policies before they are pushed.
	steerPolicies func(*admin)
	// spotUSD has each type's spot price, in a run where that moves.
	spotUSD map[string]float64
	// runsUntil, if set, keeps a run going although its cluster has recovered.
	runsUntil time.Time
	// standsBy is set in a run that uses spare nodes or waking ahead, and steadyBoots if its boots all take as long.
	standsBy, steadyBoots bool
	// encores is how many are left to play.
	encores       int
	tracing, over bool
	Result
}

func newWorld(types *catalog.Catalog, seed uint64, tracing bool) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, seed)), types: types, tracing: tracing, seed: seed, began: beginning(seed)}
	w.Counts, w.clock, w.store = Counts{}, model.NewClock(w.began), model.NewStore()
	w.slurm, w.ec2 = model.NewSlurm(w.clock), model.NewEC2(w.clock)
	w.machines = model.NewMachines(w.clock, w.slurm, w.store, w.boot)
	w.faults, w.checker, w.onStart = w.pickFaults(), newChecker(), map[*model.Job]func(){}
	w.account = newAccount()
	w.wireCloud()
	w.wireHeadNode()
	return w
}

func (w *world) play() Result {
	defer w.workers.stop()
	w.firstPolicies()
	w.startAgent()
	w.scheduleJobs()
	w.scheduleIncidents()
	w.scheduleTroubles()
	w.clock.After(w.upTo(time.Minute), w.sweep)
	w.stir()
	w.followStandby()
	w.faultsStopAt = w.began.Add(faultsLast * time.Duration(pick(w, 1, 1, 1, 1, 1, 2))) // A doubled phase can outlast ResumeTimeout.
	w.clock.At(w.faultsStopAt, w.stopFaults)
	for !w.over && w.clock.Step() {
	}
	return w.Result
}

// note adds a line to the trace. It must have no other effect on the run.
func (w *world) note(format string, args ...any) {
	if w.tracing && !w.over {
		w.Trace = append(w.Trace, fmt.Sprintf("%8.3f ", w.clock.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) upTo(most time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(most)))
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// pick gives the zero value for no choices.
func pick[T any](w *world, choices ...T) (picked T) {
	if len(choices) == 0 {
		return picked
	}
	return choices[w.random.IntN(len(choices))]
}
