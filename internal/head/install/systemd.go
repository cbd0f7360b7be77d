package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// stopAgent keeps the agent from restarting slurmctld at the same time.
func (r *run) stopAgent(ctx context.Context) error {
	if _, missing := os.Stat(r.host.Root.unitFile()); missing == nil && (r.restarts || !r.installs) {
		r.stoppedAgent = true
		if err := r.whenLive("stop", Unit); err != nil {
			return err
		}
	}
	if r.installs {
		return nil
	}
	if err := r.recheck(ctx); err != nil || !r.stoppedAgent {
		return err
	}
	return r.systemctl("disable", Unit)
}

func (r *run) startAgent(context.Context) error {
	if err := r.whenLive("daemon-reload"); err != nil || !r.installs {
		return err
	}
	if err := r.systemctl("enable", Unit); err != nil {
		return err
	}
	if r.Empty() {
		return r.whenLive("start", Unit)
	}
	if r.first {
		r.onFailure(func() error { return errors.Join(r.whenLive("stop", Unit), r.systemctl("disable", Unit)) })
	}
	r.stoppedAgent = !r.first
	return r.whenLive("restart", Unit)
}

func (r *run) whenLive(args ...string) error {
	if !r.host.Live {
		return nil
	}
	return r.systemctl(args...)
}

func (r *run) systemctl(args ...string) error {
	if r.host.Systemctl == "" {
		return nil
	}
	if out, err := r.host.command(r.host.Systemctl, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s: %w: %.1000s", strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}

func (h Host) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = h.Env
	return cmd
}

// Systemd finds this machine's systemctl, and says whether systemd is running.
// In a chroot or an image's build it isn't, but can still enable a unit.
func Systemd() (systemctl string, running bool) {
	systemctl, _ = exec.LookPath("systemctl")
	_, err := os.Stat("/run/systemd/system")
	return systemctl, systemctl != "" && err == nil
}
