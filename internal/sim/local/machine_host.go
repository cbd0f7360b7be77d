package local

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// machineHost is what the boot program may do to a machine that is only a process.
type machineHost struct {
	Machine
	dir    Dir
	log    *slog.Logger
	output *boot.LogFile
	// family is made on first use, because its reaper would take the set-up script's exit
	// status from the boot program.
	family func() (*proc.Family, error)
	off    atomic.Bool
}

func (h *machineHost) powerOff() error {
	h.off.Store(true)
	family, err := h.family()
	if err == nil {
		family.End()
	}
	return err
}

// needPower halts the boot program once the power is off, so that it starts
// nothing more and doesn't report a script that powerOff killed.
func (h *machineHost) needPower() {
	if h.off.Load() {
		select {}
	}
}

func (h *machineHost) KernelStartedAt() (time.Time, error) { return h.KernelAt, nil }

// Hardware is that of the instance's type, and not of the machine that all instances share.
func (h *machineHost) Hardware() (record.Hardware, error) {
	// A kernel keeps part of the memory to itself: 4% on a c6i.2xlarge.
	const keptPercent = 4
	i := h.Instance
	sockets := max(1, catalog.InstanceType{Name: i.Type, Cores: i.Cores}.NUMANodes())
	return record.Hardware{
		CPUs: i.Cores * i.ThreadsPerCore, ThreadsPerCore: i.ThreadsPerCore, Sockets: sockets, NUMANodes: sockets,
		MemoryMiB: i.MemoryMiB - i.MemoryMiB*keptPercent/100,
	}, nil
}

// TakeName leaves the real machine's name alone: slurmd is told its node's. A
// machine that has thawed takes up its new timetable here.
func (h *machineHost) TakeName(context.Context, lifecycle.NodeName) error {
	err := h.load(h.Home)
	time.Sleep(time.Until(h.BootAt))
	return err
}

func (h *machineHost) WarmUp(ctx context.Context, instance record.Instance) error {
	defer h.needPower()
	script, err := h.script(ctx, instance)
	if err != nil || script.Done(instance.ID) {
		return err
	}
	time.Sleep(h.Setup)
	h.needPower()
	// There is nothing to settle: stopping a process loses none of its writes.
	return script.WarmUp(ctx, instance, func() error { return nil })
}

func (h *machineHost) SetUp(ctx context.Context, instance record.Instance) ([]lifecycle.Step, error) {
	defer h.needPower()
	script, err := h.script(ctx, instance)
	if err != nil {
		return nil, err
	}
	if !script.Done(instance.ID) {
		time.Sleep(h.Setup)
	}
	h.needPower()
	return script.SetUp(ctx, instance)
}

// script has no path unless the pool names one that this machine has, so that
// a policy written for AWS runs here as it is.
func (h *machineHost) script(ctx context.Context, instance record.Instance) (boot.Script, error) {
	path, err := h.poolScript(ctx, instance)
	if _, missing := os.Stat(path); path != "" && (!filepath.IsAbs(path) || errors.Is(missing, fs.ErrNotExist)) {
		h.log.Info("skipping the set-up script, which is no file on this machine", "script", path)
		path = ""
	}
	return boot.Script{
		Path: path, Dir: "/", Home: os.Getenv("HOME"),
		DoneFile: filepath.Join(h.Home, "set-up"), StepsPipe: filepath.Join(h.Home, "steps"),
		Cluster: Cluster, Region: emulator.Region, Zone: h.Instance.Zone, InstanceType: h.Instance.Type, Address: h.Instance.Address,
		Output: h.output, Log: h.log,
	}, err
}

// poolScript stands in for the user data. It doesn't use the node's role,
// which can't read policies.
func (h *machineHost) poolScript(ctx context.Context, instance record.Instance) (string, error) {
	endpoint, err := h.dir.endpoint()
	if err != nil {
		return "", err
	}
	partitions, err := store.New(emulator.Config(endpoint), Cluster).Partitions(ctx, []string{instance.Partition})
	if err != nil || len(partitions) == 0 {
		return "", err
	}
	pool, _ := partitions[0].Pool(instance.Pool, "")
	return pool.Launch.SetupScript, nil
}

// StartMunge has nothing to do: all machines share the cluster's munged.
func (*machineHost) StartMunge(context.Context) error { return nil }

// OfferJobRole has nothing to do: a local machine has no firewall and no metadata service.
func (*machineHost) OfferJobRole(context.Context) error { return nil }

// AwaitRecord has nothing to wait for: no name server has a local cluster's records.
func (*machineHost) AwaitRecord(context.Context, record.Instance, time.Time) {}

// DropSurplusCPUs leaves the real machine's alone.
func (*machineHost) DropSurplusCPUs(int) error { return nil }

// SlowestUnits has none: no systemd boots a local machine.
func (*machineHost) SlowestUnits(context.Context) ([]lifecycle.Unit, error) { return nil, nil }

func (h *machineHost) LogTail() string { return h.output.Tail() }

// StartSlurmd always passes -b, because this kernel is older than any wake.
func (h *machineHost) StartSlurmd(_ context.Context, node lifecycle.NodeName, _ bool) error {
	defer h.needPower()
	time.Sleep(h.Registration)
	family, err := h.family()
	if err == nil {
		cmd := exec.Command("slurmd", "-D", "-b", "-N", string(node), "-f", filepath.Join(h.Home, "slurm.conf"))
		_, err = family.Start(cmd, h.output.Name())
		go h.keepRegistered(node)
	}
	return err
}
