package contract_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/aws/queue"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// backlog counts a queue's messages, with those that were received but not deleted.
func (s stack) backlog(t *testing.T, url string) (total int) {
	t.Helper()
	out, err := sqs.NewFromConfig(s.cfg).GetQueueAttributes(s.ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &url, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	must(t, err)
	for _, name := range []string{"ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"} {
		count, err := strconv.Atoi(out.Attributes[name])
		must(t, err)
		total += count
	}
	return total
}

// drain receives until the agent's queue is empty.
func (s stack) drain(t *testing.T) (all []events.Instructions, problems error) {
	t.Helper()
	for receiver := queue.NewReceiver(s.cfg, s.cluster); s.backlog(t, s.QueueURL) > 0; {
		received, err := receiver.Receive(s.ctx)
		all, problems = append(all, received...), errors.Join(problems, err)
	}
	return all, problems
}

func instructionsArrive(t *testing.T, s stack) {
	whole := filled[events.Instructions]()
	whole.Gates = whole.Gates[:1]
	for _, message := range []events.Instructions{whole, {Config: "only a config"}} {
		must(t, queue.NewSender(s.cfg, s.QueueURL).Send(s.ctx, message))
		message.Version = events.Version
		reads(t, []events.Instructions{message})(s.drain(t))
	}
}

func bigInstructionsAreSplit(t *testing.T, s stack) {
	message := filled[events.Instructions]()
	message.Gates = nil
	message.Nodes = slices.Repeat(message.Nodes[:1], 1250) // More messages than one poll takes.
	for i := range message.Nodes {
		message.Nodes[i].Node = lifecycle.NodeName(fmt.Sprintf("sim-p-%04d", i))
		message.Nodes[i].Reason = strings.Repeat("x", 1000)
	}
	must(t, queue.NewSender(s.cfg, s.QueueURL).Send(s.ctx, message))
	parts, err := s.drain(t)
	must(t, err)
	var desires []events.Desire
	for _, part := range parts {
		same(t, "a part's config", message.Config, part.Config)
		desires = append(desires, part.Nodes...)
	}
	slices.SortFunc(desires, func(a, b events.Desire) int { return cmp.Compare(a.Node, b.Node) })
	same(t, "desires", message.Nodes, desires)
}

func unreadableMessagesAreDropped(t *testing.T, s stack) {
	for _, body := range []string{"hello", `{"version":99,"config":"new"}`, `{"version":1,"config":"good","added_later":true}`} {
		_, err := sqs.NewFromConfig(s.cfg).SendMessage(s.ctx, &sqs.SendMessageInput{QueueUrl: &s.QueueURL, MessageBody: &body})
		must(t, err)
	}
	received, err := s.drain(t)
	same(t, "received", []events.Instructions{{Version: 1, Config: "good"}}, received)
	failsWith(t, err, "dropped message", "invalid character", "version 99", "install the stack's version")
}

func missingQueueIsNamed(t *testing.T, s stack) {
	_, err := queue.NewReceiver(s.cfg, "typo").Receive(s.ctx)
	failsWith(t, err, "no queue nodewake-typo-agent", "--cluster")
}
