package conffile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Config is the lines of a file and of all that it includes, in the order in which Slurm reads them.
type Config []Line

// Setting is one place that sets a key for the whole cluster.
type Setting struct {
	Line Line
	Pair
}

// Read follows a file's includes on disk.
func Read(path string) (Config, error) { return ReadWithout(path, "") }

// ReadWithout is Read, but skips any included file with the same base name as other.
func ReadWithout(path, other string) (Config, error) {
	return ReadWith(path, func(path string) (string, error) {
		if filepath.Base(path) == filepath.Base(other) {
			return "", nil
		}
		return ReadText(path)
	})
}

// ReadText returns one file's text.
func ReadText(path string) (string, error) {
	data, err := os.ReadFile(path)
	return string(data), err
}

// ReadWith is Read, but gets each file's text from a function.
func ReadWith(path string, text func(path string) (string, error)) (Config, error) {
	var c Config
	err := c.read([]string{path}, text)
	return c, err
}

func (c *Config) read(chain []string, text func(string) (string, error)) error {
	path := chain[len(chain)-1]
	content, err := text(path)
	if err != nil {
		return err
	}
	for _, line := range Parse(path, content) {
		*c = append(*c, line)
		for _, included := range c.included(line) {
			if slices.Contains(chain, included) {
				return fmt.Errorf("%s: %s includes itself; remove this line", line.Place(), included)
			}
			if err := c.read(append(chain, included), text); err != nil {
				return fmt.Errorf("%s: %w", line.Place(), err)
			}
		}
	}
	return nil
}

func (c *Config) included(line Line) []string {
	name := line.Include
	if name == "" {
		return nil
	}
	if strings.Contains(name, "%c") {
		name = strings.ReplaceAll(name, "%c", strings.ToLower(c.Get("ClusterName")))
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(line.Path), name)
	}
	if strings.Contains(name, "*") {
		paths, _ := filepath.Glob(name)
		return paths
	}
	return []string{name}
}

// All lists the places that set a key.
func (c Config) All(key string) (all []Setting) {
	for _, line := range c {
		for _, p := range line.Globals() {
			if p.Is(key) {
				all = append(all, Setting{line, p})
			}
		}
	}
	return all
}

// Last is the setting that counts, for all but the few keys that can be repeated.
func (c Config) Last(key string) (Setting, bool) {
	if all := c.All(key); len(all) > 0 {
		return all[len(all)-1], true
	}
	return Setting{}, false
}

// Get is a key's value, or "".
func (c Config) Get(key string) string {
	s, _ := c.Last(key)
	return s.Value
}

// Item finds name or name=value in a key whose value is a list.
func (c Config) Item(key, name string) (value string, found bool) {
	for item := range strings.SplitSeq(c.Get(key), ",") {
		if itemName, value, _ := strings.Cut(item, "="); strings.EqualFold(itemName, name) {
			return value, true
		}
	}
	return "", false
}

// Nodes gives the line that defines each node. A list that only Slurm can expand is left out.
func (c Config) Nodes() map[lifecycle.NodeName]*Line {
	nodes := map[lifecycle.NodeName]*Line{}
	for i, line := range c {
		if list := line.Get("NodeName"); !strings.EqualFold(list, "DEFAULT") {
			names, _ := hostlist.Expand(list)
			for _, name := range names {
				nodes[name] = &c[i]
			}
		}
	}
	return nodes
}

// Named gives the line that defines each PartitionName or NodeSet.
func (c Config) Named(key string) map[string]*Line {
	lines := map[string]*Line{}
	for i, line := range c {
		if name := line.Get(key); name != "" && !strings.EqualFold(name, "DEFAULT") {
			lines[name] = &c[i]
		}
	}
	return lines
}

// Controllers lists the hosts that run slurmctld, the primary first.
func (c Config) Controllers() (hosts []string) {
	for _, s := range c.All("SlurmctldHost") {
		host, _, _ := strings.Cut(s.Value, "(")
		hosts = append(hosts, host)
	}
	if len(hosts) > 0 {
		return hosts
	}
	return slices.DeleteFunc([]string{c.Get("ControlMachine"), c.Get("BackupController")}, func(host string) bool { return host == "" })
}

// SetsWith lists the NodeSets that take every node with one of the features.
func (c Config) SetsWith(features []string) (sets []Line) {
	for _, line := range c {
		if line.Get("NodeSet") != "" && slices.Contains(features, line.Get("Feature")) {
			sets = append(sets, line)
		}
	}
	return sets
}

// Features lists the nodes' features, with repeats.
func (c Config) Features() (features []string) {
	for _, line := range c {
		if list := line.Get("Features"); list != "" && line.Get("NodeName") != "" {
			features = append(features, strings.Split(list, ",")...)
		}
	}
	return features
}

// Unserved lists the Include lines whose file a configless slurmd neither gets
// nor finds. slurmctld serves only bare names, and slurmd looks for any other
// relative path among the files that it was served.
func (c Config) Unserved() (lines []Line) {
	for _, line := range c {
		inServedFile := filepath.Dir(line.Path) == filepath.Dir(c[0].Path)
		if inServedFile && strings.Contains(line.Include, "/") && !filepath.IsAbs(line.Include) {
			lines = append(lines, line)
		}
	}
	return lines
}
