package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambdadestinations"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambdaeventsources"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

const (
	// By this age, sweeps have done whatever an event would have.
	maxEventAge = 10 * time.Minute
	// This is the most that Lambda allows for an asynchronous call. It suits a
	// stream too, where a record that keeps failing blocks those behind it.
	retries = 2
)

func (b *builder) addTriggers() {
	group := b.group("Rules")
	for _, route := range resources.Routes() {
		props := &awsevents.RuleProps{EventPattern: &awsevents.EventPattern{
			Source:     jsii.Strings(route.Pattern.Source...),
			DetailType: jsii.Strings(route.Pattern.DetailType...),
		}}
		if !route.OnDefaultBus {
			props.EventBus = b.bus
		}
		b.addRule(group, route.Target, props)
	}
	b.addRule(group, resources.Sweeper, &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Rate(duration(resources.SweepInterval)),
	})
	// CloudFormation calls it asynchronously too. A failed call means that CloudFormation never got its answer.
	b.boundRetries(b.functions[resources.StackEvents])
	for _, t := range resources.Tables() {
		if t.Streams {
			b.addStream(t)
		}
	}
}

// addRule sends a rule's events to a function. An event can fail at two steps, so
// both have limited retries: EventBridge's hand-over to Lambda, and Lambda's call.
func (b *builder) addRule(scope constructs.Construct, target resources.Function, props *awsevents.RuleProps) {
	function := b.functions[target]
	props.RuleName = jsii.String(b.name.Function(target))
	rule := awsevents.NewRule(scope, jsii.String(string(target)), props)
	rule.AddTarget(awseventstargets.NewLambdaFunction(function, &awseventstargets.LambdaFunctionProps{
		MaxEventAge:     duration(maxEventAge),
		DeadLetterQueue: b.deadLetters,
	}))
	b.boundRetries(function)
}

func (b *builder) boundRetries(function awslambda.Function) {
	function.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{
		MaxEventAge:   duration(maxEventAge),
		RetryAttempts: jsii.Number(retries),
		OnFailure:     awslambdadestinations.NewSqsDestination(b.deadLetters),
	})
}

// addStream sets no batching window, which would delay each record.
func (b *builder) addStream(t resources.Table) {
	b.functions[resources.TableStreams].AddEventSource(awslambdaeventsources.NewDynamoEventSource(b.tables[t],
		&awslambdaeventsources.DynamoEventSourceProps{
			// LATEST can miss what is written while the mapping is being made.
			StartingPosition:   awslambda.StartingPosition_TRIM_HORIZON,
			RetryAttempts:      jsii.Number(retries),
			MaxRecordAge:       duration(maxEventAge),
			BisectBatchOnError: jsii.Bool(true),
			OnFailure:          awslambdaeventsources.NewSqsDlq(b.deadLetters),
		}))
}
