package agent

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/makeroom"
	"github.com/nodewake/nodewake/internal/head/prolog"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

func TestTimersAreInOrder(t *testing.T) {
	const longestSQSPoll = 20 * time.Second
	for _, c := range []struct {
		shorter, longer time.Duration
		otherwise       string
	}{
		{longestRest, prolog.Lease, "a waiting prolog gives up between two turns"},
		{longestQuietPoll, prolog.Lease, "a waiting prolog gives up between two turns"},
		{bootPoll, prolog.Lease, "a waiting prolog gives up between two turns"},
		{launchPoll, prolog.Lease, "a waiting prolog gives up between two turns"},
		{makeroom.PostponeBy, eligibleSoon, "a job that can never fit isn't postponed again in time"},
		{relistParkedEvery + repairPoll, eligibleSoon, "a job's begin time comes between two listings"},
		{slowPoll, continuousWithin, "ordinary turns count as gaps"},
		{2 * resources.SweepInterval, answerSuspectsFor, "a snapshot erases the answer about an orphan before a sweep reads it"},
		{longestSQSPoll, receiveTimeout, "a healthy long poll is cut off"},
		{longestQuietPoll + publishTimeout + 2*longestBackoff, record.AgentSilentAfter, "one hung call has the cloud take the agent for silent"},
	} {
		if c.shorter >= c.longer {
			t.Errorf("%v must be under %v, or %s", c.shorter, c.longer, c.otherwise)
		}
	}
}
