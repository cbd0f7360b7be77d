package slurm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/hostlist"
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
}

// Site reads the running slurmctld's settings, and slurm.conf less our own file.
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
	r := siteReader{cluster: settings["ClusterName"], names: map[string]string{}}
	if ours, err := os.Stat(ourFile); err == nil {
		r.seen = append(r.seen, ours)
	}
	site := Site{HasGPUs: slices.Contains(strings.Split(settings["GresTypes"], ","), "gpu"), Names: r.names}
	if err := r.read(settings["SLURM_CONF"]); err != nil {
		return site, err
	}
	gres := siteReader{cluster: r.cluster, names: map[string]string{}}
	if err := gres.read(filepath.Join(filepath.Dir(settings["SLURM_CONF"]), "gres.conf")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return site, err
	}
	for _, file := range gres.seen {
		site.GresFiles = append(site.GresFiles, file.Name())
	}
	return site, nil
}

// siteReader goes to the files, because they are what the next slurmctld will
// get, and scontrol shows Nodes=ALL just as it does a list.
type siteReader struct {
	cluster string
	seen    []os.FileInfo
	names   map[string]string
}

func (r *siteReader) read(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("read Slurm's config: %w", err)
	}
	if slices.ContainsFunc(r.seen, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
		return nil
	}
	r.seen = append(r.seen, info)
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("read Slurm's config: %w", err)
	}
	text := regexp.MustCompile(`#.*`).ReplaceAllString(string(data), "")
	text = regexp.MustCompile(`\\[ \t\r]*\n`).ReplaceAllString(text, "")
	text = regexp.MustCompile(`[ \t]*=[ \t]*`).ReplaceAllString(text, "=")
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		if !strings.EqualFold(fields[0], "include") {
			r.note(fields)
		} else if err := r.include(filepath.Dir(path), fields[1]); err != nil {
			return err
		}
	}
	return nil
}

func (r *siteReader) include(dir, name string) error {
	if name = strings.ReplaceAll(name, "%c", r.cluster); !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	paths := []string{name}
	if strings.Contains(name, "*") {
		paths, _ = filepath.Glob(name)
	}
	for _, path := range paths {
		if err := r.read(path); err != nil {
			return err
		}
	}
	return nil
}

func (r *siteReader) note(fields []string) {
	key, name, _ := strings.Cut(fields[0], "=")
	kind := map[string]string{"partitionname": "partition", "nodeset": "NodeSet"}[strings.ToLower(key)]
	for _, field := range fields[1:] {
		if key, list, _ := strings.Cut(field, "="); kind != "" && strings.EqualFold(key, "Nodes") {
			// A list that we can't read isn't one of our plain names.
			names, _ := hostlist.Expand(strings.Trim(list, `",`))
			for _, listed := range names {
				r.names[string(listed)] = kind + " " + name
			}
		}
	}
}
