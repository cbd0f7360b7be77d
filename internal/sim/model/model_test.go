package model_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/head/agent"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

var (
	_ agent.Slurm       = (*model.Slurm)(nil)
	_ reconcile.Fleet   = (*model.EC2)(nil)
	_ reconcile.Store   = (*model.Store)(nil)
	_ reconcile.Reports = (*model.Store)(nil)
	_ reconcile.Queue   = (*model.Store)(nil)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start gives a cluster whose nodes register a minute after their resume.
func start(t testing.TB, text string) (*model.Clock, *model.Slurm) {
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "policy", Data: []byte(text)})
	must(t, err)
	clock := model.NewClock(time.Unix(1_800_000_000, 0))
	s := model.NewSlurm(clock)
	s.OnHook = func(_ spool.Kind, n *model.Node) {
		clock.After(time.Minute, func() { s.Register(&model.Slurmd{Node: n.Name, StartedAt: clock.Now()}) })
	}
	must(t, s.Start(slurmconf.Render([]policy.Partition{docs[0].Partition})))
	return clock, s
}

func TestEventsRunByTimeAndThenInOrder(t *testing.T) {
	clock := model.NewClock(time.Unix(0, 0))
	var ran []int
	for i := range 100 {
		at := i * 7 % 10
		clock.After(time.Duration(at), func() { ran = append(ran, at*100+i) })
	}
	clock.RunUntil(time.Unix(0, 4))
	if len(ran) != 50 || !slices.IsSorted(ran) {
		t.Errorf("ran %v, want 50 in order", ran)
	}
}

func TestJobsPackBeforeTheLightestNodeWakes(t *testing.T) {
	clock, s := start(t, `{"partition": "p", "default": true, "max_nodes": 1, "pools": [
		{"name": "big", "instance_type": "c7a.xlarge"}, {"name": "small", "instance_type": "c7a.large"}]}`)
	if _, err := s.Submit(model.JobSpec{Request: model.Request{Nodes: 3}}); !errors.Is(err, model.ErrNeverFits) {
		t.Errorf("a job for three nodes of two gave %v", err)
	}
	var jobs []*model.Job
	for _, cpus := range []int{1, 3, 4, 1, 1} {
		j, err := s.Submit(model.JobSpec{Request: model.Request{Resources: model.Resources{CPUs: cpus, MemoryMiB: 100}}, Runtime: time.Hour})
		must(t, err)
		jobs = append(jobs, j)
	}
	for clock.Step() {
	}
	for i, want := range []struct {
		node lifecycle.NodeName
		wait time.Duration
	}{{"p-small-1", time.Minute}, {"p-big-1", time.Minute}, {"p-big-1", 61 * time.Minute}, {"p-small-1", time.Minute}, {"p-big-1", time.Minute}} {
		if j := jobs[i]; j.On[0].Name != want.node || j.StartedAt.Sub(j.SubmittedAt) != want.wait {
			t.Errorf("job %d ran on %s after %s, want %v", j.Number, j.On[0].Name, j.StartedAt.Sub(j.SubmittedAt), want)
		}
	}
}

func TestLaunchesAreReplayedShownLateAndBilled(t *testing.T) {
	clock := model.NewClock(time.Unix(0, 0))
	ec2, ctx := model.NewEC2(clock), t.Context()
	ec2.Lag = func() time.Duration { return time.Second }
	ec2.Supply = func(record.LaunchRequest, string) (int, record.LaunchError) {
		return 1, record.LaunchError{Class: record.NoCapacity}
	}
	req := record.LaunchRequest{Count: 3, Subnets: []string{"a", "b"}}
	first, _ := ec2.Launch(ctx, "token", req)
	again, _ := ec2.Launch(ctx, "token", req)
	if len(ec2.Instances()) != 2 || len(first.Errors) != 2 || !slices.Equal(first.Instances, again.Instances) {
		t.Fatalf("a launch gave %v and its replay %v", first, again)
	}
	ids := []lifecycle.InstanceID{first.Instances[0].ID, ec2.Add(model.Instance{Foreign: true}).ID}
	if ended, _ := ec2.Terminate(ctx, ids); len(ended) > 0 {
		t.Errorf("%v was ended before it showed", ended)
	}
	clock.RunUntil(time.Unix(60, 0))
	if ended, _ := ec2.Terminate(ctx, ids); len(ended) != 1 {
		t.Errorf("%v were ended, want only the cluster's own", ended)
	}
	if billed := ec2.Instance(ids[0]).Billed; len(billed) != 1 || billed[0].To.Sub(billed[0].From) != time.Minute {
		t.Errorf("billed for %v, want a minute", billed)
	}
}

func BenchmarkAMillionJobsOnTenThousandNodes(b *testing.B) {
	for b.Loop() {
		clock, s := start(b, `{"partition": "p", "default": true, "max_nodes": 5000, "pools": ["c7a.xlarge", "r7a.2xlarge"]}`)
		random := rand.New(rand.NewPCG(1, 1))
		for range 1_000_000 {
			clock.RunUntil(clock.Now().Add(100 * time.Millisecond))
			need := model.Resources{CPUs: 1 + random.IntN(4), MemoryMiB: 1000 << random.IntN(5)}
			_, err := s.Submit(model.JobSpec{Request: model.Request{Resources: need}, Runtime: time.Duration(random.IntN(3600)) * time.Second})
			must(b, err)
		}
		for clock.Step() {
		}
	}
}
