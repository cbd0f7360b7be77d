package monitor_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestAStartCountsOnceWhateverFollows(t *testing.T) {
	for story, follow := range map[string]func(*record.Node){
		"it goes idle":      func(n *record.Node) { n.Wake.IdleAt = n.Wake.JobStartedAt },
		"it is interrupted": func(n *record.Node) { n.Wake.InterruptedAt, n.Wake.Failure.Cause = n.Wake.JobStartedAt, "notice" },
		"its wake ends":     func(n *record.Node) { n.Ended, n.Wake = []record.Wake{n.Wake}, record.Wake{} },
		"it gets a new id":  func(n *record.Node) { n.Wake.Wake = "new" },
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			w.change(w.start(1, fast), follow)
			w.pass(slow)
			w.wantCounted(1, 0, 0)
		})
	}
}

func TestARestoredRecordIsNoStart(t *testing.T) {
	w := newWorld(t)
	w.events.NodeChanged(record.Node{}, w.NodeTable[w.start(1, fast)[0]])
	w.wantCounted(1, 0, 0)
}

func TestAWakeThatWentBackToTheQueueIsNeitherStartNorFailure(t *testing.T) {
	w := newWorld(t)
	w.change(w.wake(3), func(n *record.Node) { n.Wake.Failure.Cause = "over-budget" })
	w.change(w.wake(3), func(n *record.Node) { n.Slurm.Power, n.Wake.InstanceID = events.PoweringDown, "" })
	w.pass(time.Hour)
	w.wantCounted(0, 0, 0)
	w.wantNotices()
}

func TestAStartWhoseJobWasCancelledIsJudgedByItsRegistration(t *testing.T) {
	w := newWorld(t)
	nodes := w.wake(1)
	w.pass(fast)
	w.change(nodes, func(n *record.Node) { n.Wake.Outcome, n.Wake.RegisteredAt = lifecycle.Started, w.now() })
	w.wantCounted(1, 0, 0)
}

func TestAWakeAheadOfItsJobIsJudgedByItsRegistration(t *testing.T) {
	w := newWorld(t)
	nodes := w.wake(2)
	w.change(nodes, func(n *record.Node) {
		n.Wake.AllocatedAt, n.Wake.StandbyUse.WokenFor = time.Time{}, lifecycle.BeginTime
	})
	w.pass(fast)
	w.change(nodes, func(n *record.Node) { n.Wake.Outcome, n.Wake.RegisteredAt = lifecycle.Started, w.now() })
	w.pass(slow)
	w.change(nodes, func(n *record.Node) { n.Wake.JobStartedAt = w.now() })
	w.wantCounted(2, 0, 0)
}

func TestARefusedLaunchRaisesAnAlarmAtOnce(t *testing.T) {
	w := newWorld(t)
	nodes := w.wake(1)
	w.change(nodes, failed)
	w.wantRaised("failed-starts")
	w.pass(slow)
	w.change(nodes, released)
	w.wantCounted(0, 1, 1)
}

func TestASlowStartThatNoSweepSawOverdueCounts(t *testing.T) {
	w := newWorld(t)
	w.change(w.start(3, 5*time.Minute+10*time.Second), released)
	w.wantRaised(slo)
	w.pass(slow)
	w.wantCounted(0, 3, 0)
}

func TestRacesCountAStartOnce(t *testing.T) {
	for story, race := range map[string]func(*world, []lifecycle.NodeName){
		"it starts during the sweep": func(w *world, nodes []lifecycle.NodeName) { w.change(nodes, w.started) },
		"two sweeps run at once":     func(w *world, _ []lifecycle.NodeName) { w.survey(w.newMonitor()) },
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			nodes := w.wake(1)
			w.pass(5 * time.Minute) // The next write is the one that counts the start.
			w.Around = func(call string, effect func() error) error {
				if call == "PutWatch" {
					w.Around = nil
					race(w, nodes)
				}
				return effect()
			}
			w.pass(slow - 5*time.Minute)
			w.change(nodes, w.started)
			w.wantCounted(0, 1, 0)
		})
	}
	t.Run("a sweep comes between two starts", func(t *testing.T) {
		w := newWorld(t)
		nodes := w.wake(2)
		w.pass(6*time.Minute - time.Millisecond)
		w.change(nodes[:1], w.started)
		w.pass(time.Millisecond)
		w.change(nodes[1:], w.started)
		w.wantCounted(0, 2, 0)
	})
}

func TestABurstOfStartsSharesOneRead(t *testing.T) {
	for _, broken := range []error{nil, errors.New("throttled")} {
		w := newWorld(t)
		var failure error
		reads := 0
		w.Around = func(call string, effect func() error) error {
			if call != "Partitions" {
				return effect()
			}
			reads++
			return errors.Join(effect(), failure)
		}
		w.start(1, fast)
		failure = broken
		w.start(100, fast)
		w.wantCounted(101, 0, 0)
		if reads != 2 {
			t.Errorf("with error %v, two bursts took %d reads", broken, reads)
		}
	}
}
