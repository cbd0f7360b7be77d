package agent

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/policy"
)

// guardWatcher can refuse guards, and notes how many nodes were guarded when a restart had Slurm schedule.
type guardWatcher struct {
	Slurm
	refuses            bool
	guardedAtReopening int
	beforeDeletion     func()
}

func (w *guardWatcher) CreateGuard(ctx context.Context, g slurm.Guard) error {
	if w.refuses {
		return errors.New("access denied")
	}
	return w.Slurm.CreateGuard(ctx, g)
}

func (w *guardWatcher) DeleteReservation(ctx context.Context, name string) error {
	if w.beforeDeletion != nil {
		w.beforeDeletion()
	}
	return w.Slurm.DeleteReservation(ctx, name)
}

func (w *guardWatcher) SaveAndSchedule(ctx context.Context) error {
	shown, _ := w.Reservations(ctx)
	for _, guard := range shown {
		w.guardedAtReopening = max(w.guardedAtReopening, len(guard.Nodes))
	}
	return w.Slurm.SaveAndSchedule(ctx)
}

func TestACapacityBlocksNodesAreNeverOpenWithoutTheirGuard(t *testing.T) {
	r := startWithPolicy(t)
	watcher := &guardWatcher{Slurm: r.slurm}
	r.agent.Slurm, r.agent.config.Slurm = watcher, watcher
	former := policyOf(t, true).Pools
	push := func(digest string, purchase policy.Purchase, nodes int) {
		p := policyOf(t, true)
		p.Pools[0].Purchase, p.Pools[0].MaxNodes, p.Pools[0].Launch.CapacityReservation = purchase, nodes, "cr-1"
		r.agent.take(delivery{version: "any", partitions: []record.Partition{{Name: "p", Digest: digest, Policy: p, Former: former}}})
		former = p.Pools
		r.runFor(time.Minute)
	}
	want := func(when string, guards int, closed bool) []slurm.Reservation {
		t.Helper()
		shown, _ := r.slurm.Reservations(t.Context())
		if node := r.slurm.Node("p-n-1").Shown(); len(shown) != guards || node.Has(slurm.Drain) != closed {
			t.Fatalf("%s, Slurm has the reservations %v and the node %+v", when, shown, node)
		}
		return shown
	}
	gate := events.Gate{Partition: "p", At: r.clock.Now(), Blocks: map[string]events.Block{"n": {ID: "cr-1", JobsEndBy: r.clock.Now().Add(time.Hour)}}}
	r.agent.take(delivery{Instructions: events.Instructions{Gates: []events.Gate{gate}}})
	push("block", policy.CapacityBlock, 4)
	want("with a block", 1, false)

	push("larger", policy.CapacityBlock, 6)
	if watcher.guardedAtReopening != 6 {
		t.Errorf("the partition reopened with %d of 6 nodes guarded", watcher.guardedAtReopening)
	}

	watcher.refuses = true
	r.must(r.slurm.DeleteReservation(t.Context(), want("after a resize", 1, false)[0].Name))
	r.runFor(checkGuardsEvery + 5*time.Second)
	want("while Slurm refuses the guard", 0, true)
	watcher.refuses = false
	r.runFor(5 * time.Second)
	want("once it takes it", 1, false)

	push("on-demand", policy.OnDemand, 6)
	want("without a block", 0, false)
}

func TestAnOldBlocksGuardStaysUntilItsNodesAreClosed(t *testing.T) {
	r := startReshaping(t, time.Second)
	watcher := &guardWatcher{Slurm: r.slurm}
	r.agent.Slurm = watcher
	enter := func(id string, left time.Duration) {
		p := policyOf(t, true)
		p.Pools[0].Purchase, p.Pools[0].Launch.CapacityReservation = policy.CapacityBlock, id
		r.agent.partitions = map[string]*record.Partition{"p": {Name: "p", Policy: p}}
		r.agent.Gates["p"] = events.Gate{Partition: "p", At: r.clock.Now(), Blocks: map[string]events.Block{"n": {ID: id, JobsEndBy: r.clock.Now().Add(left)}}}
	}
	enter("cr-1", time.Hour)
	r.runFor(time.Second)

	deletions := 0
	watcher.beforeDeletion = func() {
		deletions++
		if node := r.slurm.Node("p-n-2").Shown(); !node.Has(slurm.Drain) {
			t.Errorf("a job that outlasts the old block could start on %+v", node)
		}
	}
	enter("cr-2", 48*time.Hour)
	r.tell("p-n-2", events.Desire{State: events.Closed, Reason: "its pool has left the block"})
	r.runFor(time.Second)
	if deletions != 1 {
		t.Errorf("%d reservations were deleted, want the old block's", deletions)
	}
}
