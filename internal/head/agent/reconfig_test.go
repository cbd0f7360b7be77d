package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// reshaping is an agent on the model of Slurm. Node p-n-1 runs a long job, p-n-2
// is up and idle, and the other two sleep.
type reshaping struct {
	t     *testing.T
	agent *agent
	slurm *model.Slurm
	clock *model.Clock
	// cloudTakes is the time from a saved fence to the word that the instance is gone.
	cloudTakes time.Duration
	savedAt    time.Time
	restarts   int
}

func policyOf(t *testing.T, smt bool) policy.Partition {
	const format = `{"partition": "p", "pools": [{"name": "n", "instance_type": "r7i.large", "max_nodes": 4, "smt": %t}]}`
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "p", Data: fmt.Appendf(nil, format, smt)})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0].Partition
}

// startWithPolicy starts an agent on a model of Slurm that has the sleeping nodes p-n-[1-4].
func startWithPolicy(t *testing.T) *reshaping {
	clock, dir := model.NewClock(time.Unix(1_800_000_000, 0)), t.TempDir()
	r := &reshaping{t: t, clock: clock, slurm: model.NewSlurm(clock)}
	r.agent = newAgent(Config{
		StateDir: dir, IncludeFile: filepath.Join(dir, "ours.conf"), Slurm: r.slurm, Log: slog.New(slog.DiscardHandler),
		Filter:       func(_ context.Context, text []byte) ([]byte, error) { return text, nil },
		CheckLookups: func(_ context.Context, _, _, _ conffile.Config) error { return nil },
		RestartSlurmctld: func(context.Context) error {
			r.restarts++
			return r.startSlurm()
		},
	}, &modelHost{clock: clock})
	old := policyOf(t, true)
	r.must(os.WriteFile(r.agent.IncludeFile, slurmconf.Render([]policy.Partition{old}), 0o600), r.startSlurm(), r.agent.begin())
	r.agent.config.Want([]record.Partition{{Name: "p", Digest: "before", Policy: old}})
	r.agent.config.Step(t.Context())
	return r
}

func startReshaping(t *testing.T, cloudTakes time.Duration) *reshaping {
	r := startWithPolicy(t)
	r.cloudTakes = cloudTakes

	for _, length := range []time.Duration{24 * time.Hour, time.Second} {
		_, err := r.slurm.Submit(model.JobSpec{Request: model.Request{Partition: "p", Nodes: 1, Exclusive: true}, Runtime: length})
		r.must(err)
	}
	r.runFor(5 * time.Second)
	for _, name := range []lifecycle.NodeName{"p-n-1", "p-n-2"} {
		r.slurm.Register(&model.Slurmd{Node: name, StartedAt: r.clock.Now()})
		r.tell(name, events.Desire{State: events.Up})
	}
	r.runFor(time.Minute)
	if idle := r.slurm.Node("p-n-2"); !idle.Up() || len(idle.Jobs) > 0 || r.restarts > 0 {
		t.Fatalf("p-n-2 is %+v after %d restarts, want it up and idle after none", idle.Shown(), r.restarts)
	}
	return r
}

func (r *reshaping) must(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *reshaping) startSlurm() error {
	text, err := os.ReadFile(r.agent.IncludeFile)
	return errors.Join(err, r.slurm.Start(text))
}

func (r *reshaping) tell(name lifecycle.NodeName, d events.Desire) {
	d.Node, d.Wake, d.Instance, d.At = name, r.agent.Nodes[name].Wake, lifecycle.InstanceID("i-"+name), r.agent.host.Now()
	r.agent.take(delivery{Instructions: events.Instructions{Nodes: []events.Desire{d}}})
}

// push turns SMT off, and has the cloud close the two nodes that are up.
func (r *reshaping) push() {
	r.agent.config.Want([]record.Partition{{Name: "p", Digest: "d", Policy: policyOf(r.t, false), Former: policyOf(r.t, true).Pools}})
	for _, name := range []lifecycle.NodeName{"p-n-1", "p-n-2"} {
		r.tell(name, events.Desire{State: events.Closed, Reason: "the policy reshapes its pool"})
	}
}

func (r *reshaping) runFor(d time.Duration) {
	a := r.agent
	for began := a.host.Now(); a.since(began) < d; {
		a.host.Sleep(a.turn(r.t.Context()))
		idle := a.Nodes["p-n-2"]
		switch {
		case idle.Wake == "" || idle.Power != events.PoweringDown || idle.Unsaved:
		case r.savedAt.IsZero():
			r.savedAt = a.host.Now()
		case a.since(r.savedAt) >= r.cloudTakes:
			r.tell("p-n-2", events.Desire{State: events.Off, InstanceGone: true})
		}
	}
}

func TestOneRestartReshapesEveryNodeThatHasNoJob(t *testing.T) {
	const onlyTheBusyNode = "p-n-1 waits for job 1"
	for _, c := range []struct {
		story                 string
		slurmAway, cloudTakes time.Duration
		within                time.Duration
		lingering             string
	}{
		{story: "a quick cloud is waited for, and no longer", cloudTakes: time.Second, within: 15 * time.Second, lingering: onlyTheBusyNode},
		{story: "so is a slow one", cloudTakes: 15 * time.Second, within: 30 * time.Second, lingering: onlyTheBusyNode},
		{
			story:     "the wait begins once Slurm can close the nodes",
			slurmAway: 2 * time.Minute, cloudTakes: time.Second, within: 20 * time.Second, lingering: onlyTheBusyNode,
		},
		{
			story:      "a cloud that doesn't answer holds up only its node",
			cloudTakes: time.Hour, within: 35 * time.Second, lingering: onlyTheBusyNode + "; p-n-2 waits for release",
		},
	} {
		t.Run(c.story, func(t *testing.T) {
			r := startReshaping(t, c.cloudTakes)
			r.push()
			if c.slurmAway > 0 {
				r.slurm.Stop()
				r.runFor(c.slurmAway)
				r.must(r.startSlurm())
			}
			r.runFor(c.within)
			if got := r.agent.config.State().Lingering; got != c.lingering || r.restarts != 1 {
				t.Errorf("after %d restarts, what remains is %q; want %q after one", r.restarts, got, c.lingering)
			}
		})
	}
}

// watchedHost calls onSleep before each sleep.
type watchedHost struct {
	Host
	onSleep func(time.Duration)
}

func (h watchedHost) Sleep(d time.Duration) {
	h.onSleep(d)
	h.Host.Sleep(d)
}

// addPartition starts a second agent, whose first step restarts slurmctld with a new partition.
func (r *reshaping) addPartition(onSleep func(time.Duration)) {
	r.agent = newAgent(r.agent.Config, watchedHost{r.agent.host, onSleep})
	r.must(r.agent.begin())
	p, q := policyOf(r.t, true), policyOf(r.t, true)
	q.Name = "q"
	r.agent.config.Want([]record.Partition{{Name: "p", Digest: "before", Policy: p}, {Name: "q", Digest: "new", Policy: q}})
}

// A prolog that leaves launches its job, and slurmctld loses that launch if it is stopping.
func TestWaitingPrologsLeaveInTimeForTheirLaunchesToLand(t *testing.T) {
	r := startWithPolicy(t)
	r.agent.MaxWaiting = 1
	var sinceLeaving time.Duration
	r.addPartition(func(d time.Duration) {
		if _, waiting := r.agent.prologs.NeedsQueue(); !waiting && r.restarts == 0 {
			sinceLeaving += d
		}
	})
	listener, err := hook.Listen(r.agent.StateDir)
	r.must(err)
	defer listener.Close()
	go r.agent.prologs.Serve(listener)
	r.agent.prologs.CheckNodes(map[lifecycle.NodeName]bool{"p-n-1": true}, time.Now())
	env := map[string]string{"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "p-n-1"}
	go hook.Main([]string{"--state-dir", r.agent.StateDir, "prolog"}, func(key string) string { return env[key] }, io.Discard, io.Discard)
	<-r.agent.prologs.News
	r.agent.config.Step(t.Context())
	if r.restarts != 1 || sinceLeaving < slurm.LaunchesLand {
		t.Errorf("%d restarts, %v after the prolog left; want one, after %v or more", r.restarts, sinceLeaving, slurm.LaunchesLand)
	}
}

func TestPartitionsReopenAfterACrashBeforeARestart(t *testing.T) {
	for _, memoryLost := range []bool{false, true} {
		r, ctx := startWithPolicy(t), t.Context()
		wantStates := func(p slurm.PartitionState) {
			t.Helper()
			got, err := r.slurm.PartitionStates(ctx)
			if diff := cmp.Diff(map[string]slurm.PartitionState{"p": p, "theirs": slurm.PartitionDown}, got); err != nil || diff != "" {
				t.Fatalf("memory lost %v: %v %s", memoryLost, err, diff)
			}
		}
		host := r.agent.host
		text, err := os.ReadFile(r.agent.IncludeFile)
		r.must(err, r.slurm.Start(append(text, "NodeName=theirs-1 CPUs=1\nPartitionName=theirs State=DOWN\n"...)))
		r.addPartition(func(time.Duration) { runtime.Goexit() }) // The agent dies with the partitions down.
		var first sync.WaitGroup
		first.Go(func() { r.agent.config.Step(ctx) })
		first.Wait()
		wantStates(slurm.PartitionDown)
		if memoryLost {
			r.must(os.Remove(r.agent.file.path))
		}
		second := newAgent(r.agent.Config, host)
		r.must(second.begin())
		second.turn(ctx) // It has nothing from the cloud yet.
		wantStates(slurm.PartitionUp)
	}
}
