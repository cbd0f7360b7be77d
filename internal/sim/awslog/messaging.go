package awslog

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
)

func readSQS(r request) reading {
	read := reading{operation: r.target()}
	var in struct{ QueueURL, QueueName string }
	if json.Unmarshal(r.body, &in) == nil && in.QueueURL+in.QueueName != "" {
		// IAM has no actions for batches.
		action := "sqs:" + strings.TrimSuffix(read.operation, "Batch")
		read.needs = []Need{{Action: action, Resource: r.arn(cmp.Or(in.QueueName, path.Base(in.QueueURL)))}}
	}
	return read
}

func readEventBridge(r request) reading {
	read := reading{operation: r.target()}
	var in struct {
		Entries []struct{ EventBusName, Source, DetailType string }
	}
	if json.Unmarshal(r.body, &in) != nil {
		return read
	}
	for _, entry := range in.Entries {
		bus := cmp.Or(entry.EventBusName, "default")
		if !strings.HasPrefix(bus, "arn:") {
			bus = r.arn("event-bus/" + bus)
		}
		read.needs = append(read.needs, Need{
			Action: "events:" + read.operation, Resource: bus,
			Facts: Facts{"events:source": {entry.Source}, "events:detail-type": {entry.DetailType}},
		})
	}
	return read
}
