package local

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"

	"github.com/nodewake/nodewake/internal/cloud/wiring"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// streamPoll is Lambda's own rate: four times a second.
const streamPoll = 250 * time.Millisecond

// functions stands in for the Lambda service. Invocations run concurrently, as they do there.
type functions struct {
	faults   *faults
	log      *slog.Logger
	handlers atomic.Pointer[map[resources.Function]lambda.Handler]
}

func (f *functions) install(w wiring.Wiring) {
	c := w.Controller()
	f.handlers.Store(&map[resources.Function]lambda.Handler{
		resources.SlurmEvents:  lambda.NewHandler(c.SlurmEvent),
		resources.EC2Events:    lambda.NewHandler(c.EC2Event),
		resources.TableStreams: lambda.NewHandler(c.TableStream),
		resources.Sweeper:      lambda.NewHandler(c.Sweep),
		resources.Doctor:       lambda.NewHandler(w.Doctor().Examine),
	})
}

func (f *functions) invoke(function resources.Function, event []byte) error {
	if f.faults.drops(function) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := (*f.handlers.Load())[function].Invoke(ctx, event)
	if err != nil {
		f.log.Error("function failed", "function", function, "error", err)
	}
	return err
}

// deliver takes an event that a rule has matched.
func (f *functions) deliver(name string, event []byte) error {
	for _, route := range resources.Routes() {
		if name == Cluster.Function(route.Target) && f.handlers.Load() != nil {
			go func() { _ = f.invoke(route.Target, event) }()
			return nil
		}
	}
	return fmt.Errorf("no rule leads to a function named %q", name)
}

// serveDoctor answers a caller who waits, as Lambda's Invoke does.
func (f *functions) serveDoctor(w http.ResponseWriter, r *http.Request) {
	handlers := f.handlers.Load()
	if handlers == nil || !strings.HasSuffix(r.URL.Path, "/"+Cluster.Function(resources.Doctor)+"/invocations") {
		http.Error(w, `{"__type": "ResourceNotFoundException"}`, http.StatusNotFound)
		return
	}
	payload, err := io.ReadAll(r.Body)
	if err == nil {
		payload, err = (*handlers)[resources.Doctor].Invoke(r.Context(), payload)
	}
	if err != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		payload, _ = json.Marshal(map[string]string{"errorMessage": err.Error()})
	}
	_, _ = w.Write(payload) // It fails only when the client has gone.
}

// every calls do after each interval, until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			do()
		}
	}
}

// follow feeds a table's stream to its function. If it fails, sweeps make up for it.
func (f *functions) follow(ctx context.Context, cfg aws.Config, streamARN string) {
	client := dynamodbstreams.NewFromConfig(cfg)
	var position *string
	for ticks := time.Tick(streamPoll); ctx.Err() == nil; <-ticks {
		var err error
		if position == nil {
			position, err = streamStart(ctx, client, streamARN)
		} else {
			position, err = f.feed(ctx, client, position)
		}
		if err != nil && ctx.Err() == nil {
			f.log.Error("can't read a stream", "stream", streamARN, "error", err)
		}
	}
}

// streamStart finds the start of a stream. The emulator's have one shard.
func streamStart(ctx context.Context, client *dynamodbstreams.Client, arn string) (*string, error) {
	stream, err := client.DescribeStream(ctx, &dynamodbstreams.DescribeStreamInput{StreamArn: &arn})
	if err != nil {
		return nil, err
	}
	start, err := client.GetShardIterator(ctx, &dynamodbstreams.GetShardIteratorInput{
		StreamArn: &arn, ShardId: stream.StreamDescription.Shards[0].ShardId, ShardIteratorType: types.ShardIteratorTypeTrimHorizon,
	})
	if err != nil {
		return nil, err
	}
	return start.ShardIterator, nil
}

func (f *functions) feed(ctx context.Context, client *dynamodbstreams.Client, position *string) (*string, error) {
	out, err := client.GetRecords(ctx, &dynamodbstreams.GetRecordsInput{ShardIterator: position})
	if err != nil {
		return nil, err
	}
	var event lambdaevents.DynamoDBEvent
	for _, r := range out.Records {
		keys := map[string]lambdaevents.DynamoDBAttributeValue{}
		for name, value := range r.Dynamodb.Keys {
			if text, ok := value.(*types.AttributeValueMemberS); ok {
				keys[name] = lambdaevents.NewStringAttribute(text.Value)
			}
		}
		event.Records = append(event.Records, lambdaevents.DynamoDBEventRecord{
			EventName: string(r.EventName), Change: lambdaevents.DynamoDBStreamRecord{Keys: keys},
		})
	}
	if len(event.Records) > 0 {
		payload, err := json.Marshal(event)
		if err != nil {
			return nil, err
		}
		_ = f.invoke(resources.TableStreams, payload)
	}
	return out.NextShardIterator, nil
}
