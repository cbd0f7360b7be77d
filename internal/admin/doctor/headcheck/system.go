package headcheck

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// ThisHost is the machine that the program runs on.
func ThisHost(root install.Root, slurmConf string) Host {
	name, _ := os.Hostname() // Without one, only a controller named localhost is this host.
	return Host{Name: name, Root: root, SlurmConf: slurmConf, Slurm: realSlurm, Resolve: getent, ResolvConf: "/etc/resolv.conf"}
}

type commands struct {
	slurmctld.Controller
	slurm.Client
}

func realSlurm(slurmConf string) Slurm {
	// sudo's PATH lacks ParallelCluster's Slurm, which is beside its config.
	if _, err := exec.LookPath("scontrol"); err != nil {
		_ = os.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(filepath.Dir(filepath.Dir(slurmConf)), "bin"))
	}
	c := slurmctld.Controller{Env: append(os.Environ(), "SLURM_CONF="+slurmConf)}
	return commands{c, c.Slurm()}
}

// getent resolves through the C library, as Slurm and ssh do. Go's own resolver ignores nscd and sssd.
func getent(ctx context.Context, name string) ([]string, error) {
	const notFound = 2
	out, err := exec.CommandContext(ctx, "getent", "ahosts", "--", name).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != notFound) {
		return nil, fmt.Errorf("getent ahosts %s: %w", name, err)
	}
	var addresses []string
	for line := range strings.Lines(string(out)) {
		if address, _, _ := strings.Cut(line, " "); !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}
