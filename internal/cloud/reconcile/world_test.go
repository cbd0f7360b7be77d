package reconcile_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

var errCrashed = errors.New("the function has crashed")

// world is a cluster's tables, EC2 and queue in memory, on a clock that the test moves.
type world struct {
	mu  sync.Mutex
	now time.Time
	// story is what the controller has done to the outside.
	story []string
	// calls counts calls. From number crashAt on they fail; if crashAfter is
	// set, that one takes effect first.
	calls, crashAt int
	crashAfter     bool
	// crashAtAttempt fails the next write of an attempt.
	crashAtAttempt bool

	policyTables
	ledgers    map[string]record.Ledger
	orders     record.Orders
	nodes      map[lifecycle.NodeName]record.Node
	attempts   map[lifecycle.AttemptID]record.Attempt
	instances  map[lifecycle.InstanceID]record.Instance
	boots      map[lifecycle.InstanceID]record.BootReport
	agents     map[string]record.Agent
	lifecycles map[lifecycle.WakeID]lifecycle.Lifecycle
	sent       map[lifecycle.NodeName]events.Desire
	suspects   []events.Suspect
	gates      map[string]string
	gatesAt    map[string]time.Time
	zone       record.Addresses
	pace       map[string]record.Pace
	ec2        ec2Model
}

func newWorld() *world {
	return &world{
		now:          time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
		policyTables: newPolicyTables(), ledgers: map[string]record.Ledger{},
		nodes: map[lifecycle.NodeName]record.Node{}, attempts: map[lifecycle.AttemptID]record.Attempt{},
		instances: map[lifecycle.InstanceID]record.Instance{}, boots: map[lifecycle.InstanceID]record.BootReport{},
		agents: map[string]record.Agent{}, lifecycles: map[lifecycle.WakeID]lifecycle.Lifecycle{},
		sent: map[lifecycle.NodeName]events.Desire{}, gates: map[string]string{}, gatesAt: map[string]time.Time{},
		zone: record.Addresses{}, pace: map[string]record.Pace{},
		ec2: ec2Model{tokens: map[lifecycle.AttemptID]record.LaunchResult{}},
	}
}

func (w *world) controller(cat *catalog.Catalog) *reconcile.Controller {
	return &reconcile.Controller{
		Site:    plan.Site{Cluster: "test", Subnets: []string{"subnet-a", "subnet-b"}, UserData: func(script string) string { return script }},
		Catalog: cat, Store: w, Policies: w, Reports: w, Fleet: w, Queue: w,
		Now: func() time.Time { return w.now }, Sleep: w.sleep, Log: slog.New(slog.DiscardHandler),
	}
}

func (w *world) sleep(_ context.Context, d time.Duration) error {
	w.now = w.now.Add(d)
	return nil
}

// call runs one call's effect atomically, unless the function has crashed.
func (w *world) call(effect func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls++
	if w.crashAt == 0 || w.calls < w.crashAt {
		return effect()
	}
	if w.calls == w.crashAt && w.crashAfter {
		_ = effect()
	}
	return errCrashed
}

func (w *world) tell(words ...string) {
	w.story = append(w.story, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
}

func get[K ~string, R any](w *world, table map[K]R, keys []K) (found []R, err error) {
	err = w.call(func() error {
		if keys == nil {
			keys = slices.Sorted(maps.Keys(table))
		}
		for _, key := range keys {
			if r, ok := table[key]; ok {
				found = append(found, r)
			}
		}
		return nil
	})
	return found, err
}

// put stores value, whose meta has been given separately, if version is still the stored one's.
func put[K ~string, R any](w *world, table map[K]R, key K, value *R, meta *record.Meta, stored func(R) int64) error {
	return w.call(func() error {
		if stored(table[key]) != meta.Version {
			return record.ErrConflict
		}
		meta.Version++
		table[key] = *value
		return nil
	})
}

func (w *world) Ledgers(_ context.Context, names []string) ([]record.Ledger, error) {
	return get(w, w.ledgers, names)
}

func (w *world) PutLedger(_ context.Context, l record.Ledger) error {
	return put(w, w.ledgers, l.Partition, &l, &l.Meta, func(l record.Ledger) int64 { return l.Version })
}

func (w *world) Orders(context.Context) (orders record.Orders, err error) {
	err = w.call(func() error { orders = w.orders; return nil })
	return orders, err
}

func (w *world) AllNodes(context.Context) ([]record.Node, error) { return get(w, w.nodes, nil) }

func (w *world) Nodes(_ context.Context, names []lifecycle.NodeName) ([]record.Node, error) {
	return get(w, w.nodes, names)
}

func (w *world) PutNode(_ context.Context, n record.Node) error {
	return put(w, w.nodes, n.Name, &n, &n.Meta, func(n record.Node) int64 { return n.Version })
}

func (w *world) Attempts(_ context.Context, ids []lifecycle.AttemptID) ([]record.Attempt, error) {
	return get(w, w.attempts, ids)
}

func (w *world) PutAttempt(_ context.Context, a record.Attempt) error {
	if w.crashAtAttempt {
		w.crashAtAttempt = false
		return errCrashed
	}
	return put(w, w.attempts, a.ID, &a, &a.Meta, func(a record.Attempt) int64 { return a.Version })
}

func (w *world) Instances(_ context.Context, ids []lifecycle.InstanceID) ([]record.Instance, error) {
	return get(w, w.instances, ids)
}

func (w *world) PutInstance(_ context.Context, i record.Instance) error {
	return put(w, w.instances, i.ID, &i, &i.Meta, func(i record.Instance) int64 { return i.Version })
}

func (w *world) BootReports(_ context.Context, ids []lifecycle.InstanceID) ([]record.BootReport, error) {
	return get(w, w.boots, ids)
}

func (w *world) Agent(context.Context) (agent record.Agent, err error) {
	err = w.call(func() error { agent = w.agents["agent"]; return nil })
	return agent, err
}

func (w *world) PutAgent(_ context.Context, a record.Agent) error {
	return put(w, w.agents, "agent", &a, &a.Meta, func(a record.Agent) int64 { return a.Version })
}

func (w *world) PutLifecycle(_ context.Context, l lifecycle.Lifecycle, _ time.Time) error {
	return w.call(func() error {
		if _, stored := w.lifecycles[l.Wake]; !stored {
			w.lifecycles[l.Wake] = l
			w.tell("archive", string(l.Node), string(l.Wake), string(l.Outcome), string(l.InstanceID))
		}
		return nil
	})
}

func (w *world) Send(_ context.Context, message events.Instructions) error {
	return w.call(func() error {
		if message.Config != "" {
			w.tell("tell the agent to load the policies")
		}
		if message.Epoch != 0 {
			w.tell(fmt.Sprint("tell the agent to pass epoch ", message.Epoch))
		}
		if w.suspects = append(w.suspects, message.Suspects...); len(message.Suspects) > 0 {
			w.tell(fmt.Sprint("ask the agent about ", len(message.Suspects), " instances"))
		}
		for _, g := range message.Gates {
			w.tellGate(g)
		}
		for _, d := range message.Nodes {
			w.sent[d.Node] = d
			w.tell("tell", string(d.Node), string(d.Wake), string(d.State), string(d.Instance),
				when(d.InstanceGone, "(no instance left)"), when(d.WhileBooting, "(if still booting)"), when(!d.IdleAt.IsZero(), "(if still idle)"),
				when(d.IfRequeueable, "(if its jobs can be requeued)"), when(d.KeepsHold, "(and back off)"), when(d.Interrupted, "(warn its jobs)"))
		}
		return nil
	})
}

// tellGate leaves out the repeats of a gate, and a first one that says nothing.
func (w *world) tellGate(g events.Gate) {
	w.gatesAt[g.Partition] = g.At
	var parts []string
	for _, l := range g.Limits {
		parts = append(parts, fmt.Sprintf("at most %d %s in %s: %s", l.Awake, cmp.Or(when(l.UntilUp, "booting"), "awake"), cmp.Or(strings.Join(l.Pools, ","), "any pool"), l.Reason))
	}
	for _, pool := range slices.Sorted(maps.Keys(g.Static)) {
		parts = append(parts, fmt.Sprintf("%d static in %s", g.Static[pool], pool))
	}
	if text := strings.Join(parts, "; "); text != w.gates[g.Partition] {
		w.gates[g.Partition] = text
		w.tell("gate", g.Partition+":", cmp.Or(text, "open"))
	}
}

func when(condition bool, word string) string {
	if condition {
		return word
	}
	return ""
}
