package agent

import (
	"log/slog"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// modelHost has a virtual clock, an empty spool, and this machine's disk.
type modelHost struct {
	thisMachine
	clock *model.Clock
}

func (h *modelHost) Now() time.Time                  { return h.clock.Now() }
func (h *modelHost) Sleep(d time.Duration)           { h.clock.RunUntil(h.clock.Now().Add(d)) }
func (h *modelHost) ReadSpool() (spool.Batch, error) { return spool.Batch{}, nil }

func TestASleeperIsReopenedAfterARestartThatWentUnseen(t *testing.T) {
	const config = "NodeName=p-n-1 CPUs=1\nPartitionName=p\n"
	clock, ctx := model.NewClock(time.Unix(1_800_000_000, 0)), t.Context()
	s := model.NewSlurm(clock)
	a := newAgent(Config{StateDir: t.TempDir(), Slurm: s, Log: slog.New(slog.DiscardHandler)}, &modelHost{clock: clock})
	a.config = configuration{wanted: "v", settled: true, places: map[lifecycle.NodeName]place{"p-n-1": {partition: "p", pool: "n"}}}
	names := []lifecycle.NodeName{"p-n-1"}
	for _, err := range []error{
		a.begin(), s.Start([]byte(config)),
		s.UpdateNodes(ctx, names, slurm.Update{State: slurm.SetDrain, Reason: "mine"}), s.UpdateNodes(ctx, names, slurm.Update{State: slurm.SetResume}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	a.turn(ctx)
	if err := s.Start([]byte(config)); err != nil || s.Node("p-n-1").Open() {
		t.Fatalf("the restart should leave the node overlooked: %v", err)
	}
	clock.RunUntil(clock.Now().Add(assumeRestartEvery + time.Second))
	if a.turn(ctx); !s.Node("p-n-1").Open() {
		t.Error("Slurm still gives the node no job")
	}
}
