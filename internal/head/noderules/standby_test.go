package noderules_test

import (
	"testing"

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
