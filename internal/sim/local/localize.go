package local

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// mostGPUs is twice what any instance type has.
const mostGPUs = 16

// localize is the agent's config filter. All nodes share one machine, so each
// gets a port and stand-ins for its GPUs. As the only partitions are ours, one
// of them is the default.
func (t *site) localize(config []byte) ([]byte, error) {
	lines := conffile.Parse("", string(config))
	hasDefault := slices.ContainsFunc(lines, func(l conffile.Line) bool { return l.Get("Default") == "YES" })
	var edits []conffile.Edit
	for _, line := range lines {
		if line.Get("PartitionName") != "" && !hasDefault {
			edits, hasDefault = append(edits, line.Set("Default", "YES")), true
		}
		if list := line.Get("NodeName"); list != "" {
			addresses, err := t.addresses(list)
			if err != nil {
				return nil, err
			}
			edits = append(edits, conffile.Edit{Start: line.Pairs[0].End, End: line.Pairs[0].End, Text: " " + addresses})
		}
	}
	// The devices are in the comments that carry the lines of gres.conf.
	return bytes.ReplaceAll(conffile.Apply(config, edits), []byte(" File=/dev/"), []byte(" File="+t.dir.path("run", "dev")+"/")), nil
}

// addresses keeps a pool on one line, because every Slurm command parses them all.
func (t *site) addresses(list string) (string, error) {
	names, err := hostlist.Expand(list)
	if err != nil {
		return "", err
	}
	ports := make([]string, len(names))
	for i, name := range names {
		port, err := t.ports.of(string(name))
		if err != nil {
			return "", err
		}
		ports[i] = strconv.Itoa(port)
	}
	hosts := slices.Repeat([]string{"127.0.0.1"}, len(names))
	return "NodeAddr=" + strings.Join(hosts, ",") + " Port=" + strings.Join(ports, ","), nil
}

// installGPUs writes gres.conf, and stand-ins for the devices. slurmd takes any
// character device for a GPU.
func (t *site) installGPUs(include []byte) error {
	gres := t.dir.path("etc", slurmconf.GresFile)
	err := errors.Join(
		os.WriteFile(t.dir.path("etc", "gres.conf"), []byte("Include "+gres+"\n"), 0o644),
		os.WriteFile(gres, slurmconf.Gres(include), 0o644),
		os.MkdirAll(t.dir.path("run", "dev", "dri"), 0o755))
	for i := range mostGPUs {
		err = errors.Join(err,
			os.Symlink(os.DevNull, t.dir.path("run", "dev", fmt.Sprint("nvidia", i))),
			os.Symlink(os.DevNull, t.dir.path("run", "dev", "dri", fmt.Sprint("renderD", 128+i))))
	}
	return err
}
