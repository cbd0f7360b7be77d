package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// reshaping is an agent on the model of Slurm. Node p-n-1 runs a long job, p-n-2
// is up and idle, and the other two sleep.
type reshaping struct {
	t     *testing.T
	agent *agent
	slurm *model.Slurm
	// cloudTakes is the time from a saved fence to the word that the instance is gone.
	cloudTakes time.Duration
	savedAt    time.Time
	restarts   int
}

func startReshaping(t *testing.T, cloudTakes time.Duration) *reshaping {
	clock, dir := model.NewClock(time.Unix(1_800_000_000, 0)), t.TempDir()
	r := &reshaping{t: t, slurm: model.NewSlurm(clock), cloudTakes: cloudTakes}
	r.agent = newAgent(Config{
		StateDir: dir, IncludeFile: filepath.Join(dir, "ours.conf"), Slurm: r.slurm, Log: slog.New(slog.DiscardHandler),
		Filter:       func(_ context.Context, text []byte) ([]byte, error) { return text, nil },
		CheckLookups: func(_ context.Context, _, _, _ conffile.Config) error { return nil },
		RestartSlurmctld: func(context.Context) error {
			r.restarts++
			return r.startSlurm()
		},
	}, &modelHost{clock: clock})
	old := partitionOf(t, four)
	r.must(os.WriteFile(r.agent.IncludeFile, slurmconf.Render([]policy.Partition{old}), 0o600), r.startSlurm(), r.agent.begin())
	r.agent.config.want([]record.Partition{{Name: "p", Digest: "before", Policy: old}})

	for _, runtime := range []time.Duration{24 * time.Hour, time.Second} {
		_, err := r.slurm.Submit(model.JobSpec{Request: model.Request{Partition: "p", Nodes: 1, Exclusive: true}, Runtime: runtime})
		r.must(err)
	}
	r.runFor(5 * time.Second)
	for _, name := range names("p-n-[1-2]") {
		r.slurm.Register(&model.Slurmd{Node: name, StartedAt: clock.Now()})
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
	_, records := changeOf(r.t, four, noSMT)
	r.agent.config.want(records)
	for _, name := range names("p-n-[1-2]") {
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
			if got := r.agent.config.lingering; got != c.lingering || r.restarts != 1 {
				t.Errorf("after %d restarts, what remains is %q; want %q after one", r.restarts, got, c.lingering)
			}
		})
	}
}
