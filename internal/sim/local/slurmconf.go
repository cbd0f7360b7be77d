package local

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
	"text/template"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// controllerPort is slurmctld's entry among the ports. No node can have this name.
const controllerPort = "(slurmctld)"

//go:embed slurm.conf.tmpl
var slurmConfTemplate string

// cgroupConf keeps slurmd off the machine's cgroups. The v2 plugin makes one as
// it loads. The v1 plugin, for versions that can't disable both, does nothing unless used.
func cgroupConf(version slurmctld.Version) string {
	if version >= 2405 {
		return "CgroupPlugin=disabled\n"
	}
	return "CgroupPlugin=cgroup/v1\n"
}

func (t *site) slurmConf() ([]byte, error) {
	me, err := user.Current()
	if err != nil {
		return nil, fmt.Errorf("find the user to run Slurm as: %w", err)
	}
	port, err := t.ports.of(controllerPort)
	if err != nil {
		return nil, err
	}
	var conf bytes.Buffer
	err = template.Must(template.New("slurm.conf").Parse(slurmConfTemplate)).Execute(&conf, struct {
		Dir            Dir
		User           string
		Port           int
		SuspendTimeout float64
		KillWait       float64
		Version        slurmctld.Version
		LoopbackOnly   bool
	}{t.dir, me.Username, port, slurmconf.SuspendTimeout.Seconds(), slurmconf.KillWait.Seconds(), t.version, hostnameIsLoopback()})
	return conf.Bytes(), err
}

// hostnameIsLoopback says whether Slurm can be kept to 127.0.0.1. It listens
// either on every address or on that of the machine's name, and on no other.
func hostnameIsLoopback() bool {
	name, _ := os.Hostname()
	hosts, _ := os.ReadFile("/etc/hosts")
	for line := range strings.Lines(string(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(fields[1:], name) && !strings.Contains(fields[0], ":") {
			return fields[0] == "127.0.0.1"
		}
	}
	return false
}
