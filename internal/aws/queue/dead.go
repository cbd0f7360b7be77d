package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// DeadLetters is the queue of the events that failed on every try.
type DeadLetters struct {
	client *sqs.Client
	name   string
}

// NewDeadLetters returns a cluster's queue. It makes no call.
func NewDeadLetters(cfg aws.Config, cluster resources.Cluster) DeadLetters {
	return DeadLetters{sqs.NewFromConfig(cfg), cluster.DeadLetterQueue()}
}

// Count is about how many letters there are, with those being handled.
func (d DeadLetters) Count(ctx context.Context) (count int, err error) {
	url, err := findURL(ctx, d.client, d.name)
	if err != nil {
		return 0, err
	}
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
	out, err := d.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: names})
	if err != nil {
		return 0, fmt.Errorf("count the letters in %s: %w", d.name, err)
	}
	for _, name := range names {
		n, _ := strconv.Atoi(out.Attributes[string(name)])
		count += n
	}
	return count, nil
}

// Drain offers each letter once, and removes those that handle returns nil for.
func (d DeadLetters) Drain(ctx context.Context, handle func(body []byte) error) error {
	url, err := findURL(ctx, d.client, d.name)
	if err != nil {
		return err
	}
	var failures []error
	for offered, fresh := map[string]bool{}, true; fresh; {
		out, err := d.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url, MaxNumberOfMessages: 10, WaitTimeSeconds: 1})
		if err != nil {
			return errors.Join(append(failures, fmt.Errorf("read %s: %w", d.name, err))...)
		}
		fresh = false
		for _, m := range out.Messages {
			if offered[aws.ToString(m.MessageId)] {
				continue
			}
			offered[aws.ToString(m.MessageId)], fresh = true, true
			if err = handle([]byte(aws.ToString(m.Body))); err == nil {
				_, err = d.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: m.ReceiptHandle})
			}
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
