package agent

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

type sleeplessMachine struct{ thisMachine }

func (sleeplessMachine) Sleep(time.Duration) {}

// watchedMachine calls onSleep in place of sleeping.
type watchedMachine struct {
	thisMachine
	onSleep func(time.Duration)
}

func (m watchedMachine) Sleep(d time.Duration) { m.onSleep(d) }

// A prolog that leaves launches its job, and slurmctld loses that launch if it is stopping.
func TestWaitingPrologsLeaveInTimeForTheirLaunchesToLand(t *testing.T) {
	s := model.NewSlurm(model.NewClock(time.Unix(1_800_000_000, 0)))
	cfg := Config{StateDir: t.TempDir(), IncludeFile: filepath.Join(t.TempDir(), "ours.conf"), Slurm: s, Log: slog.New(slog.DiscardHandler)}
	prolog, conn := net.Pipe()
	defer prolog.Close()
	var sinceLeaving time.Duration
	a := newAgent(cfg, watchedMachine{thisMachine{spool.In(cfg.StateDir)}, func(d time.Duration) {
		_ = prolog.SetReadDeadline(time.Now())
		if _, err := prolog.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			sinceLeaving += d
		}
	}})
	a.waiting.waiters = []*waiter{{conn: conn, job: "1"}}

	if err := errors.Join(s.Start([]byte("NodeName=p-n-1 CPUs=1\nPartitionName=p\n")), a.begin(), a.quiesce(t.Context())); err != nil {
		t.Fatal(err)
	}
	if sinceLeaving < slurm.LaunchesLand {
		t.Errorf("slurmctld may stop %v after the prolog left, want %v or more", sinceLeaving, slurm.LaunchesLand)
	}
}

func TestPartitionsReopenAfterACrashBeforeARestart(t *testing.T) {
	for _, memoryLost := range []bool{false, true} {
		s, ctx := model.NewSlurm(model.NewClock(time.Unix(1_800_000_000, 0))), t.Context()
		cfg := Config{StateDir: t.TempDir(), IncludeFile: filepath.Join(t.TempDir(), "ours.conf"), Slurm: s, Log: slog.New(slog.DiscardHandler)}
		host := sleeplessMachine{thisMachine{spool.In(cfg.StateDir)}}
		wantStates := func(p slurm.PartitionState) {
			t.Helper()
			got, err := s.PartitionStates(ctx)
			if diff := cmp.Diff(partitionStates{"p": p, "q": slurm.PartitionDown}, got); err != nil || diff != "" {
				t.Fatalf("memory lost %v: %v %s", memoryLost, err, diff)
			}
		}
		first, second := newAgent(cfg, host), newAgent(cfg, host)
		err := errors.Join(s.Start([]byte("NodeName=p-n-1 CPUs=1\nPartitionName=p\nNodeName=q-n-1 CPUs=1\nPartitionName=q\n")),
			s.SetPartitionState(ctx, "q", slurm.PartitionDown), first.begin(), first.quiesce(ctx))
		wantStates(slurm.PartitionDown)
		if memoryLost {
			err = errors.Join(err, os.Remove(first.file.path))
		}
		if err = errors.Join(err, second.begin()); err != nil {
			t.Fatal(err)
		}
		second.turn(ctx) // It has heard nothing from the cloud.
		wantStates(slurm.PartitionUp)
	}
}
