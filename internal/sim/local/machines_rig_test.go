package local

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// rigVariable gives a copy of the test program the folder in which to play a supervisor.
const rigVariable = "NODEWAKE_TEST_RIG"

func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[2] != "machine" {
		os.Exit(m.Run())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := RunMachine(ctx, Dir(os.Getenv(DirVariable)), os.Args[3], slog.Default()); err != nil {
		slog.Error("the machine failed", "error", err)
	}
}

// rig is machines and tables with no planner, no EC2 and no Slurm: the test gives the orders.
type rig struct {
	*testing.T
	*machines
	dir    Dir
	tables *store.Store
}

// withRig runs body in a process of its own, as a supervisor has. It returns
// that process's folder once it has gone, and "" within it.
func withRig(t *testing.T, body func(rig)) Dir {
	if dir := os.Getenv(rigVariable); dir != "" {
		body(newRig(t, Dir(dir)))
		return ""
	}
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "slurmd"), []byte("#!/bin/sh\necho slurmd $$ \"$@\"\nexec sleep 600\n"), 0o755))
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
	cmd.Env = append(emulator.Env(listener.Addr()), rigVariable+"="+dir, "HOME="+dir, "PATH="+dir+":"+os.Getenv("PATH"))
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = dir, []*os.File{socket}, &syscall.SysProcAttr{Setsid: true}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return Dir(dir)
}

func newRig(t *testing.T, dir Dir) rig {
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	must(t, err)
	services, err := emulator.Start(listener.Addr())
	must(t, err)
	go func() { _ = (&http.Server{Handler: services, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	s := &supervisor{Options: Options{Dir: dir}, endpoint: "http://" + listener.Addr().String(), faults: &faults{}, log: slog.Default()}
	lock, err := dir.claim()
	must(t, err)
	t.Cleanup(func() { _ = lock.Close() })
	must(t, os.WriteFile(dir.endpointFile(), []byte(s.endpoint), 0o644))
	s.self, err = os.Executable()
	must(t, err)
	s.family, err = proc.Adopt()
	must(t, err)
	cfg := emulator.Config(s.endpoint)
	_, err = emulator.Provision(t.Context(), cfg, Cluster, func(f resources.Function) string { return string(f) })
	must(t, err)
	return rig{t, newMachines(s), dir, store.New(cfg, Cluster)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	must(t, await(t.Context(), nil, func() string { return what }, done))
}

// launch starts an instance in a partition of its own, whose pool has the given set-up script.
func (r rig) launch(id lifecycle.InstanceID, owner record.Owner, script string) fakeec2.Instance {
	if strings.HasPrefix(script, "#!") {
		path := r.dir.path(string(id) + ".sh")
		must(r.T, os.WriteFile(path, []byte(script), 0o755))
		script = path
	}
	must(r.T, r.tables.PutPartition(r.Context(), record.Partition{
		Name: string(id), Policy: policy.Partition{Pools: []policy.Pool{{Name: "n", Launch: policy.Launch{SetupScript: script}}}},
	}))
	r.giveTo(id, owner)
	instance := fakeec2.Instance{ID: id, Type: "c7a.large", Zone: "us-east-1b", Address: "10.0.0.9", Cores: 2, ThreadsPerCore: 1, MemoryMiB: 4096}
	must(r.T, r.Start(instance))
	return instance
}

func (r rig) giveTo(id lifecycle.InstanceID, owner record.Owner) {
	instance, err := r.tables.Instance(r.Context(), id)
	must(r.T, err)
	instance.ID, instance.Owner, instance.Partition, instance.Pool = id, owner, string(id), "n"
	if owner == record.OwnedByNode {
		instance.Node = "p-n-1"
	}
	must(r.T, r.tables.PutInstance(r.Context(), instance))
}

func warmed(r record.BootReport) bool { return !r.WarmedAt.IsZero() }
func ended(r record.BootReport) bool  { return !r.SlurmdStartedAt.IsZero() || r.Error != "" }

func (r rig) awaitReport(id lifecycle.InstanceID, wanted func(record.BootReport) bool) record.BootReport {
	r.Helper()
	var reports []record.BootReport
	must(r.T, await(r.Context(), nil, func() string { return fmt.Sprintf("a report, not %+v; %s", reports, r.dir.logTail(string(id))) }, func() bool {
		reports, _ = r.tables.Reports(emulator.InstanceARNPrefix).BootReports(r.Context(), []lifecycle.InstanceID{id})
		return len(reports) == 1 && wanted(reports[0])
	}))
	return reports[0]
}

// said lists what follows a word at the start of a line of an instance's log.
func said(dir Dir, id lifecycle.InstanceID, word string) (rests []string) {
	log, _ := os.ReadFile(dir.log(string(id)))
	for line := range strings.SplitSeq(string(log), "\n") {
		if rest, ok := strings.CutPrefix(line, word+" "); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// pids are those of the daemons that an instance's script has started.
func pids(t *testing.T, dir Dir, id lifecycle.InstanceID) (found []int) {
	for _, text := range said(dir, id, "daemon") {
		pid, err := strconv.Atoi(text)
		must(t, err)
		found = append(found, pid)
	}
	if len(found) == 0 {
		t.Fatalf("%s started no daemon", id)
	}
	return found
}
