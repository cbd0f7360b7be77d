package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// slurmdScript is what the user data has slurmd.service run, and only if it
// exists. /run starts empty, so slurmd waits for the set-up on every start.
const slurmdScript = "/run/nodewake/slurmd"

// rebootMarker is a file that the first start of slurmd removes, and then passes -b.
// Slurm ignores a node that booted before its wake unless slurmd has -b. But it would
// take a second -b for a reboot, and kill the node's jobs.
const rebootMarker = "/run/nodewake/report-reboot"

// nameFile has the name that slurmd runs under, for the watchdog.
const nameFile = "/run/nodewake/name"

// nodeName is empty until the boot gets as far as slurmd.
func (l linux) nodeName() lifecycle.NodeName {
	name, _ := os.ReadFile(l.path(nameFile))
	return lifecycle.NodeName(name)
}

func (l linux) StartSlurmd(ctx context.Context, node lifecycle.NodeName, oldKernel bool) error {
	program, err := l.findSlurmd()
	if err != nil {
		return err
	}
	command := text.ShellQuote(program) + " -D -N " + text.ShellQuote(string(node))
	switch s := l.settings; {
	case s.SlurmConf != "":
		if !l.has(s.SlurmConf) {
			return fmt.Errorf("there is no %s; the set-up script must mount its folder", s.SlurmConf)
		}
		command = "env SLURM_CONF=" + text.ShellQuote(s.SlurmConf) + " " + command
	case s.HeadNode != "":
		command += " --conf-server " + text.ShellQuote(s.HeadNode)
	}
	script := "exec " + command + " $SLURMD_OPTIONS\n"
	if oldKernel {
		if err := l.checkKeepsBootTime(ctx, program); err != nil {
			return err
		}
		if err := l.write(rebootMarker, "", 0o644); err != nil {
			return err
		}
		script = fmt.Sprintf("rm %s 2>/dev/null && SLURMD_OPTIONS=\"-b $SLURMD_OPTIONS\"\n%s", rebootMarker, script)
	}
	if err := l.write(nameFile, string(node), 0o644); err != nil {
		return err
	}
	if err := l.write(slurmdScript, script, 0o644); err != nil {
		return err
	}
	return l.restart(ctx, "slurmd.service")
}

// checkKeepsBootTime refuses the one Slurm version whose slurmd repeats its -b at each reconfigure.
func (l linux) checkKeepsBootTime(ctx context.Context, slurmd string) error {
	// A slurmd that can't tell its version will fail to start, with a better message.
	if version, _ := l.system.run(ctx, slurmd, "-V"); strings.Contains(version, " 23.11.0") {
		return errors.New("slurmd 23.11.0 would lose a thawed node's jobs at the next reconfigure; upgrade it, or set warm_mode to stop")
	}
	return nil
}

func (l linux) findSlurmd() (string, error) {
	folders := l.slurmFolders("sbin")
	for _, folder := range folders {
		if program := path.Join(folder, "slurmd"); l.has(program) {
			return program, nil
		}
	}
	return "", fmt.Errorf("there is no slurmd in %s; install Slurm in the image, or mount it in the set-up script", strings.Join(folders, ", "))
}

// slurmFolders are where Slurm's programs may be: in one folder of slurm_prefix, or else on the PATH.
func (l linux) slurmFolders(underPrefix string) []string {
	if l.settings.SlurmPrefix != "" {
		return []string{path.Join(l.settings.SlurmPrefix, underPrefix)}
	}
	return strings.Split(os.Getenv("PATH"), ":")
}
