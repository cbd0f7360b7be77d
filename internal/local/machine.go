package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/boot"
	"github.com/nodewake/nodewake/internal/local/emulator"
	"github.com/nodewake/nodewake/internal/local/proc"
	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const machineFile = "machine.json"

// Machine is one instance of a local cluster.
type Machine struct {
	Instance lifecycle.InstanceID
	// Home is its disk.
	Home string
	Timetable
	// Hangs keeps it from ever reaching its boot program.
	Hangs bool
}

// prepare writes the machine's files. Its slurm.conf is the cluster's, with a spool of its own.
func (m Machine) prepare(dir Dir) error {
	settings, err := json.Marshal(m)
	conf := fmt.Sprintf("Include %s\nSlurmdSpoolDir=%s\nSlurmdPidFile=%[2]s/slurmd.pid\n", dir.path("etc", "slurm.conf"), m.Home)
	return errors.Join(err,
		os.Mkdir(m.Home, 0o755),
		os.WriteFile(filepath.Join(m.Home, machineFile), settings, 0o644),
		os.WriteFile(filepath.Join(m.Home, "slurm.conf"), []byte(conf), 0o644),
		os.Symlink(dir.path("etc", "cgroup.conf"), filepath.Join(m.Home, "cgroup.conf")))
}

// RunMachine is an instance's first process. It boots with the production boot
// program, and when ctx ends it kills all that ran on it, as losing power would.
func RunMachine(ctx context.Context, dir Dir, home string, log *slog.Logger) error {
	host := machineHost{dir: dir}
	settings, err := os.ReadFile(filepath.Join(home, machineFile))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(settings, &host.Machine); err != nil {
		return err
	}
	cfg, err := dir.AWS()
	if err != nil {
		return err
	}
	if host.family, err = proc.Adopt(); err != nil {
		return err
	}
	defer host.family.End()

	booted := time.After(time.Until(host.BootAt))
	if host.Hangs {
		log.Info("hanging, as the boot-hang fault asks")
		booted = nil
	}
	select {
	case <-ctx.Done():
		return nil
	case <-booted:
	}
	tables := store.New(cfg, Cluster)
	go func() {
		b := boot.Boot{Instance: host.Instance, Host: host, Names: tables, Reports: tables.Reports(emulator.InstanceARNPrefix), Log: log}
		if err := b.Run(ctx); err != nil {
			log.Error("boot failed", "error", err)
		}
	}()
	<-ctx.Done()
	return nil
}

// machineHost is what the boot program may do to a machine that is only a process.
type machineHost struct {
	Machine
	dir    Dir
	family *proc.Family
}

func (h machineHost) KernelStartedAt() (time.Time, error) { return h.KernelAt, nil }

// TakeName leaves the real machine's name alone. slurmd is told its node's name.
func (machineHost) TakeName(context.Context, lifecycle.NodeName) error { return nil }

// SetUp only takes its time: the machine's own files and users are the node's.
func (h machineHost) SetUp(context.Context, record.Instance) error {
	time.Sleep(h.Setup)
	return nil
}

// StartMunge has nothing to do: all machines share the cluster's munged.
func (machineHost) StartMunge(context.Context) error { return nil }

// LogTail is empty: nothing that could fail here writes any output.
func (machineHost) LogTail() string { return "" }

// StartSlurmd passes -b, because Slurm heeds only a node that booted after its wake.
func (h machineHost) StartSlurmd(_ context.Context, node lifecycle.NodeName) error {
	time.Sleep(h.Registration)
	cmd := exec.Command("slurmd", "-D", "-b", "-N", string(node), "-f", filepath.Join(h.Home, "slurm.conf"))
	_, err := h.family.Start(cmd, h.dir.log(string(h.Instance)))
	return err
}
