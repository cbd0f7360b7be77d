package noderules_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
)

func TestANodeThatRegisteredAfterItsBootWasGivenUpIsInService(t *testing.T) {
	in := noderules.Input{Desire: events.Desire{Wake: "w", State: events.Closed, WhileBooting: true}}
	for power, want := range map[events.Power]bool{events.PoweringUp: false, events.PoweredUp: true} {
		n := noderules.Node{NodeState: events.NodeState{Wake: "w", Power: power}}
		if got := n.InService(&in); got != want {
			t.Errorf("while %s, InService is %t", power, got)
		}
	}
}

func TestANodeWhoseReleaseWasLostIsInServiceOnceItHasWorkedAgain(t *testing.T) {
	n := noderules.Node{NodeState: events.NodeState{Wake: "w", Power: events.PoweredUp, IdleAt: time.Unix(200, 0)}, PowerDownSent: true}
	in := noderules.Input{Desire: events.Desire{Wake: "w", State: events.Off, IdleAt: time.Unix(100, 0)}}
	if !n.InService(&in) {
		t.Error("it is out of service")
	}
}
