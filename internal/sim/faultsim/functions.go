package faultsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fakelambda"
	"github.com/nodewake/nodewake/internal/sim/model"
)

type handler func(context.Context, *reconcile.Controller) error

func (w *world) wireCloud() {
	w.ec2.PendingTime, w.ec2.StoppingTime, w.ec2.ShutdownTime = w.upTo(10*time.Second), w.upTo(20*time.Second), w.upTo(30*time.Second)
	w.ec2.Supply, w.ec2.Lag = w.supply, w.lag
	if w.oneIn(3) {
		w.names = record.Addresses{}
	}
	w.ec2.OnState = func(i *model.Instance) {
		w.note("ec2: %s is %s", i.ID, i.State)
		w.stir()
		w.watchJobsOn(i)
		w.noteFailedBoot(i)
		w.noteBilled(i)
		if !i.Alive() {
			w.checkUnused(i)
		}
		w.machines.StateChanged(i)
		emit(w, events.InstanceStateChanged, events.InstanceEvent{Instance: i.ID, State: string(i.State)}, (*reconcile.Controller).EC2Event)
	}
	w.store.OnInstance, w.store.OnSend = w.machines.RecordChanged, w.command
	if nearMonthEnd(w.seed) {
		w.store.OnLifecycle = w.keepLifecycle
	}
	w.machines.OnReport = func(r record.BootReport) { w.stream(resources.Reports(), string(r.Instance)) }
}

// emit puts an event on a bus.
func emit[T any](w *world, kind events.DetailType, detail T, handle func(*reconcile.Controller, context.Context, lambdaevents.EventBridgeEvent) error) {
	data, err := json.Marshal(detail)
	if err != nil {
		w.violate(worksAsBuilt, "", "an event can't be encoded: %v", err)
	}
	event := lambdaevents.EventBridgeEvent{DetailType: string(kind), Time: w.clock.Now().Truncate(time.Second), Detail: data}
	w.trigger(string(kind), func(ctx context.Context, c *reconcile.Controller) error { return handle(c, ctx, event) })
}

// stream tells the functions of a write to a table.
func (w *world) stream(table resources.Table, key string) {
	change := lambdaevents.DynamoDBStreamRecord{Keys: map[string]lambdaevents.DynamoDBAttributeValue{table.Key: lambdaevents.NewStringAttribute(key)}}
	w.trigger(table.Name, func(ctx context.Context, c *reconcile.Controller) error {
		return c.TableStream(ctx, lambdaevents.DynamoDBEvent{Records: []lambdaevents.DynamoDBEventRecord{{Change: change}}})
	})
}

func (w *world) trigger(what string, handle handler) {
	w.sent++
	number := w.sent
	w.carry(what, eventLost, eventDoubled, eventLate, func() {
		w.count(eventOvertaken, number < w.delivered)
		w.delivered = max(w.delivered, number)
		w.invoke(resources.SlurmEvents, handle) // Every event's function has the same timeout.
	})
}

func (w *world) sweep() {
	w.clock.After(resources.SweepInterval, w.sweep)
	w.followOutage()
	w.endAbandoned()
	w.checkErasedDrains()
	w.checkUpkeep()
	if onAClock := w.checkWaste(); onAClock {
		w.stir()
	}
	if w.dozing() {
		return
	}
	w.store.Expire(w.clock.Now())
	if w.faults.stopped && !w.inSpell() {
		w.checkRecovery()
	}
	if !w.over && !w.injects(eventLost, "sweep") {
		w.invoke(resources.Sweeper, func(ctx context.Context, c *reconcile.Controller) error { return c.Sweep(ctx) })
	}
}

func (w *world) invoke(function resources.Function, handle handler) {
	w.whenAdmitted(w.clock.Now(), fakelambda.FirstBackOff, func() { w.runFunction(function, handle) })
}

// runFunction runs a function. Lambda retries half of those that fail on an event.
func (w *world) runFunction(function resources.Function, handle handler) {
	p := &process{world: w, startedAt: w.clock.Now(), limit: w.clock.Now().Add(function.Timeout()), latency: pick(w, 10*time.Millisecond, 200*time.Millisecond)}
	w.checker.invocations++
	if w.tracing {
		p.name = fmt.Sprint("run ", w.checker.invocations)
	}
	skew, faultless, aws := w.upTo(20*time.Millisecond), w.faults.stopped, p.cloud()
	c := &reconcile.Controller{
		Stack: plan.Stack{
			Cluster: "sim", Subnets: []string{"a", "b"}, CoolDown: coolDown, UserData: func(script string) string { return script },
		},
		Catalog: w.types, Store: aws, Reports: aws, Fleet: aws, Queue: aws, Health: aws, Lifecycles: aws,
		Now: func() time.Time { return w.clock.Now().Add(skew) }, Log: p.logger(), InTurn: w.random.Perm, Sleep: p.pause,
	}
	if w.names != nil {
		c.Zone = zone{p}
	}
	w.checker.inFlight++
	w.account.running++
	p.start(func() {
		p.startUp()
		err := handle(context.Background(), c)
		w.account.running--
		w.checker.inFlight--
		if err != nil && faultless && !errors.Is(err, record.ErrNotYet) {
			w.violate(worksAsBuilt, "", "%s failed: %v", p.name, err)
		}
		if err != nil && !faultless && function != resources.Sweeper && w.oneIn(2) {
			w.deliverAfter(time.Minute, func() { w.invoke(function, handle) })
		}
	})
}
