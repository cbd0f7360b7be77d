// Package alarm reads and writes CloudWatch alarms.
package alarm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// perCall is the most alarms that one call lists or deletes.
const perCall = 100

// Found is an alarm as CloudWatch has it.
type Found struct {
	resources.Alarm
	// State is OK, ALARM or INSUFFICIENT_DATA. Reason is CloudWatch's own text.
	State, Reason string
	Since         time.Time
}

// Client is CloudWatch in one account and region.
type Client struct{ cloudWatch *cloudwatch.Client }

// New returns a client. It makes no call.
func New(cfg aws.Config) *Client { return &Client{cloudwatch.NewFromConfig(cfg)} }

// List returns the alarms whose names start with prefix.
func (c *Client) List(ctx context.Context, prefix string) ([]Found, error) {
	var found []Found
	pages := cloudwatch.NewDescribeAlarmsPaginator(c.cloudWatch, &cloudwatch.DescribeAlarmsInput{
		AlarmNamePrefix: &prefix, MaxRecords: aws.Int32(perCall),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the alarms %s*: %w", prefix, err)
		}
		for _, a := range page.MetricAlarms {
			found = append(found, Found{
				Alarm: definition(a), State: string(a.StateValue), Reason: aws.ToString(a.StateReason),
				Since: aws.ToTime(a.StateUpdatedTimestamp).UTC(),
			})
		}
	}
	return found, nil
}

// Put creates an alarm, or changes it and leaves its state.
func (c *Client) Put(ctx context.Context, a resources.Alarm) error {
	if _, err := c.cloudWatch.PutMetricAlarm(ctx, request(a)); err != nil {
		return fmt.Errorf("put alarm %s: %w", a.Name, err)
	}
	return nil
}

// Delete removes alarms. One that has gone already is no error, and the others are still deleted.
func (c *Client) Delete(ctx context.Context, names []string) error {
	for batch := range slices.Chunk(names, perCall) {
		_, err := c.cloudWatch.DeleteAlarms(ctx, &cloudwatch.DeleteAlarmsInput{AlarmNames: batch})
		if err != nil && !errors.As(err, new(*types.ResourceNotFound)) {
			return fmt.Errorf("delete %d alarms, such as %s: %w", len(batch), batch[0], err)
		}
	}
	return nil
}

// DeleteAll removes the alarms whose names start with prefix.
func (c *Client) DeleteAll(ctx context.Context, prefix string) error {
	found, err := c.List(ctx, prefix)
	if err != nil {
		return err
	}
	names := make([]string, len(found))
	for i, a := range found {
		names[i] = a.Name
	}
	return c.Delete(ctx, names)
}
