// Package bus puts the agent's reports on the cluster's EventBridge bus.
package bus

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/version"
)

// maxDetail leaves room for the envelope within 256 KiB, which is the least
// that EventBridge and Lambda's asynchronous calls take.
const maxDetail = 240_000

type api interface {
	PutEvents(context.Context, *eventbridge.PutEventsInput, ...func(*eventbridge.Options)) (*eventbridge.PutEventsOutput, error)
}

// Bus is one cluster's event bus.
type Bus struct {
	client api
	name   string
}

// New returns the bus of a cluster.
func New(cfg aws.Config, cluster resources.Cluster) *Bus {
	return &Bus{client: eventbridge.NewFromConfig(cfg), name: cluster.Bus()}
}

// Publish sends a report, as several events if it is too large for one.
func (b *Bus) Publish(ctx context.Context, kind events.DetailType, report events.Report) error {
	report.Version, report.Release = events.Version, version.String()
	const surelyTooMany = 1200 // Encoding them only to find that out takes much memory.
	if len(report.Nodes) > surelyTooMany {
		return b.publishHalves(ctx, kind, report)
	}
	detail, err := json.Marshal(report)
	if err != nil {
		return fmt.Errorf("encode a report: %w", err)
	}
	if len(detail) > maxDetail && len(report.Nodes) > 1 {
		return b.publishHalves(ctx, kind, report)
	}
	out, err := b.client.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{{
		EventBusName: aws.String(b.name), Source: aws.String(events.SlurmSource),
		DetailType: aws.String(string(kind)), Detail: aws.String(string(detail)),
	}}})
	if err != nil {
		return fmt.Errorf("put an event on %s: %w", b.name, err)
	}
	for _, entry := range out.Entries { // Entries fail one by one inside an HTTP 200.
		if entry.ErrorCode != nil {
			return fmt.Errorf("put an event on %s: %s: %s", b.name, *entry.ErrorCode, aws.ToString(entry.ErrorMessage))
		}
	}
	return nil
}

func (b *Bus) publishHalves(ctx context.Context, kind events.DetailType, report events.Report) error {
	cut := middle(report.Nodes)
	first, second := report, report
	first.Nodes, second.Nodes, second.Config, second.Gates, second.Unused = report.Nodes[:cut], report.Nodes[cut:], nil, nil, nil
	if err := b.Publish(ctx, kind, first); err != nil {
		return err
	}
	return b.Publish(ctx, kind, second)
}

// middle is where to split nodes: as near half way as it can be without separating
// one job's adjacent nodes, which launch together only if they arrive together.
func middle(nodes []events.NodeState) int {
	half := len(nodes) / 2
	for offset := range half + 1 {
		for _, cut := range []int{half - offset, half + offset} {
			if cut > 0 && cut < len(nodes) && !sameJob(nodes[cut-1], nodes[cut]) {
				return cut
			}
		}
	}
	return half
}

func sameJob(a, b events.NodeState) bool { return a.Job.ID != "" && a.Job.ID == b.Job.ID }
