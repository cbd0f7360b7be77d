package emulator

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// CreateAlarms creates the alarms that a cluster's stack would, and returns the
// ARN of their topic. CloudWatch must be served by package fakecloudwatch.
func CreateAlarms(ctx context.Context, cfg aws.Config, cluster resources.Cluster) (topic string, err error) {
	topic = "arn:aws:sns:" + Region + ":" + Account + ":" + cluster.AlarmTopic()
	client := alarm.New(cfg)
	for _, a := range cluster.Alarms(topic) {
		if err := client.Put(ctx, a); err != nil {
			return "", err
		}
	}
	return topic, nil
}
