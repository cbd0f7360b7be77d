package standby_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/standby"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

const boot = 100 * time.Second

// rig is a partition p whose pools a and b have nodes of 2 CPUs, and whose pool huge is over the
// price limit. Its nodes boot in 100 s. It plays Slurm and the cloud, and notes each wake and release.
type rig struct {
	t testing.TB
	standby.Decider
	partition policy.Partition
	began     time.Time
	now       time.Time
	nodes     map[lifecycle.NodeName]*node
	jobs      []slurm.ForecastJob
	licences  map[string]int
	limits    slurm.PartitionLimits
	view      standby.View
	plan      standby.Plan
	story     []string
	// paused has the gate name no static nodes.
	paused bool
}

type node struct {
	noderules.Node
	closed bool
	desire events.Desire
	use    slurm.Use
	upAt   time.Time
}

// newRig starts at 07:00 UTC. fields go on the partition, and ofA on pool a.
func newRig(t testing.TB, fields, ofA string) *rig { return newRigOf(t, 4, fields, ofA) }

func newRigOf(t testing.TB, poolSize int, fields, ofA string) *rig {
	t.Helper()
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "p", Data: fmt.Appendf(nil, `{"partition": "p", "max_nodes": %d, %s "pools": [
		{%s "name": "a", "instance_type": "c7a.large"}, {"name": "b", "instance_type": "m7a.large"}, {"name": "huge", "instance_type": "c7a.16xlarge"}]}`, poolSize, fields, ofA)})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, partition: docs[0].Partition, began: time.Date(2027, 1, 4, 7, 0, 0, 0, time.UTC), nodes: map[lifecycle.NodeName]*node{}}
	r.now = r.began
	r.SetPolicies([]policy.Partition{r.partition})
	r.SetBookings(nil)
	for _, pool := range r.partition.Pools {
		for i := range pool.MaxNodes {
			n := &node{}
			n.Node.Node, n.Partition, n.Pool = r.partition.NodeName(pool, i+1), "p", pool.Name
			r.nodes[n.Node.Node] = n
		}
	}
	r.NoteStartUp(&noderules.Node{NodeState: events.NodeState{Partition: "p", Pool: "a", ResumedAt: r.now.Add(-boot), RegisteredAt: r.now}})
	return r
}

func (r *rig) at(seconds int) time.Time { return r.began.Add(time.Duration(seconds) * time.Second) }

type change = func(*slurm.ForecastJob)

// submit adds a pending job of one CPU.
func (r *rig) submit(key string, changes ...change) {
	job := slurm.ForecastJob{
		Claim: slurm.Claim{Key: slurm.JobKey(key), ID: lifecycle.JobID(key), Pending: true, Partitions: []string{"p"}},
		State: slurm.JobPending, Upcoming: true, Tasks: 1, SubmittedAt: r.now, Name: "job" + key,
	}
	job.Needs = slurm.Needs{MinNodes: 1, MaxNodes: 1, CPUs: 1, CPUsPerNode: 1, CPUsPerTask: 1}
	for _, change := range changes {
		change(&job)
	}
	r.jobs = append(r.jobs, job)
}

func (r *rig) change(key string, changes ...change) {
	for _, change := range changes {
		change(&r.jobs[slices.IndexFunc(r.jobs, func(j slurm.ForecastJob) bool { return string(j.Key) == key })])
	}
}

func (r *rig) cancel(key string) {
	r.jobs = slices.DeleteFunc(r.jobs, func(j slurm.ForecastJob) bool { return string(j.Key) == key })
}

func (r *rig) begins(seconds int) change {
	return func(j *slurm.ForecastJob) { j.BeginAt = r.at(seconds) }
}

// runsOn starts a job now. Its node is up at once if it slept.
func (r *rig) runsOn(name lifecycle.NodeName) change {
	return func(j *slurm.ForecastJob) {
		j.Pending, j.Upcoming, j.State, j.StartedAt, j.Nodes = false, false, slurm.JobRunning, r.now, []lifecycle.NodeName{name}
		if r.nodes[name].upAt.IsZero() {
			r.nodes[name].upAt = r.now
		}
	}
}

func (r *rig) completes(j *slurm.ForecastJob) { j.State, j.EndedAt = slurm.JobCompleted, r.now }

func cpus(count int) change {
	return func(j *slurm.ForecastJob) { j.Needs.CPUs, j.Needs.CPUsPerNode = count, count }
}

func in(pool string) change { return func(j *slurm.ForecastJob) { j.Needs.Constraint = pool } }

func named(name string) change { return func(j *slurm.ForecastJob) { j.Name = name } }

func limit(seconds int) change {
	return func(j *slurm.ForecastJob) { j.TimeLimit = time.Duration(seconds) * time.Second }
}

func after(dependency string) change {
	return func(j *slurm.ForecastJob) {
		j.Dependency = slurm.ParseDependency(strings.NewReplacer(",", "(unfulfilled),", "?", "(unfulfilled)?").Replace(dependency) + "(unfulfilled)")
	}
}

func licensed(j *slurm.ForecastJob) { j.Licences = map[string]int{"sim": 1} }

func (r *rig) shown(n *node) slurm.Node {
	shown := slurm.Node{Name: n.Node.Node, LastBusyAt: n.LastBusyAt, Use: n.use}
	shown.InUse = slices.ContainsFunc(r.jobs, func(j slurm.ForecastJob) bool {
		return j.State == slurm.JobRunning && slices.Contains(j.Nodes, shown.Name)
	})
	switch {
	case n.closed:
		shown.Flags, shown.Reason = []slurm.Flag{slurm.PoweredDown, slurm.Drain}, "nodewake: closed"
	case n.upAt.IsZero():
		shown.Flags = []slurm.Flag{slurm.PoweredDown}
	case r.now.Before(n.upAt):
		shown.Flags = []slurm.Flag{slurm.PoweringUp}
	}
	return shown
}

// runUntil takes a turn each second.
func (r *rig) runUntil(seconds int) {
	for ; r.now.Before(r.at(seconds)); r.now = r.now.Add(time.Second) {
		r.turn()
	}
}

func (r *rig) turn() {
	r.SetJobs(slurm.Forecast{Jobs: slices.Clone(r.jobs), FreeLicences: r.licences, Partitions: map[string]slurm.PartitionLimits{"p": r.limits}})
	r.view.Now, r.view.Nodes = r.now, nil
	for _, name := range slices.Sorted(maps.Keys(r.nodes)) {
		n := r.nodes[name]
		pool, _ := r.partition.Pool(n.Pool)
		input := noderules.Input{Shown: r.shown(n), Desire: n.desire, Now: r.now}
		n.Observe(noderules.Reading{Now: r.now, Continuous: true, NewWake: func() lifecycle.WakeID { return "w" }}, input.Shown, noderules.Hooks{})
		input.Gating = noderules.Gating{Open: !n.closed, Static: !r.paused && name.Index() <= pool.At(r.now).StaticNodes}
		r.view.Nodes = append(r.view.Nodes, standby.Node{Node: &n.Node, In: input})
	}
	r.plan = r.Decide(r.view)
	if r.plan.Prompt != "" {
		r.tell("prompt", string(r.plan.Prompt))
	}
	for _, seen := range r.view.Nodes {
		r.follow(r.nodes[seen.Name()], seen.In)
	}
}

func (r *rig) follow(n *node, input noderules.Input) {
	name, call := n.Node.Node, r.plan.Calls[n.Node.Node]
	n.ObserveCall(call, r.now)
	if n.Step(input).Update.State == slurm.SetPowerUp {
		n.upAt = r.now.Add(boot)
		r.tell("wake", string(name), string(call.Purpose), call.For)
	}
	deadline := n.IdleDeadline(r.Pool(&n.Node), input.Gating, r.now)
	standsBy := n.Standby.Purpose == lifecycle.Spare || r.now.Before(n.Standby.Until)
	if !deadline.IsZero() && !r.now.Before(deadline) && !standsBy {
		r.tell("release", string(name))
		*n = node{Node: noderules.Node{NodeState: events.NodeState{Node: name, Partition: "p", Pool: n.Pool}}}
	}
}

func (r *rig) tell(words ...string) {
	r.story = append(r.story, strings.TrimSpace(fmt.Sprint(r.now.Sub(r.began).Seconds(), " ", strings.Join(words, " "))))
}

// want plays on until a moment, and checks what has happened since the last check.
func (r *rig) want(until int, story ...string) {
	r.t.Helper()
	r.runUntil(until)
	if !slices.Equal(r.story, story) {
		r.t.Errorf("until %d s:\n got %q\nwant %q", until, r.story, story)
	}
	r.story = nil
}
