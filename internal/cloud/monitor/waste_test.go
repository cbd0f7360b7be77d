package monitor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

const wasted = "wasted-spend"

// wantNamed checks the instances that the alarm names, and the cost that its notice would quote.
func (w *world) wantNamed(usd string, named ...string) {
	w.t.Helper()
	watch, err := w.Watch(w.t.Context())
	must(w.t, err)
	var got []string
	for _, found := range watch.Waste.Named() {
		got = append(got, fmt.Sprint(found.Instance, " ", found.Cause))
	}
	w.same("named", named, got)
	w.wantCost(usd)
}

func (w *world) wantCost(usd string) {
	w.t.Helper()
	found, err := w.alarms.List(w.t.Context(), cluster.AlarmPrefix()+wasted)
	must(w.t, err)
	if found[0].State != "ALARM" || !strings.Contains(found[0].Reason, "["+usd+"]") {
		w.t.Fatalf("the alarm is %s: %s; want it raised at %s USD an hour", found[0].State, found[0].Reason, usd)
	}
}

// passInTouch lets minutes go by with a snapshot in each.
func (w *world) passInTouch(minutes int) {
	for range minutes {
		w.AgentRecord.Version, w.AgentRecord.SeenAt = 1, w.now()
		w.pass(time.Minute)
	}
}

// replan runs the real planner's first round on a node, and stores what it decides.
func (w *world) replan(n *record.Node) {
	n.Version, n.Slurm.Wake, n.Slurm.Instance = 1, n.Wake.Wake, n.Wake.InstanceID
	state := plan.NewState()
	state.Nodes[n.Name], state.Partitions["p"], state.Ledgers["p"] = n, new(w.PartitionTable["p"]), &record.Ledger{Partition: "p"}
	for _, step := range plan.Next(plan.Stack{}, state, plan.Observation{}, w.now()).Nodes {
		*n = step.Node
	}
}

func (w *world) setIdleTimeout(d time.Duration) {
	w.PartitionTable["p"].Policy.Pools[0].IdleTimeout = d
}

func TestEachWayToBillForNothingRaisesTheAlarm(t *testing.T) {
	for story, c := range map[string]struct {
		cause record.WasteCause
		edit  func(*world, *record.Node)
	}{
		"a job is stuck in COMPLETING": {record.Completing, func(w *world, n *record.Node) { n.Slurm.Busy, n.Slurm.CompletingAt = true, w.now() }},
		"the pool has no policy":       {record.NoPolicy, func(_ *world, n *record.Node) { n.Slurm.Pool = "other" }},
		"a new agent omits a busy node": {record.Unreported, func(w *world, n *record.Node) {
			n.Slurm.Busy, w.AgentRecord.Epoch = true, 2
		}},
		"no heartbeat backs a busy node's report": {record.Unreported, func(_ *world, n *record.Node) {
			n.Slurm.Busy, n.Slurm.Stamp.Epoch = true, 2
		}},
		"an idle node isn't powered down": {record.NotReleased, func(w *world, n *record.Node) {
			w.setIdleTimeout(time.Minute)
			n.Slurm.IdleAt = w.now().Add(-time.Hour)
			w.replan(n)
		}},
		"a hung boot isn't closed": {record.NotReleased, func(w *world, n *record.Node) {
			n.Slurm.Power, n.Slurm.Busy, n.Wake.RegisteredAt = events.PoweringUp, true, time.Time{}
			n.Wake.Failure = record.Failure{Cause: "register-timeout", Reason: "no registration"}
			w.replan(n)
		}},
		"a released node gets no fence": {record.NotReleased, func(_ *world, n *record.Node) { n.Slurm.Power = events.PoweredDown }},
		"the termination keeps failing": {record.NotTerminated, func(w *world, n *record.Node) {
			n.Slurm.Power = events.PoweringDown
			w.InstanceTable[n.Wake.InstanceID] = record.Instance{ID: n.Wake.InstanceID, Owner: record.OwnedByTermination}
		}},
		"an ended wake keeps its instance": {record.NotTerminated, func(_ *world, n *record.Node) {
			n.Slurm.Busy, n.Ended, n.Wake = true, []record.Wake{n.Wake}, record.Wake{}
		}},
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			nodes := w.start(1, fast)
			w.change(nodes, func(n *record.Node) { c.edit(w, n) })
			w.passInTouch(9)
			w.wantNotices()
			w.passInTouch(2)
			w.wantNamed("21.96", "i-p-n-1 "+string(c.cause))
			w.change(nodes, released)
			w.passInTouch(1)
			w.wantRaised()
			w.wantNotices(wasted)
		})
	}
}

func TestWorkAClockOrAnAdminsWordRaisesNothing(t *testing.T) {
	for story, edit := range map[string]func(*world, *record.Node){
		"it runs a job": func(_ *world, n *record.Node) { n.Slurm.Busy = true },
		"it drains with a job": func(w *world, n *record.Node) {
			n.Slurm.Busy, n.Wake.Failure = true, record.Failure{Cause: "recycled", Reason: "recycled"}
			w.replan(n)
		},
		"its idle timeout runs": func(w *world, n *record.Node) {
			w.setIdleTimeout(48 * time.Hour)
			n.Slurm.IdleAt = w.now()
			w.replan(n)
		},
		"an admin has drained it for good": func(w *world, n *record.Node) {
			w.PartitionTable["p"].Policy.Pools[0].Drains.GivenTimeout = policy.Never
			n.Slurm.Hold, n.Slurm.IdleAt = events.Hold{By: events.HeldByAdmin, Reason: "look"}, w.now().Add(-48*time.Hour)
			w.replan(n)
		},
		"it is a spare node": func(w *world, n *record.Node) {
			w.setIdleTimeout(time.Minute)
			w.PartitionTable["p"].Policy.Pools[0].SpareNodes = 1
			n.Slurm.Standby, n.Slurm.IdleAt = lifecycle.Standby{Purpose: lifecycle.Spare}, w.now().Add(-48*time.Hour)
			w.replan(n)
		},
		"it is up ahead of a job": func(w *world, n *record.Node) {
			w.setIdleTimeout(time.Minute)
			n.Slurm.Standby, n.Slurm.IdleAt = lifecycle.Standby{Purpose: lifecycle.BeginTime, Until: w.now().Add(time.Hour)}, w.now().Add(-time.Hour)
			w.replan(n)
		},
		"Slurm exempts it": func(_ *world, n *record.Node) { n.Slurm.Pool, n.Slurm.Kept = "other", true },
		"an admin keeps it": func(w *world, n *record.Node) {
			n.Slurm.Pool, w.orders.Keep = "other", map[lifecycle.NodeName]time.Time{n.Name: w.now().Add(48 * time.Hour)}
		},
		"EC2 lists it as stopped": func(w *world, n *record.Node) {
			n.Slurm.Power, w.listing = events.PoweredDown, []record.Sighting{{ID: n.Wake.InstanceID, State: record.Stopped}}
		},
		"a warm instance boots": func(w *world, _ *record.Node) {
			w.InstanceTable["i-warm"] = record.Instance{ID: "i-warm", Owner: record.OwnedByWarmPool}
			w.listing = []record.Sighting{{ID: "i-warm", State: record.Running}}
		},
	} {
		t.Run(story, func(t *testing.T) {
			w := newWorld(t)
			w.change(w.start(1, fast), func(n *record.Node) { edit(w, n) })
			w.passInTouch(30)
			w.wantNotices()
		})
	}
}

func TestALostHeadNodeRaisesTheAlarmWithinFourMinutes(t *testing.T) { // CloudWatch may take the fifth.
	for offset := time.Second; offset < time.Minute; offset += 19 * time.Second {
		for story, outage := range map[string]func(*world){
			"the agent is gone": func(w *world) { w.pass(4 * time.Minute) },
			"slurmctld is dead": func(w *world) {
				w.AgentRecord.SlurmLostAt = w.now()
				w.passInTouch(4)
			},
		} {
			t.Run(fmt.Sprint(story, " at ", offset), func(t *testing.T) {
				w := newWorld(t)
				w.change(w.start(2, fast)[:1], func(n *record.Node) { n.Slurm.Busy = true })
				w.pass(offset)
				w.AgentRecord.Version, w.AgentRecord.SeenAt = 1, w.now()
				outage(w)
				w.wantRaised("silent-agent", wasted)
				w.wantNamed("43.92", "i-p-n-1 out-of-touch", "i-p-n-2 out-of-touch")

				// The releases that are due after a long outage get their usual time.
				w.pass(10 * time.Minute)
				w.AgentRecord.SlurmLostAt = time.Time{}
				w.change([]lifecycle.NodeName{"p-n-2"}, func(n *record.Node) { n.Slurm.Power = events.PoweringDown })
				w.passInTouch(1)
				w.wantRaised()
			})
		}
	}
}

func TestASlowRestartOfSlurmctldRaisesNothing(t *testing.T) {
	w := newWorld(t)
	w.start(1, fast)
	w.passInTouch(1)
	w.AgentRecord.SlurmLostAt = w.now()
	w.passInTouch(2)
	w.AgentRecord.SlurmLostAt = time.Time{}
	w.passInTouch(10)
	w.wantNotices()
}

func TestAnOrphanIsNamedThroughPushesAndFailedListings(t *testing.T) {
	w := newWorld(t)
	w.listing = []record.Sighting{{ID: "i-odd", State: record.Running, InstanceType: "unheard.of"}}
	w.passInTouch(14)
	w.push("q", policy.SLO{})
	w.wantNotices()
	w.passInTouch(2)
	w.wantNamed("0.01", "i-odd orphaned")

	// No policy has this type, so its price is the built-in one.
	w.listing[0].InstanceType = "c7a.16xlarge"
	w.passInTouch(1)
	w.listingFails = true
	w.passInTouch(5)
	if watch, _ := w.Watch(t.Context()); watch.Waste.Summary() != "1 instance may be billing for nothing, at up to 3.28 USD an hour" {
		t.Errorf("the report is %+v", watch.Waste)
	}
	w.listing[0].State, w.listingFails = record.Terminated, false
	w.passInTouch(1)
	w.wantRaised()
	w.wantNotices(wasted)
}

func TestTheCostCoversMoreInstancesThanAreRemembered(t *testing.T) {
	w := newWorld(t)
	w.change(w.start(250, fast), func(n *record.Node) { n.Slurm.Power = events.PoweredDown })
	w.passInTouch(11)
	w.wantCost("5490")
}

func TestAStreamOfLargeReleasesRaisesNothing(t *testing.T) {
	w := newWorld(t)
	for range 12 {
		nodes := w.start(210, 0)
		w.change(nodes, func(n *record.Node) { n.Slurm.Power = events.PoweringDown })
		w.passInTouch(1)
		w.change(nodes, released)
	}
	w.wantNotices()
}
