package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/head/journal"
	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// failer is what both testing and rapid give a test.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig is a recorder with a Slurm, a store and a clock that the test sets. Its times are seconds from its start.
type rig struct {
	t   failer
	dir string
	*Recorder
	now       time.Time
	jobs      []slurm.Holding
	minJobAge string
	nodes     map[lifecycle.NodeName]slurm.Node
	// quiet says that the agent has signs of changes in jobs, and sees none.
	quiet bool

	cloudErr, slurmErr error
	ended, running     []jobrun.Run
	listings, writes   int
}

func at(seconds int) time.Time { return time.Unix(1_800_000_000+int64(seconds), 0).UTC() }

func (r *rig) second() int { return int(r.now.Sub(at(0)).Seconds()) }

func newRig(t failer, dir string) *rig {
	r := &rig{t: t, dir: dir, now: at(0), minJobAge: "300 sec", nodes: map[lifecycle.NodeName]slurm.Node{}}
	r.must(os.WriteFile(filepath.Join(dir, "nodewake.conf"), []byte("NodeName=n-[1-2] CPUs=8 RealMemory=800 Gres=gpu:4\n"), 0o600))
	r.restart()
	return r
}

func (r *rig) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) restart() {
	r.Recorder = New(Config{
		Dir: r.dir, IncludeFile: filepath.Join(r.dir, "nodewake.conf"), StoreEvery: time.Minute,
		Slurm: r, Store: r, Now: func() time.Time { return r.now }, Log: slog.New(slog.DiscardHandler),
	})
}

// runUntil steps as Run does, with the agent's readings of nodes in between.
func (r *rig) runUntil(second int) {
	for r.now.Before(at(second)) {
		r.SawNodes(r.nodes, r.now, !r.quiet)
		pause, _ := r.step(context.Background())
		r.now = earlier(r.now.Add(pause), at(second))
	}
}

// show sets Slurm's jobs, which changes a node's load.
func (r *rig) show(jobs ...slurm.Holding) {
	r.jobs = jobs
	r.nodes["n-1"] = slurm.Node{Load: slurm.Resources{CPUs: r.nodes["n-1"].Load.CPUs + 1}}
}

func (r *rig) hook(h slurm.Holding) { r.must(journal.Journal(r.dir).Add(h)) }

func holding(job string, state slurm.JobState, start, end int) slurm.Holding {
	return slurm.Holding{Job: lifecycle.JobID(job), State: state, Start: at(start), End: at(end), Nodes: "n-1", Total: slurm.Resources{CPUs: 2, MemoryMiB: 100}}
}

func (r *rig) Holdings(context.Context) ([]slurm.Holding, error) {
	r.listings++
	return slices.Clone(r.jobs), r.slurmErr
}

func (r *rig) AddShares(context.Context, *slurm.Holding) error { return nil }

func (r *rig) Settings(context.Context) (map[string]string, error) {
	return map[string]string{"MinJobAge": r.minJobAge, "SelectTypeParameters": "CR_CPU_MEMORY"}, r.slurmErr
}

func (r *rig) Retention(context.Context) (record.Retention, error) {
	return record.Retention{Days: 90}, r.cloudErr
}

func (r *rig) PutRuns(_ context.Context, runs []jobrun.Run, expires time.Time) error {
	if !expires.Equal(r.now.AddDate(0, 0, 90)) {
		return errors.New("the expiry isn't the stack's")
	}
	if r.cloudErr == nil && len(runs) > 0 {
		r.ended, r.writes = append(r.ended, runs...), r.writes+1
	}
	return r.cloudErr
}

func (r *rig) PutRunning(_ context.Context, runs []jobrun.Run, _ time.Time) error {
	if r.cloudErr == nil {
		r.running, r.writes = runs, r.writes+1
	}
	return r.cloudErr
}

// stored follows the store's reader: of a job's runs with one start, the first that ended counts.
func (r *rig) stored() []jobrun.Run {
	runs := slices.Concat(r.ended, r.running)
	order := func(a, b jobrun.Run) int { return cmp.Or(cmp.Compare(a.Job, b.Job), a.Start.Compare(b.Start)) }
	slices.SortStableFunc(runs, order)
	return slices.CompactFunc(runs, func(a, b jobrun.Run) bool { return order(a, b) == 0 })
}

// want takes runs such as "7 10-25 2/100/0", which is a job, its times, and what it held of each node.
func (r *rig) want(want ...string) {
	r.t.Helper()
	var got []string
	for _, run := range r.stored() {
		text := fmt.Sprintf("%s %.0f-", run.Job, run.Start.Sub(at(0)).Seconds())
		if !run.Running() {
			text += fmt.Sprint(run.End.Sub(at(0)).Seconds())
		}
		for _, a := range run.Nodes {
			text += fmt.Sprintf(" %d/%d/%d", a.Held.CPUs, a.Held.MemoryMiB, a.Held.GPUs)
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the runs are:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
