package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sys/unix"

	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

const machineFile = "machine.json"

// Machine is one instance of a local cluster.
type Machine struct {
	Instance fakeec2.Instance
	// Home is its disk.
	Home string
	// Timetable and Hangs are those of its latest start.
	Timetable
	// Hangs keeps it from ever reaching its boot program.
	Hangs bool
}

// makeDisk writes the machine's slurm.conf, which is the cluster's with a spool of its own.
func (m Machine) makeDisk(dir Dir) error {
	conf := fmt.Sprintf("Include %s\nSlurmdSpoolDir=%s\nSlurmdPidFile=%[2]s/slurmd.pid\n", dir.path("etc", "slurm.conf"), m.Home)
	return errors.Join(
		os.Mkdir(m.Home, 0o755),
		os.WriteFile(filepath.Join(m.Home, "slurm.conf"), []byte(conf), 0o644),
		os.Symlink(dir.path("etc", "gres.conf"), filepath.Join(m.Home, "gres.conf")),
		os.Symlink(dir.path("etc", "cgroup.conf"), filepath.Join(m.Home, "cgroup.conf")))
}

func (m Machine) save() error {
	settings, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.Home, machineFile), settings, 0o644)
}

func (m *Machine) load(home string) error {
	settings, err := os.ReadFile(filepath.Join(home, machineFile))
	if err != nil {
		return err
	}
	return json.Unmarshal(settings, m)
}

// RunMachine is an instance's first process. It boots with the production boot
// program, and when ctx ends it kills all that ran on it, as losing power would.
func RunMachine(ctx context.Context, dir Dir, home string, log *slog.Logger) error {
	// A stopped process can't handle the SIGTERM that the supervisor's death sends.
	// With a process group of its own, it then also gets SIGCONT from the kernel.
	if err := errors.Join(unix.Setpgid(0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)); err != nil {
		return err
	}
	host := &machineHost{dir: dir, log: log, family: sync.OnceValues(proc.Adopt)}
	if err := host.load(home); err != nil {
		return err
	}
	cfg, err := dir.AWS()
	if err != nil {
		return err
	}
	host.output, err = boot.OpenLog(dir.log(string(host.Instance.ID)))
	if err != nil {
		return err
	}
	cloud := boot.Connect(Cluster, emulator.InstanceARNPrefix, "", func() aws.Config { return cfg })
	b := boot.Boot{Instance: host.Instance.ID, Host: host, Now: time.Now, Log: log, Cloud: cloud}
	if host.Hangs {
		log.Info("hanging, as the boot-hang fault asks")
	} else {
		// The boot has a context of its own: a machine that loses power reports nothing.
		defer time.AfterFunc(time.Until(host.BootAt), func() {
			if err := b.Run(context.WithoutCancel(ctx)); err != nil {
				log.Error("boot failed", "error", err)
			}
		}).Stop()
	}
	<-ctx.Done()
	return host.powerOff()
}
