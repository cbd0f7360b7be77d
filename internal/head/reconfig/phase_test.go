package reconfig

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// rig is a Changer on the model of Slurm, whose nodes are all asleep. It has no agent, so no node is closed.
type rig struct {
	*Changer
	t     *testing.T
	clock *model.Clock
	slurm *model.Slurm
	files map[string][]byte
	// failWrites and failRestarts are how many of the next ones fail.
	failWrites, failRestarts int
	seen                     []phase
	// scheduledIn is the partitions' states at the last SaveAndSchedule.
	scheduledIn partitionStates
}

const includePath = "/etc/nodewake.conf"

func (r *rig) Now() time.Time        { return r.clock.Now() }
func (r *rig) Sleep(d time.Duration) { r.clock.RunUntil(r.Now().Add(d)) }

func (r *rig) ReadFile(path string) ([]byte, error) { return r.files[path], nil }

func (r *rig) WriteFile(path string, data []byte) error {
	if r.failWrites > 0 {
		r.failWrites--
		return errors.New("the disk is full")
	}
	r.files[path] = data
	return nil
}

func (r *rig) RemoveFile(path string) error {
	delete(r.files, path)
	return nil
}

// watchedSlurm notes the phase at each reading of the partitions, which every phase of a restart makes.
type watchedSlurm struct {
	*model.Slurm
	rig *rig
}

func (s watchedSlurm) PartitionStates(ctx context.Context) (partitionStates, error) {
	s.rig.seen = slices.Compact(append(s.rig.seen, s.rig.phase()))
	return s.Slurm.PartitionStates(ctx)
}

func (s watchedSlurm) SaveAndSchedule(ctx context.Context) (err error) {
	s.rig.scheduledIn, err = s.Slurm.PartitionStates(ctx)
	return errors.Join(err, s.Slurm.SaveAndSchedule(ctx))
}

func newRig(t *testing.T, file []byte) *rig {
	clock := model.NewClock(time.Unix(1_800_000_000, 0))
	r := &rig{t: t, clock: clock, slurm: model.NewSlurm(clock), files: map[string][]byte{includePath: file}}
	r.Changer = New(Config{
		IncludeFile: includePath, Slurm: watchedSlurm{r.slurm, r}, Host: r, Log: slog.New(slog.DiscardHandler),
		Filter:       func(_ context.Context, text []byte) ([]byte, error) { return text, nil },
		CheckLookups: func(_ context.Context, _, _, _ conffile.Config) error { return nil },
		RestartSlurmctld: func(context.Context) error {
			if r.failRestarts > 0 {
				r.failRestarts--
				return errors.New("exit status 1")
			}
			return r.slurm.Start(r.files[includePath])
		},
		Agent: Agent{
			Node: func(lifecycle.NodeName) events.NodeState { return events.NodeState{} },
			Save: func() error { return nil }, LetPrologsGo: func() int { return 0 },
			PrepareNodes: func(context.Context) error { return nil }, NoteRestart: func() {},
			GuardNodes: func(context.Context) error { return nil },
		},
	}, &Memory{})
	if err := r.slurm.Start(file); err != nil {
		t.Fatal(err)
	}
	return r
}

func rendered(t *testing.T, pools string) []byte {
	return slurmconf.Render([]policy.Partition{partitionOf(t, pools)})
}

func withoutComments(text []byte) []byte {
	return regexp.MustCompile(`(?m)^#.*\n`).ReplaceAll(text, nil)
}

func (r *rig) push(pools string, former ...policy.Pool) {
	r.Want([]record.Partition{{Name: "p", Digest: pools, Policy: partitionOf(r.t, pools), Former: former}})
}

// stepTo takes a step a minute later, and checks its phase and a part of its error.
func (r *rig) stepTo(want phase, problem string) {
	r.t.Helper()
	r.Sleep(time.Minute)
	r.Step(r.t.Context())
	states, err := r.slurm.PartitionStates(r.t.Context())
	if got := r.State().Error; r.phase() != want || !strings.Contains(got, problem) || (got == "") != (problem == "") {
		r.t.Fatalf("the phase is %s, with the error %q; want %s and %q", r.phase(), got, want, problem)
	}
	if err != nil || states["p"] != slurm.PartitionUp {
		r.t.Fatalf("the partitions are left %v: %v", states, err)
	}
}

func TestARestartGoesThroughItsPhasesInOneStep(t *testing.T) {
	r := newRig(t, rendered(t, two))
	r.push(four)
	r.stepTo(settled, "")
	if want := []phase{waitNodes, partitionsDown, applying, reopening}; !slices.Equal(r.seen, want) || r.slurm.Node("p-n-4") == nil {
		t.Errorf("the phases were %v, want %v and four nodes", r.seen, want)
	}
}

func TestAChangeWaitsForItsNodesToClose(t *testing.T) {
	r := newRig(t, rendered(t, four))
	r.push(two, partitionOf(t, four).Pools...)
	r.stepTo(waitNodes, "")
	if r.Applied() || r.Retiring("p-n-2") != "" || r.Retiring("p-n-3") != "the policy lowers max_nodes to 2" {
		t.Errorf("applied is %t, and the nodes are %v; want the last two retiring first", r.Applied(), r.nodes)
	}
}

func TestAConfigThatSlurmctldFailedWithIsNotTriedAgain(t *testing.T) {
	r := newRig(t, rendered(t, two))
	r.failRestarts = 1
	r.push(four)
	r.stepTo(rolledBack, "the old one was put back")
	r.clock.RunUntil(r.Now().Add(time.Hour))
	r.stepTo(rolledBack, "the old one was put back")
	if !bytes.Equal(r.files[includePath], rendered(t, two)) {
		t.Errorf("the file is now\n%s", r.files[includePath])
	}
	r.push(two + "," + gpuPool)
	r.stepTo(settled, "")
}

func TestAFilterThatStripsCommentsIsRefusedUntilItIsMended(t *testing.T) {
	r := newRig(t, rendered(t, two))
	mended := r.Filter
	r.Filter = func(_ context.Context, text []byte) ([]byte, error) { return withoutComments(text), nil }
	r.push(four)
	r.stepTo(refused, `--config-filter removed or changed the "# partition=" comment directly above node p-n-1`)
	if _, ours := r.Node("p-n-1"); !ours || !bytes.Equal(r.files[includePath], rendered(t, two)) {
		t.Errorf("p-n-1 is ours: %t; and the file is now\n%s", ours, r.files[includePath])
	}
	r.Filter = mended
	r.stepTo(settled, "")
}

func TestAFileThatHasLostItsCommentsGetsThemBackOnlyForTheSameNodes(t *testing.T) {
	r := newRig(t, withoutComments(rendered(t, four)))
	r.push(smaller, partitionOf(t, four).Pools...)
	r.stepTo(refused, "drop or reshape node p-n-1")
	r.push(four)
	r.stepTo(settled, "")
	if n, _ := r.Node("p-n-4"); n.Pool != "n" {
		t.Errorf("p-n-4 is %+v, want it in pool n", n)
	}
}

func TestAFailedWriteOfTheGresFileIsTriedAgain(t *testing.T) {
	r := newRig(t, rendered(t, two))
	r.failWrites = 1
	r.push(two)
	r.stepTo(refused, "the disk is full")
	r.stepTo(settled, "")
	if r.files["/etc/"+slurmconf.GresFile] == nil {
		t.Error("there is still no gres file")
	}
}

func TestNoPartitionStartsJobsDuringARestart(t *testing.T) {
	for before, want := range map[slurm.PartitionState]slurm.PartitionState{"UP": "DOWN", "DRAIN": "INACTIVE", "DOWN": "DOWN", "INACTIVE": "INACTIVE"} {
		r, ctx := newRig(t, rendered(t, two)), t.Context()
		var during partitionStates
		r.Agent.NoteRestart = func() { during, _ = r.slurm.PartitionStates(ctx) }
		err := r.slurm.SetPartitionState(ctx, "p", before)
		r.push(four)
		r.Step(ctx)
		if after, _ := r.slurm.PartitionStates(ctx); err != nil || during["p"] != want || after["p"] != before {
			t.Errorf("a partition in %s went to %s and then %s, want %s and back: %v", before, during["p"], after["p"], want, err)
		}
	}
}

func TestADeletedPartitionThatIsPushedAgainOpensAfterAnInterruptedRestart(t *testing.T) {
	r := newRig(t, rendered(t, two))
	*r.memory = Memory{Drained: []string{"p"}, Restart: UnfinishedRestart{Owed: true, Reopen: partitionStates{"p": slurm.PartitionDrain}}}
	if err := r.slurm.SetPartitionState(t.Context(), "p", "INACTIVE"); err != nil {
		t.Fatal(err)
	}
	r.push(two)
	r.stepTo(settled, "")
}

func TestTheSchedulerRunsOnceThePartitionsHaveTheirStates(t *testing.T) {
	r := newRig(t, rendered(t, two))
	r.push(four)
	r.stepTo(settled, "")
	if r.scheduledIn["p"] != slurm.PartitionUp {
		t.Errorf("the scheduler ran with the partitions %v, want p up again", r.scheduledIn)
	}
}
