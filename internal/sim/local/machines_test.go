package local

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const siteScript = `#!/bin/sh -eu
echo daemons >"$NODEWAKE_STEPS"
setsid sleep 600 &
echo daemon $!
echo saw "[$NODEWAKE_NODE]" $NODEWAKE_FIRST_START $NODEWAKE_WARM_UP $NODEWAKE_INSTANCE_TYPE $NODEWAKE_ZONE $NODEWAKE_ADDRESS
`

func (r rig) wantGone(id lifecycle.InstanceID) {
	r.Helper()
	home := r.find(id).Home
	r.Stop(id)
	if _, err := os.Stat(home); err == nil || len(proc.Descendants(os.Getpid())) > 0 {
		r.Errorf("%s left its disk, or the processes %v", id, proc.Descendants(os.Getpid()))
	}
}

func TestMachineRunsItsPoolsScript(t *testing.T) {
	withRig(t, func(r rig) {
		defer r.s.family.End()
		r.launch("i-good", record.OwnedByNode, siteScript)
		report := r.awaitReport("i-good", ended)
		want := []string{"[p-n-1] true false c7a.large us-east-1b 10.0.0.9"}
		if saw := said(r.dir, "i-good", "saw"); !slices.Equal(saw, want) || report.Error != "" || len(report.Steps) != 1 {
			t.Errorf("the script saw %q, and the report is %+v", saw, report)
		}
		ofType := record.Hardware{CPUs: 2, ThreadsPerCore: 1, Sockets: 1, NUMANodes: 1, MemoryMiB: 3933}
		if report.Hardware != ofType {
			t.Errorf("the hardware is %+v, want %+v", report.Hardware, ofType)
		}
		r.wantGone("i-good")

		r.launch("i-bad", record.OwnedByNode, "#!/bin/sh\necho no licence\nexit 3\n")
		if report = r.awaitReport("i-bad", ended); !strings.Contains(report.Error, "exit status 3") || !strings.Contains(report.Log, "no licence") {
			t.Errorf("the report of a failed script is %+v", report)
		}

		for id, script := range map[lifecycle.InstanceID]string{"i-s3": "s3://site/setup.sh", "i-absent": r.dir.path("absent.sh")} {
			r.launch(id, record.OwnedByNode, script)
			if report = r.awaitReport(id, ended); report.Error != "" || !strings.Contains(r.dir.logTail(string(id)), "skipping the set-up script") {
				t.Errorf("with %s, the report is %+v, and %s", script, report, r.dir.logTail(string(id)))
			}
		}
	})
}

func TestWarmMachineWakes(t *testing.T) {
	withRig(t, func(r rig) {
		defer r.s.family.End()
		for _, hibernate := range []bool{false, true} {
			id := lifecycle.InstanceID(fmt.Sprint("i-", hibernate))
			must(t, os.RemoveAll(r.dir.delayDir()))
			instance := r.launch(id, record.OwnedByWarmPool, siteScript)
			r.awaitReport(id, warmed)
			r.Suspend(id, hibernate)
			if alive := proc.Alive(pids(t, r.dir, id)[0]); alive != hibernate || said(r.dir, id, "slurmd") != nil {
				t.Errorf("hibernate is %t, and the daemon is alive: %t; %s", hibernate, alive, r.dir.logTail(string(id)))
			}

			const delay = 200 * time.Millisecond
			for phase, d := range map[Phase]time.Duration{SetupPhase: time.Hour, FirmwarePhase: delay, OSPhase: delay} {
				must(t, r.dir.writeDelay(phase, d))
			}
			r.giveTo(id, record.OwnedByNode)
			resumedAt := time.Now().Truncate(time.Millisecond)
			must(t, r.Resume(instance))
			report := r.awaitReport(id, ended)
			if report.Error != "" || report.KernelStartedAt.Before(resumedAt.Add(delay)) || report.SetupStartedAt.Before(resumedAt.Add(2*delay)) {
				t.Errorf("hibernate is %t, and the report of a start at %s is %+v", hibernate, resumedAt, report)
			}
			want := []string{"[] true true c7a.large us-east-1b 10.0.0.9", "[p-n-1] false false c7a.large us-east-1b 10.0.0.9"}
			if diff := cmp.Diff(want, said(r.dir, id, "saw")); diff != "" {
				t.Errorf("hibernate is %t; -want +got:\n%s", hibernate, diff)
			}
			eventually(t, "slurmd to start", func() bool { return len(said(r.dir, id, "slurmd")) == 1 })
			r.wantGone(id)
		}
	})
}

func TestSleepingMachineIsCleanedUp(t *testing.T) {
	dir := withRig(t, func(r rig) {
		for id, hibernate := range map[lifecycle.InstanceID]bool{"i-stopped": false, "i-frozen": true} {
			r.launch(id, record.OwnedByWarmPool, siteScript)
			r.awaitReport(id, warmed)
			r.Suspend(id, hibernate)
			r.wantGone(id)
		}
		// This one's supervisor exits without a word to it.
		r.launch("i-left", record.OwnedByWarmPool, siteScript+"echo daemon $PPID\n")
		r.awaitReport("i-left", warmed)
		r.Suspend("i-left", true)
	})
	if dir != "" {
		left := pids(t, dir, "i-left")
		eventually(t, fmt.Sprint("the end of the processes ", left), func() bool { return !slices.ContainsFunc(left, proc.Alive) })
	}
}

func TestDelaysAddToTheirOwnPhases(t *testing.T) {
	dir := Dir(t.TempDir())
	from := time.Unix(1000, 0)
	must(t, dir.writeDelay(OSPhase, time.Hour))
	for i, phase := range Phases() {
		must(t, dir.writeDelay(phase, 10*time.Second<<i))
	}
	slowed := dir.timetable(from, 4*time.Second)
	must(t, os.RemoveAll(dir.delayDir()))
	if diff := cmp.Diff([]Timetable{
		{RunningAt: time.Unix(1011, 0), KernelAt: time.Unix(1031, 0), BootAt: time.Unix(1074, 0), Setup: 80 * time.Second, Registration: 160 * time.Second},
		{RunningAt: time.Unix(1001, 0), KernelAt: time.Unix(1001, 0), BootAt: time.Unix(1004, 0)},
	}, []Timetable{slowed, dir.timetable(from, 4*time.Second)}); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
