package probe_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/probe"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

func newCluster() probe.Cluster {
	pool := func(name string, usd float64, idle time.Duration) policy.Pool {
		return policy.Pool{Name: name, Type: catalog.InstanceType{Name: name + ".large", HourlyUSD: usd}, MaxNodes: 5, IdleTimeout: idle, BootTimeout: time.Minute}
	}
	p := policy.Partition{Name: "p", Pools: []policy.Pool{pool("a", 6, 7*time.Minute), pool("b", 6, time.Second), pool("c", 2, policy.Never)}}
	c := probe.Cluster{Policies: []policy.Partition{p}}
	for _, pool := range p.Pools {
		for n := 1; n <= pool.MaxNodes; n++ {
			c.Nodes = append(c.Nodes, slurm.Node{Name: p.NodeName(pool, n), Flags: []slurm.Flag{"IDLE", slurm.PoweredDown}})
		}
	}
	c.Nodes[4].Flags, c.Nodes[3].InUse, c.Nodes[2].Flags = []slurm.Flag{"IDLE"}, true, []slurm.Flag{slurm.PoweredDown, slurm.Drain}
	then := time.Unix(1e9, 0)
	c.Recent = []lifecycle.Lifecycle{{Partition: "p", Pool: "b", Timestamps: lifecycle.Timestamps{ResumedAt: then, RegisteredAt: then.Add(20 * time.Second)}}}
	return c
}

func TestPlanShowsTheCost(t *testing.T) {
	const want = `PARTITION  POOL  TYPE     NODES  HOURLY  BILLED FOR   COST
p          a     a.large      2   $6.00       10m0s  $2.00
p          b     b.large      3   $6.00        1m0s  $0.30
p          c     c.large      3   $2.00        3m0s  $0.30

p-a: 3 asked for, but it has 2 sleeping nodes.
p-c: its idle_timeout is never, so its nodes stay up, at a further $6.00 an hour.
Waking 8 nodes will likely cost $2.60: each one's boot and idle_timeout, 60 s at least, at the on-demand price.
`
	plan, err := probe.NewPlan(newCluster(), nil, 3)
	var got strings.Builder
	err = errors.Join(err, plan.WriteText(&got))
	if diff := cmp.Diff(want, got.String()); err != nil || diff != "" {
		t.Errorf("error %v, -want +got:\n%s", err, diff)
	}
}

func TestPlanRefuses(t *testing.T) {
	awake := newCluster()
	awake.Nodes = awake.Nodes[2:]
	for want, choice := range map[string]startup.Filter{
		`--type "z.*" fits no pool`:     {"type": {"b.*", "z.*"}},
		"no pool fits the choice":       {"type": {"b.*"}, "pool": {"c"}},
		"no chosen pool has a sleeping": {"pool": {"a"}},
	} {
		if _, err := probe.NewPlan(awake, choice, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// site is a Slurm whose jobs get a launch after 3 s, and have run after 30.
type site struct {
	nodes     []slurm.Node
	wakes     []lifecycle.Lifecycle
	refuse    lifecycle.NodeName
	outages   int
	cancelled bool
}

func (s *site) Nodes(context.Context) ([]slurm.Node, error) { return s.nodes, nil }
func (s *site) Cancel() error                               { s.cancelled = true; return nil }

func (s *site) Submit(_ string, node lifecycle.NodeName) (slurm.JobKey, error) {
	if node == s.refuse {
		return "", errors.New("invalid account")
	}
	id := fmt.Sprint(len(s.wakes))
	s.wakes = append(s.wakes, lifecycle.Lifecycle{
		Node: node, Wake: lifecycle.WakeID(id), Job: lifecycle.JobID(id), Timestamps: lifecycle.Timestamps{AllocatedAt: time.Now(), ResumedAt: time.Now()},
	})
	return slurm.JobKey(id), nil
}

func (s *site) Jobs(context.Context, []slurm.JobKey) (jobs []slurm.Job, err error) {
	if s.outages > 0 {
		s.outages--
		return nil, errors.New("slurmctld doesn't answer")
	}
	for i := range s.wakes {
		w, state := &s.wakes[i], slurm.JobConfiguring
		if at := w.ResumedAt.Add(3 * time.Second); !at.After(time.Now()) {
			w.LaunchRequestedAt = at
		}
		if at := w.ResumedAt.Add(30 * time.Second); !at.After(time.Now()) {
			w.SlurmdStartedAt, w.JobStartedAt, state = at, at, slurm.JobCompleted
		}
		jobs = append(jobs, slurm.Job{Key: slurm.JobKey(w.Job), State: state})
	}
	return jobs, nil
}

type siteStore struct{ *site }

func (s siteStore) Nodes(ctx context.Context, _ []lifecycle.NodeName) ([]record.Node, error) {
	return s.AllNodes(ctx)
}

func (s siteStore) AllNodes(context.Context) (nodes []record.Node, err error) {
	for _, l := range s.wakes {
		nodes = append(nodes, record.Node{Name: l.Node, Wake: record.Wake{Lifecycle: l}})
	}
	return nodes, nil
}

func (siteStore) LifecyclesOfDays(_ context.Context, _, _, now time.Time) ([]lifecycle.Lifecycle, error) {
	return []lifecycle.Lifecycle{{Node: "p-b-5", Wake: "another's", Job: "99", Timestamps: lifecycle.Timestamps{ResumedAt: now}}}, nil
}

func TestRun(t *testing.T) {
	const all = "p-a-2@0s p-b-5@0s p-a-1@3s p-b-4@3s"
	for name, c := range map[string]struct {
		change    func(*site)
		timeout   time.Duration
		starts    string
		fails     string
		cancelled bool
	}{
		"one launch after another": {func(*site) {}, time.Hour, all, "", false},
		"a node woke since the plan": {
			func(s *site) { s.nodes[9].InUse = true }, time.Hour, "p-a-2@0s p-b-4@0s p-a-1@3s p-b-3@3s", "", false,
		},
		"a short outage":    {func(s *site) { s.outages = 2 }, time.Hour, "p-a-2@2s p-b-5@2s p-a-1@5s p-b-4@5s", "", false},
		"a long outage":     {func(s *site) { s.outages = 99 }, time.Hour, "", "doesn't answer", true},
		"sbatch refuses":    {func(s *site) { s.refuse = "p-a-2" }, time.Hour, "p-b-5@0s p-b-4@3s", "pool a: invalid account\nonly 2 of the probe's 4 jobs", true},
		"the time runs out": {func(*site) {}, 1500 * time.Millisecond, "p-a-2@0s p-b-5@0s", "deadline exceeded", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			cluster, began := newCluster(), time.Now()
			plan, err := probe.NewPlan(cluster, startup.Filter{"pool": {"a", "b"}}, 2)
			if err != nil {
				t.Fatal(err)
			}
			s := &site{nodes: slices.Clone(cluster.Nodes)}
			c.change(s)
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			starts, err := probe.Probe{Slurm: s, Store: siteStore{s}, Progress: io.Discard}.Run(ctx, plan)
			var got []string
			for _, l := range starts {
				got = append(got, fmt.Sprint(l.Node, "@", l.ResumedAt.Sub(began)))
			}
			if strings.Join(got, " ") != c.starts || s.cancelled != c.cancelled || (err == nil) != (c.fails == "") || !strings.Contains(fmt.Sprint(err), c.fails) {
				t.Errorf("%s: starts %q, cancelled: %t, error %v", name, got, s.cancelled, err)
			}
		})
	}
}
