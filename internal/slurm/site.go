package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	// Names has the nodes and NodeSets that the site's own partitions and
	// NodeSets list, and one that does, as "partition batch". slurmctld won't
	// start without them.
	Names map[string]string
	// IncludesOurs says whether slurm.conf still takes in our file.
	IncludesOurs bool
	// Nodes and Partitions are those that the site's files define.
	Nodes      map[lifecycle.NodeName]bool
	Partitions map[string]bool
	// Lines are all of those files' lines.
	Lines conffile.Config
}

// Site reads the running slurmctld's settings, and slurm.conf less our own file.
// It goes to the files, because they are what the next slurmctld will get, and
// scontrol shows Nodes=ALL just as it does a list.
func (c Client) Site(ctx context.Context, ourFile string) (Site, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	if err != nil {
		return Site{}, err
	}
	settings := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	site := Site{HasGPUs: slices.Contains(strings.Split(settings["GresTypes"], ","), "gpu")}
	conf, err := conffile.ReadWith(settings["SLURM_CONF"], func(path string) (string, error) {
		if filepath.Base(path) == filepath.Base(ourFile) {
			site.IncludesOurs = true
			return "", nil
		}
		return readText(path)
	})
	if err != nil {
		return site, fmt.Errorf("read Slurm's config: %w", err)
	}
	site.Lines = conf
	site.note(conf)
	_, err = conffile.ReadWith(filepath.Join(filepath.Dir(settings["SLURM_CONF"]), "gres.conf"), func(path string) (string, error) {
		text, err := readText(path)
		if err == nil {
			site.GresFiles = append(site.GresFiles, filepath.Base(path))
		} else if errors.Is(err, fs.ErrNotExist) {
			return "", nil
		}
		return text, err
	})
	return site, err
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

func (s *Site) note(conf conffile.Config) {
	s.Names, s.Nodes, s.Partitions = map[string]string{}, map[lifecycle.NodeName]bool{}, map[string]bool{}
	for name := range conf.Nodes() {
		s.Nodes[name] = true
	}
	for name := range conf.Named("PartitionName") {
		s.Partitions[name] = true
	}
	for _, line := range conf {
		lister := "partition " + line.Get("PartitionName")
		if set := line.Get("NodeSet"); set != "" {
			lister = "NodeSet " + set
		}
		// A list that we can't read isn't one of our plain names.
		names, _ := hostlist.Expand(strings.Trim(line.Get("Nodes"), ","))
		for _, listed := range names {
			s.Names[string(listed)] = lister
		}
	}
}
