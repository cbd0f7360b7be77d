package agent

import (
	"testing"

	"github.com/nodewake/nodewake/events"
)

func TestANodeThatRegisteredAfterItsBootTimedOutIsNoObstacle(t *testing.T) {
	r := startReshaping(t, 0)
	for whileBooting, want := range map[bool]events.WaitCause{true: "", false: events.WaitBrokenImage} {
		r.agent.host.Sleep(slowPoll)
		r.tell("p-n-2", events.Desire{State: events.Closed, Cause: events.WaitBrokenImage, WhileBooting: whileBooting})
		n := r.agent.Nodes["p-n-2"]
		if got := r.agent.obstacleOf(&n).Cause; got != want {
			t.Errorf("with WhileBooting %t the obstacle is %q, want %q", whileBooting, got, want)
		}
	}
}
