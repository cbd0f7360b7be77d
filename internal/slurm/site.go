package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Site is the part of Slurm's config that the admin writes.
type Site struct {
	// HasGPUs says whether the running slurmctld has gpu among its GresTypes.
	HasGPUs bool
	// GresFiles has the base names of gres.conf and of the files that it includes.
	GresFiles []string
	// Names maps each node or NodeSet in a Nodes= of the site's to a line that
	// lists it, as "partition batch". slurmctld won't start if such a name is undefined.
	Names map[string]string
	// IncludesOurs says whether slurm.conf still includes our file.
	IncludesOurs bool
	// Nodes and Partitions are those that the site's files define.
	Nodes      map[lifecycle.NodeName]bool
	Partitions map[string]bool
	// Lines are all of those files' lines.
	Lines conffile.Config
}

// Site reads the running slurmctld's settings, and slurm.conf without our own file.
// It reads the files, because they are what the next slurmctld will get, and
// scontrol shows Nodes=ALL just as it does a list.
func (c Client) Site(ctx context.Context, ourFile string) (Site, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return Site{}, err
	}
	settings := ParseSettings(out)
	site := Site{HasGPUs: slices.Contains(strings.Split(settings["GresTypes"], ","), "gpu")}
	conf, err := conffile.ReadWith(settings["SLURM_CONF"], func(path string) (string, error) {
		if filepath.Base(path) == filepath.Base(ourFile) {
			site.IncludesOurs = true
			return "", nil
		}
		return conffile.ReadText(path)
	})
	if err != nil {
		return site, fmt.Errorf("read Slurm's config: %w", err)
	}
	site.setLines(conf)
	_, err = conffile.ReadWith(filepath.Join(filepath.Dir(settings["SLURM_CONF"]), "gres.conf"), func(path string) (string, error) {
		text, err := conffile.ReadText(path)
		if err == nil {
			site.GresFiles = append(site.GresFiles, filepath.Base(path))
		} else if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		}
		return text, err
	})
	return site, err
}

func (s *Site) setLines(conf conffile.Config) {
	s.Lines = conf
	s.Names, s.Nodes, s.Partitions = map[string]string{}, map[lifecycle.NodeName]bool{}, map[string]bool{}
	for name := range conf.Nodes() {
		s.Nodes[name] = true
	}
	for name := range conf.Named("PartitionName") {
		s.Partitions[name] = true
	}
	for _, line := range conf {
		listedBy := "partition " + line.Get("PartitionName")
		if set := line.Get("NodeSet"); set != "" {
			listedBy = "NodeSet " + set
		}
		// A list that we can't read isn't one of our plain names.
		names, _ := hostlist.Expand(strings.Trim(line.Get("Nodes"), ","))
		for _, listed := range names {
			s.Names[string(listed)] = listedBy
		}
	}
}
