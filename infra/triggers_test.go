//go:build cdk

package infra_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

const deadLetters = text("<DeadLetters.Arn>")

type onFailure struct {
	OnFailure struct{ Destination text }
}

func toDeadLetters() onFailure {
	var d onFailure
	d.OnFailure.Destination = deadLetters
	return d
}

func TestRulesFollowTheTopology(t *testing.T) {
	type target struct {
		Arn              text
		DeadLetterConfig struct{ Arn text }
		RetryPolicy      struct{ MaximumEventAgeInSeconds int }
	}
	type rule struct {
		Name, State, ScheduleExpression string
		EventBusName                    text
		EventPattern                    resources.Pattern
		Targets                         []target
	}
	want := map[string]rule{}
	add := func(f resources.Function, r rule) {
		to := target{Arn: functionARN(f)}
		to.DeadLetterConfig.Arn = deadLetters
		to.RetryPolicy.MaximumEventAgeInSeconds = 600
		r.Name, r.State, r.Targets = cluster.Function(f), "ENABLED", []target{to}
		want["Rules"+strings.ReplaceAll(string(f), "-", "")] = r
	}
	for _, route := range resources.Routes() {
		r := rule{EventPattern: route.Pattern}
		if !route.OnDefaultBus {
			r.EventBusName = "<Bus>"
		}
		add(route.Target, r)
	}
	add(resources.Sweeper, rule{ScheduleExpression: "rate(1 minute)"})
	same(t, "rules", want, all[rule](t, synthesize(t, infra.Props{}), "AWS::Events::Rule"))
}

func TestFailedCallsEndAsDeadLetters(t *testing.T) {
	type config struct {
		MaximumEventAgeInSeconds, MaximumRetryAttempts int
		DestinationConfig                              onFailure
	}
	want := map[string]config{}
	for _, f := range resources.Functions() {
		if f != resources.TableStreams && f != resources.Doctor { // Streams have their own, and doctor's caller waits.
			want[functionID(f)+"FunctionEventInvokeConfig"] = config{600, 2, toDeadLetters()}
		}
	}
	same(t, "asynchronous calls", want, all[config](t, synthesize(t, infra.Props{}), "AWS::Lambda::EventInvokeConfig"))
}

func TestStreamsFeedTheirFunctionAtOnce(t *testing.T) {
	type mapping struct {
		EventSourceArn, FunctionName                    text
		MaximumBatchingWindowInSeconds                  int
		MaximumRecordAgeInSeconds, MaximumRetryAttempts int
		DestinationConfig                               onFailure
	}
	want, got := map[text]mapping{}, map[text]mapping{}
	for _, table := range resources.Tables() {
		if stream := text("<Tables" + table.Name + ".StreamArn>"); table.Streams {
			want[stream] = mapping{stream, text("<" + functionID(resources.TableStreams) + "Function>"), 0, 600, 2, toDeadLetters()}
		}
	}
	for _, m := range all[mapping](t, synthesize(t, infra.Props{}), "AWS::Lambda::EventSourceMapping") {
		got[m.EventSourceArn] = m
	}
	same(t, "mappings", want, got)
}
