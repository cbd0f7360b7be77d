package noderules

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// steps gives the next step of each node of one pool, under a gate.
func steps(gate *events.Gate, states ...string) []string {
	var g events.Gate
	if gate != nil {
		g = *gate
		g.At = time.Unix(1, 0)
	}
	member := func(i int) (Node, Input) {
		n := after(asleep, states[i])
		n.Node, n.Pool = lifecycle.NodeName(fmt.Sprint("p-n-", i+1)), "n"
		in := Input{Shown: shown(states[i]), Gating: n.Gating(g, ""), Now: later()}
		if n.Power == events.PoweringDown {
			in.Desire = events.Desire{Wake: n.Wake, State: events.Off, InstanceGone: true}
		}
		return n, in
	}
	limit, limited := g.Limit("n")
	got := make([]string, len(states))
	for i := range states {
		n, in := member(i)
		if limited && slices.Contains(PastLimit(limit, len(states), member), n.Node) {
			in.Gating = Gating{ClosedFor: limit.Reason}
		}
		got[i] = string(n.Step(in).Update.State)
	}
	return got
}

func TestGates(t *testing.T) {
	const (
		closed    = "IDLE+DRAIN+POWERED_DOWN; nodewake: full"
		admins    = "IDLE+DRAIN+POWERED_DOWN; mine"
		allocated = "MIXED+POWERED_DOWN"
		released  = "IDLE+POWERING_DOWN"
	)
	limit := func(awake, static int) *events.Gate {
		return &events.Gate{Limits: []events.Limit{{Awake: awake, Reason: "full"}}, Static: map[string]int{"n": static}}
	}
	for _, c := range []struct {
		story        string
		gate         *events.Gate
		states, want []string
	}{
		{"before the first gate nothing is opened", nil, []string{asleep, closed}, []string{"", ""}},
		{"an open gate leaves an admin's drain", &events.Gate{}, []string{closed, admins, released}, []string{"IDLE", "", "RESUME"}},
		{"a pause closes only sleeping nodes", limit(0, 0), []string{asleep, closed, admins, allocated, booting, "IDLE"}, []string{"DRAIN", "", "", "", "", ""}},
		{"a released node never opens on its way to being closed", limit(0, 0), []string{released}, []string{"DRAIN"}},
		{"awake nodes use up the room", limit(2, 0), []string{admins, asleep, asleep, booting}, []string{"", "", "DRAIN", ""}},
		{"an open node stays open", limit(1, 0), []string{closed, asleep}, []string{"", ""}},
		{"static nodes get the room first", limit(1, 2), []string{closed, asleep}, []string{"IDLE", "DRAIN"}},
		{"static nodes wake once", &events.Gate{Static: map[string]int{"n": 3}}, []string{asleep, asleep + "+POWER_UP", admins, asleep}, []string{"POWER_UP", "", "", ""}},
		{"a probe goes beside the nodes that are up", &events.Gate{Limits: []events.Limit{{Awake: 1, UntilUp: true, Reason: "full"}}}, []string{"IDLE", closed, closed}, []string{"", "IDLE", ""}},
		{"another pool's limit", &events.Gate{Limits: []events.Limit{{Pools: []string{"m"}}}}, []string{asleep}, []string{""}},
	} {
		if diff := cmp.Diff(c.want, steps(c.gate, c.states...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.story, diff)
		}
	}
}

func TestANodeIsNotFailedUnderAJobThatWouldDieOfIt(t *testing.T) {
	node, d := after(booting), events.Desire{Wake: "w1", State: events.Closed, WhileBooting: true, IfRequeueable: true}
	node.Node = "n"
	batch := slurm.Job{Key: "1", State: slurm.JobConfiguring, Requeueable: true, Nodes: []lifecycle.NodeName{"n"}}
	srun := slurm.Job{Key: "2", State: slurm.JobConfiguring, Nodes: batch.Nodes}
	for want, jobs := range map[slurm.Transition][]slurm.Job{slurm.SetDrain: {batch}, "": {batch, srun}} {
		seen := node
		seen.ObserveQueue(NewQueue(jobs, nil, func(lifecycle.NodeName) bool { return false }), later())
		if got := steer(seen, shown(booting), d, Gating{}).Update.State; got != want {
			t.Errorf("with %d jobs the step is %q, want %q", len(jobs), got, want)
		}
	}
}

func TestAWakeBeginsWithTheAllocationUnlessAnOlderOneLingers(t *testing.T) {
	l := Reading{Now: time.Unix(1_900_000_000, 0), ResumesAtOnce: true, NewWake: func() lifecycle.WakeID { return "new" }}
	allocated := shown("MIXED+POWERED_DOWN")
	early := l.observe(after(asleep), allocated, Hooks{})
	if resumed := l.observe(early, shown(booting), Hooks{ResumedAt: l.Now.Add(time.Second)}); !early.Early || early.Power != events.PoweringUp ||
		resumed.Early || resumed.Wake != "new" || !resumed.ResumedAt.Equal(l.Now) {
		t.Errorf("allocated it is %+v, and resumed %+v, want one wake that is early at first", early.NodeState, resumed.NodeState)
	}
	if got := l.observe(after(booting, "IDLE", asleep), allocated, Hooks{}); got.Early || got.Wake != "w1" {
		t.Errorf("beside an older wake it is %+v", got.NodeState)
	}
}
