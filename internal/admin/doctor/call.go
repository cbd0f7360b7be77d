package doctor

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Call is the command's call to the function, timed by this host's clock.
type Call struct {
	SentAt, AnsweredAt time.Time
	Reply              Reply
	Err                error
}

// Findings gives the function's, after one about the call itself. On the head
// node, the call also times the clock where the agent couldn't.
func (c Call) Findings(release string, onHeadNode bool) []Finding {
	var own Findings
	switch {
	case c.Err != nil:
		own.Fail(c.Err.Error(), c.fix())
		own.Skip("the round trip, the clock, versions, permissions, subnets, types, images, quotas and the spot role weren't checked")
	case c.Reply.Release != release:
		own.Warn(fmt.Sprintf("the stack is %s and this command %s", c.Reply.Release, release), "finish the upgrade: deploy the stack, or install the stack's release here")
	}
	own.Pass("its doctor function answers")
	for i := range own {
		own[i].Check = "stack"
	}
	found := slices.Concat(own, c.Reply.Findings)
	for i, f := range found {
		if onHeadNode && f.Check == ClockCheck && f.Status == Skipped {
			var clock Findings
			clock.JudgeClock(c.SentAt.Sub(c.Reply.BeganAt), c.AnsweredAt.Sub(c.Reply.EndedAt))
			found[i], found[i].Check = clock[0], ClockCheck
		}
	}
	return found
}

func (c Call) fix() string {
	switch {
	case errors.Is(c.Err, ErrNoFunction):
		return "check the cluster's name and the region; if they are right, deploy this release of the stack"
	case errors.Is(c.Err, ErrDenied):
		return "use credentials that have the stack's OperatorPolicyArn or HeadNodePolicyArn"
	case errors.Is(c.Err, ErrBroken):
		return "read the function's log in CloudWatch, and deploy the stack again"
	}
	return "check the AWS credentials and region, and that this host can reach Lambda's API; a subnet with no NAT gateway needs a lambda endpoint"
}
