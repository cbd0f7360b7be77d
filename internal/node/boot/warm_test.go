package boot

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/version"
)

const bothParts = "[] true true\n[sim-big-3] false false\n"

func warmWorld(t *testing.T) *world {
	w := fullWorld(t)
	w.script = "#!/bin/sh -eu\necho \"[$NODEWAKE_NODE]\" $NODEWAKE_FIRST_START $NODEWAKE_WARM_UP >>seen\n"
	w.owners = []record.Owner{record.OwnedByWarmPool}
	return w
}

// onceWarm calls then in place of the first read after the warm-up was reported.
func (w *world) onceWarm(then func(context.Context) error) {
	w.reports = nil
	w.onRead = func(ctx context.Context) error {
		if len(w.reports) == 0 {
			return nil
		}
		w.onRead = nil
		return then(ctx)
	}
}

// warmUpAndStop returns what the boot had reported when it lost power.
func (w *world) warmUpAndStop() (reports []record.BootReport) {
	ctx, stop := context.WithCancel(w.t.Context())
	defer stop()
	w.onceWarm(func(context.Context) error {
		reports = slices.Clone(w.reports)
		stop()
		return nil
	})
	if err := w.bootUntil(ctx); !errors.Is(err, context.Canceled) {
		w.t.Fatalf("the warm boot ended by itself, with %v", err)
	}
	return reports
}

// slurmdArguments starts slurmd as its unit would.
func (w *world) slurmdArguments() string {

	w.put("/opt/slurm/sbin/slurmd", "#!/bin/sh\nprintf %s \"$*\"\n")
	script := strings.NewReplacer("/run/", w.node.root+"/run/", "/opt/", w.node.root+"/opt/").Replace(w.get(slurmdScript))
	out, err := exec.Command("sh", "-c", "SLURMD_OPTIONS=-v\n"+script).Output()
	w.must(err)
	return strings.TrimPrefix(string(out), "-D -N sim-big-3 --conf-server head:6817 ")
}

func TestWarmUpThenStop(t *testing.T) {
	w := warmWorld(t)
	w.lostReports = 2
	reports := w.warmUpAndStop()
	if len(reports) != 1 || reports[0].WarmedAt.IsZero() || !cmp.Equal(reports[0], record.BootReport{Instance: "i-1", ProgramVersion: version.String(), WarmedAt: reports[0].WarmedAt}) {
		t.Errorf("the warm-up reported %+v", reports)
	}
	if diff := cmp.Diff([]string{"get site setup.sh", "close metadata", "sync"}, w.did); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if w.node.has(slurmdScript) || w.node.has(downloadedScript) {
		t.Error("slurmd can start, or the script was left on the disk")
	}

	// Someone starts it by hand.
	if reports = w.warmUpAndStop(); len(reports) != 1 {
		t.Errorf("a second warm boot reported %+v", reports)
	}

	w.owners = []record.Owner{record.OwnedByNode}
	w.must(w.boot())
	w.wantFile("/seen", bothParts)
	if got := w.slurmdArguments(); got != "-v" || w.report.KernelStartedAt.IsZero() || !w.report.WarmedAt.IsZero() {
		t.Errorf("slurmd got %q, and the report is %+v", got, w.report)
	}
}

func TestThawAbandonsTheCallThatItCaught(t *testing.T) {
	w := warmWorld(t)
	var thawedAt time.Time
	var cause error
	w.onceWarm(func(ctx context.Context) error {
		// The network needs a moment after the thaw.
		w.owners = []record.Owner{"", record.OwnedByNode}
		thawedAt = stamp(time.Now().Add(48 * time.Hour))
		w.slept.Store(int64(48 * time.Hour))
		<-ctx.Done()
		cause = ctx.Err()
		return cause
	})
	w.must(w.boot())
	if !errors.Is(cause, context.Canceled) || w.reconnects < 2 {
		t.Errorf("the call ended with %v, and there were %d new connections; want one after the thaw and one after the failure", cause, w.reconnects)
	}
	if r := w.report; len(w.reports) != 2 || r.KernelStartedAt.Before(thawedAt) || r.SetupStartedAt.Before(r.KernelStartedAt) || slices.Contains(w.did, "list units") {
		t.Errorf("after a thaw at %s, it did %q and reported %+v", thawedAt, w.did, w.reports)
	}
	w.wantFile("/seen", bothParts)
	if first, second := w.slurmdArguments(), w.slurmdArguments(); first != "-b -v" || second != "-v" {
		t.Errorf("slurmd got %q, and %q when it was restarted", first, second)
	}
}

func TestThawIsSeenThoughTheNameComesFirst(t *testing.T) {
	w := warmWorld(t)
	w.onceWarm(func(context.Context) error {
		w.owners = []record.Owner{record.OwnedByNode}
		w.slept.Store(int64(time.Hour))
		return nil
	})
	w.must(w.boot())
	if w.reconnects == 0 || !w.report.KernelStartedAt.After(time.Now()) {
		t.Errorf("there were %d new connections, and the report is %+v", w.reconnects, w.report)
	}
}

func TestWarmInstanceNamedWithoutASleep(t *testing.T) {
	w := warmWorld(t)
	w.owners = []record.Owner{record.OwnedByWarmPool, record.OwnedByNode}
	started := stamp(time.Now())
	w.must(w.boot())
	w.wantFile("/seen", bothParts)
	at := w.report.KernelStartedAt
	if got := w.slurmdArguments(); got != "-b -v" || !at.IsZero() && at.Before(started) {
		t.Errorf("slurmd got %q, and the wake's kernel started at %s", got, at)
	}
}

func TestUnfinishedWarmUpDoesNotCount(t *testing.T) {
	for cause, spoil := range map[string]func(*world){
		"warm-up: the script failed": func(w *world) { w.script += "exit 3\n" },
		"close the metadata service": func(w *world) { w.failing = "close metadata" },
		"warm-up: refused":           func(w *world) { w.failing = "sync" },
	} {
		t.Run(cause, func(t *testing.T) {
			w := warmWorld(t)
			good := w.script
			w.script += "echo last words; echo step >$NODEWAKE_STEPS\n"
			spoil(w)
			w.wantFailure(cause)
			if want := []record.BootReport{{Instance: "i-1", ProgramVersion: version.String(), Error: w.report.Error, Log: "last words\n"}}; !cmp.Equal(w.reports, want) {
				t.Errorf("it reported %+v", w.reports)
			}
			w.script, w.failing, w.owners = good, "", []record.Owner{record.OwnedByNode}
			w.must(w.boot())
			w.wantFile("/seen", "[] true true\n[sim-big-3] true false\n")
		})
	}
}

func TestWarmUpCutShortDoesNotCount(t *testing.T) {
	w := warmWorld(t)
	w.script = "#!/bin/sh\ntouch began\nsleep 600\n"
	ctx, stop := context.WithCancel(t.Context())
	node := w.node // The boot changes w.node meanwhile.
	go func() {
		defer stop()
		for ctx.Err() == nil && !node.has("/began") {
			<-time.After(5 * time.Millisecond)
		}
	}()
	if err := w.bootUntil(ctx); err == nil || w.node.has(setUpFile) || !w.report.WarmedAt.IsZero() {
		t.Errorf("the boot ended with %v, and reported %+v", err, w.reports)
	}
}

func TestSlurmdThatWouldRepeatItsRebootIsNotStarted(t *testing.T) {
	for version, starts := range map[string]bool{"slurm 23.11.0\n": false, "slurm 23.11.1\n": true, "slurm-wlm 23.11.10\n": true} {
		w := warmWorld(t)
		w.owners, w.slurmVersion = []record.Owner{record.OwnedByWarmPool, record.OwnedByNode}, version
		if err := w.boot(); (err == nil) != starts || w.node.has(slurmdScript) != starts {
			t.Errorf("with %q the boot gave %v, want slurmd started: %t", version, err, starts)
		}
	}
}
