package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"
)

const (
	// Sweeps repeat what still matters, so an agent that was away has no use for a backlog.
	instructionRetention = 5 * time.Minute
	// These two are the most that SQS allows.
	longPoll            = 20 * time.Second
	deadLetterRetention = 14 * 24 * time.Hour
)

func (b *builder) addMessaging() {
	b.bus = awsevents.NewEventBus(b.scope, jsii.String("Bus"), &awsevents.EventBusProps{
		EventBusName: jsii.String(b.name.Bus()),
	})
	b.agentQueue = awssqs.NewQueue(b.scope, jsii.String("AgentQueue"), &awssqs.QueueProps{
		QueueName:              jsii.String(b.name.AgentQueue()),
		RetentionPeriod:        duration(instructionRetention),
		ReceiveMessageWaitTime: duration(longPoll),
		Encryption:             awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:             jsii.Bool(true),
	})
	b.deadLetters = awssqs.NewQueue(b.scope, jsii.String("DeadLetters"), &awssqs.QueueProps{
		QueueName:       jsii.String(b.name.DeadLetterQueue()),
		RetentionPeriod: duration(deadLetterRetention),
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      jsii.Bool(true),
	})
}

func duration(d time.Duration) awscdk.Duration {
	return awscdk.Duration_Seconds(jsii.Number(d.Seconds()))
}
